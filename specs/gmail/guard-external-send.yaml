# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: gmail
name: guard-external-send
direction: ingress
title: Keep mail inside the company
summary: An agent can send mail only to the company's own domains, unless its user is cleared for more.
identity: {single_string: false}

rules:
  - name: internal-recipients
    tools: {suffix: [send_email, send_gmail_message]}
    unless: {groups: [mcp-gmail-external-send]}
    require: {arg: [to, cc, bcc], as: [split, email_domain], in: [example.com, example.org]}
    reason: "A recipient's domain is not the company's: {value}. Save a draft and send it yourself."

docs:
  compliance:
    SOC 2: {CC6.7: An agent cannot mail data to outsiders.}
  limitations:
    - The domains are placeholders. Replace them with your own.
    - An internal address that forwards to the outside passes.

examples:
  - {name: colleagues can be mailed, tool: gmail-send_email, args: {to: "Ann <ann@example.com>, bo@example.org"}, expect: allow}
  - {name: a hidden copy to the outside is denied, tool: gmail-send_email, args: {to: [ann@example.com], bcc: [x@outside.example]}, expect: {deny: internal-recipients}}
