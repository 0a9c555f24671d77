# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: gmail
name: filter-blocked-senders
direction: egress
title: Hide mail from blocked senders
summary: Messages from listed senders never reach the agent, so they cannot instruct it.

rules:
  - name: blocked-messages
    tools: &reads {suffix: [search_threads, get_thread, get_message]}
    filter:
      result: ["threads[*].messages", messages]
      drop: {field: sender, as: lower, contains: &blocked ["@vendor.example", old-address@example.com]}
      notice: {notice: Blocked senders removed.}
  - name: emptied-threads
    tools: *reads
    filter: {result: threads, drop: {field: messages, as: count, max: 0}}
  - name: blocked-message
    tools: *reads
    forbid: {result: sender, as: lower, contains: *blocked}
    reason: The message is from a blocked sender.

docs:
  limitations:
    - The senders are placeholders. Replace them with your own.
    - A blocked message that another message quotes is still shown.
    - Servers that answer in plain text, with tools such as `read_email` or `get_gmail_message_content`, are not filtered.
    - An attachment that is fetched by its id does not name its sender, and passes.
    - >-
      Google's hosted server is not public. The names `search_threads`, `get_thread` and `get_message` come from a
      published policy in dtwoai/policy-store.

examples:
  - name: a blocked message is dropped
    tool: mail-get_thread
    result: {messages: [{sender: Help <help@vendor.example>}, {sender: pat@example.com}]}
    expect: {result: {messages: [{sender: pat@example.com}], notice: Blocked senders removed.}}
  - {name: so is one that is read alone, tool: mail-get_message, result: {sender: help@vendor.example}, expect: {deny: blocked-message}}
  - {name: a response that cannot be filtered is withheld, tool: mail-get_thread, text: not JSON, expect: {deny: blocked-messages}}
