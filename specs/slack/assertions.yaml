# yaml-language-server: $schema=../../generated/assertions.schema.json
version: 1
app: slack

assertions:
  - name: a channel's history shows at most ten digits of a card, except to pci-full-pan
    tools: {suffix: [conversations_history, conversations_replies]}
    unless: {groups: [pci-full-pan]}
    masks: [payment_card]
    keep: {first: 6, last: 4}
