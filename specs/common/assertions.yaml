# yaml-language-server: $schema=../../generated/assertions.schema.json
version: 1
app: common

assertions:
  - name: every response has its secrets masked, whoever asks
    masks: [secrets]
  - name: every response has its cards, email addresses and SSNs masked, whoever asks
    masks: [payment_card, email, ssn]
