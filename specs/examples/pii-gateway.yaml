# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: examples
name: pii-gateway
direction: egress
title: Redact identifiers before the agent or the audit log sees them
summary: Nine-digit ids, passport codes, card numbers and email addresses are masked, and only text gets through.

rules:
  - name: text-only
    drop: [non_text_blocks, structured_content]
  - name: mask-identifiers
    redact: {classes: [nine_digit_id, passport_code, sixteen_digit_card, email_address], token: "[REDACTED]"}

classes:
  nine_digit_id: {pattern: '\b\d{9}\b', hits: ["123456789"], misses: ["1234567890"]}
  passport_code: {pattern: '[A-Z]{2}\d{6}', hits: [AB123456], misses: [ab123456]}
  sixteen_digit_card: {pattern: '\b\d{16}\b', hits: ["4111111111111111"], misses: ["411111111111111"]}
  email_address: {pattern: '(?i)\b[A-Z0-9._%+-]+@[A-Z0-9.-]+\.[A-Z]{2,}\b', hits: [kim@example.org], misses: [kim@home]}

sensitivity:
  low: {exact: [get_balance]}
  medium: {exact: [search]}
  high: {exact: [transfer]}

docs:
  limitations:
    - An id or a card number that is written with spaces or hyphens stays. The built-in classes find those.
  related: [common/redact-pii]

examples:
  - name: each kind of identifier is masked
    tool: search
    text: id 123456789, passport AB123456, card 4111111111111111, kim@example.org
    expect: {text: "id [REDACTED], passport [REDACTED], card [REDACTED], [REDACTED]"}
  - name: an image is dropped
    tool: search
    text: [{type: text, text: One match.}, {type: image, mimeType: image/png, data: iVBORw0KGgo=}]
    expect: {text: [{type: text, text: One match.}]}
  - {name: a balance stays, tool: get_balance, text: The balance is 1042.50 EUR., expect: allow}
