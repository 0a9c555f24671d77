version: 1
app: platform
name: mask
direction: egress
rules:
  - {name: mask, redact: {classes: [pii, secrets]}}
examples:
  - {name: an address is masked, tool: search, text: Ask kim@example.org., expect: {text: "Ask [REDACTED-EMAIL]."}}
