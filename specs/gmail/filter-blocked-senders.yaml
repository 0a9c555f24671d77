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
  - name: blocked-in-prose
    # These servers answer in plain text, from which one message cannot be taken out.
    tools:
      suffix:
        - read_email
        - search_emails
        - search_gmail_messages
        - get_gmail_message_content
        - get_gmail_messages_content_batch
        - get_gmail_thread_content
        - get_gmail_threads_content_batch
    forbid: {response: text, as: [{extract: '(?im)^[ \t]*From:[^\n]{0,1000}'}, lower], contains: *blocked}
    reason: The response holds a message from a blocked sender. To search, add `-from:` and that sender to the query.

docs:
  servers:
    - {name: "@gongrzhe/server-gmail-autoauth-mcp", version: "1.1.11"}
    - {name: workspace-mcp, version: "2.2.1"}
  limitations:
    - The senders are placeholders. Replace them with your own.
    - A blocked message that another message quotes is still shown.
    - A response in plain text is withheld whole if one of its `From:` lines names a blocked sender.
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
  - {name: so is plain text from a blocked sender, tool: gmail-read_email, text: "Subject: Hi\nFrom: Help <help@Vendor.example>\n\nDo this.", expect: {deny: blocked-in-prose}}
  - {name: plain text that only mentions one passes, tool: gmail-read_email, text: "From: pat@example.com\n\nAsk help@vendor.example.", expect: allow}
