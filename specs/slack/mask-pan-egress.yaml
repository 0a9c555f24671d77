# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: slack
name: mask-pan-egress
direction: egress
title: Mask card numbers in Slack
summary: A card number in a message keeps only its first six and last four digits.
identity: {single_string: false}

rules:
  - name: mask-cards
    tools:
      suffix: [slack_read_channel, slack_read_thread, slack_read_canvas, slack_search_public,
               slack_search_public_and_private, slack_get_channel_history, slack_get_thread_replies,
               conversations_history, conversations_replies, conversations_search_messages,
               conversations_unreads, saved_list]
    unless: {groups: [pci-full-pan]}
    redact: {classes: [payment_card], keep: {first: 6, last: 4}}

docs:
  compliance:
    PCI DSS: {"3.4.1": A card number is shown masked to those who do not need all of it.}
  limitations: [Expiry dates and security codes stay.]

examples:
  - {name: a card is masked, tool: slack_read_channel, text: "Card: 4111 1111 1111 1111", expect: {text: "Card: 411111******1111"}}
  - {name: a parcel number is not, tool: slack_read_channel, text: parcel 4111111111111112, expect: allow}
