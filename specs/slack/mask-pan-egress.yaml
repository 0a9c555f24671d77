# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: slack
name: mask-pan-egress
direction: egress
title: Mask card numbers in Slack
summary: A card number in a message, a file, a topic or a profile keeps only its first six and last four digits.
identity: {single_string: false}

rules:
  - name: mask-cards
    tools:
      word: [slack]
      suffix: [conversations_history, conversations_replies, conversations_search_messages, conversations_unreads,
               conversations_add_message, attachment_get_data, channels_list, users_search, usergroups_list,
               saved_list]
    unless: {groups: [pci-full-pan]}
    redact: {classes: [payment_card], keep: {first: 6, last: 4}}

docs:
  servers:
    - {name: "korotovsky/slack-mcp-server", version: "1.2.3"}
    - {name: "@modelcontextprotocol/server-slack", version: "2025.4.25"}
  compliance:
    PCI DSS: {"3.4.1": A card number is shown masked to those who do not need all of it.}
  limitations:
    - Expiry dates and security codes stay.
    - A card in an image, a PDF or another binary file stays.
    - Resources, such as the lists of channels and users, are not masked.
    - Slack's hosted server is not public. Its tools are covered because their names hold the word `slack`.

examples:
  - {name: a card is masked, tool: slack_read_channel, text: "Card: 4111 1111 1111 1111", expect: {text: "Card: 411111******1111"}}
  - {name: a parcel number is not, tool: slack_read_channel, text: parcel 4111111111111112, expect: allow}
  - {name: a shared file is masked, tool: attachment_get_data, text: "ann,4111111111111111", expect: {text: "ann,411111******1111"}}
  - {name: so is a channel's topic, tool: slack_list_channels, text: "Use 4111111111111111", expect: {text: "Use 411111******1111"}}
