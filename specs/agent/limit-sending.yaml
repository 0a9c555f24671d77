# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: agent
name: limit-sending
direction: ingress
title: Limit how much an agent sends
summary: An agent that loops, or is misled, can send at most 20 messages an hour and mail 100 recipients a day.

rules:
  - name: messages
    tools: {suffix: [send_email, send_gmail_message, send_message, post_message, conversations_add_message]}
    limit: {calls: 20, per: 1h}
    reason: You have sent 20 messages in an hour. Try again in {retry}.
  - name: recipients
    tools: {suffix: [send_email, send_gmail_message]}
    limit: {sum: {arg: [to, cc, bcc], as: [split, count]}, max: 100, per: 1d}
    reason: This mail would take you over 100 recipients in a day.

docs:
  related: [gmail/guard-external-send]
  limitations:
    - A mailing list or a channel counts as one, however many people read it.
    - A mail that names no recipient, such as a raw message, is denied.
    - Someone who is mailed twice counts twice.

examples:
  - {name: the twentieth message passes, tool: slack-post_message, used: {messages: 19}, expect: allow}
  - {name: the next does not, tool: slack-post_message, used: {messages: 20}, expect: {deny: messages}}
  - {name: copies count as recipients, tool: gmail-send_email, args: {to: "a@example.com, b@example.com", bcc: [c@example.com]}, used: {recipients: 98}, expect: {deny: recipients}}
  - {name: a smaller mail still fits, tool: gmail-send_email, args: {to: [a@example.com, b@example.com]}, used: {recipients: 98}, expect: allow}
  - {name: reading is not limited, tool: gmail-read_email, used: {messages: 20}, expect: allow}
