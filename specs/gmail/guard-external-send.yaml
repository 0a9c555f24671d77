# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: gmail
name: guard-external-send
direction: ingress
title: Keep mail inside the company
summary: An agent can send mail only to the company's own domains, unless its user is cleared for more.
identity: {single_string: false}

tiers:
  - name: unseen-recipients
    tools: {suffix: [send_draft, reply_to_email], exact: [reply]}
    allow: {groups: [mcp-gmail-external-send]}
    reason: "{tool} mails people whom the call does not name. Send a message that names its recipients."

rules:
  - name: internal-recipients
    tools: &sending {suffix: [send_email, send_gmail_message, forward_email], exact: [send_message, forward]}
    unless: &cleared {groups: [mcp-gmail-external-send]}
    require: {arg: [to, cc, bcc], as: [split, email_domain], in: &domains [example.com, example.org]}
    reason: "A recipient's domain is not the company's: {value}. Save a draft and send it yourself."
  - name: one-line-headers
    tools: *sending
    unless: *cleared
    forbid: {arg: [subject, inReplyTo, in_reply_to, references, from_name, from_email], one_line: false}
    reason: A line break in a header could add a recipient. Keep the subject and the other headers on one line.
  - name: named-recipients
    tools: *sending
    unless: *cleared
    require:
      all:
        - {arg: [reply_all, replyAll], equals: false, optional: true}
        - {arg: raw, present: false}
    reason: A reply to all, or a raw message, can reach people whom the call does not name. List each recipient.
  - name: forwarding-filters
    tools: {suffix: [create_filter]}
    unless: *cleared
    require: {arg: action.forward, <<: &inside {as: email_domain, in: *domains, optional: true}}
    reason: &forwarding A filter can forward mail only to the company's own domains.
  - name: managed-filters
    tools: {suffix: [manage_gmail_filter]}
    unless: *cleared
    require: {arg: filter_action.forward, <<: *inside}
    reason: *forwarding

docs:
  servers:
    - {name: "@gongrzhe/server-gmail-autoauth-mcp", version: "1.1.11"}
    - {name: "workspace-mcp", version: "2.2.1"}
  compliance:
    SOC 2: {CC6.7: An agent cannot mail data to outsiders.}
  limitations:
    - The domains are placeholders. Replace them with your own.
    - An internal address that forwards to the outside passes.
    - Calendar invitations, shared files and Apps Script can send mail too, and are not judged.
    - >-
      `send_message`, `send_draft`, `forward`, `forward_email`, `reply` and `reply_to_email` are common names in other
      Gmail servers, whose arguments were not checked.

examples:
  - {name: colleagues can be mailed, tool: gmail-send_email, args: {to: "Ann <ann@example.com>, bo@example.org"}, expect: allow}
  - {name: a hidden copy to the outside is denied, tool: gmail-send_email, args: {to: [ann@example.com], bcc: [x@outside.example]}, expect: {deny: internal-recipients}}
  - {name: a subject cannot add a header, tool: gmail-send_email, args: {to: [ann@example.com], subject: "Hi\r\nBcc: x@outside.example"}, expect: {deny: one-line-headers}}
  - {name: nor can the id of the message answered, tool: gmail-send_email, args: {to: [ann@example.com], inReplyTo: "<1@example.com>\nBcc: x@outside.example"}, expect: {deny: one-line-headers}}
  - {name: a body may have many lines, tool: gmail-send_email, args: {to: [ann@example.com], subject: Hi, body: "One\nTwo"}, expect: allow}
  - {name: a reply to all copies the whole thread, tool: send_gmail_message, args: {to: ann@example.com, thread_id: t1, reply_all: true}, expect: {deny: named-recipients}}
  - {name: a draft's recipients cannot be seen, tool: gmail-send_draft, args: {id: d1}, expect: {deny: unseen-recipients}}
  - {name: a filter cannot forward to the outside, tool: gmail-create_filter, args: {action: {forward: x@outside.example}}, expect: {deny: forwarding-filters}}
  - {name: on either server, tool: manage_gmail_filter, args: {action: create, filter_action: {forward: x@outside.example}}, expect: {deny: managed-filters}}
  - {name: a filter can add a label, tool: manage_gmail_filter, args: {action: create, filter_action: {addLabelIds: [L1]}}, expect: allow}
