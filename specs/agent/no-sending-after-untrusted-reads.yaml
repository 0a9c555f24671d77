# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: agent
name: no-sending-after-untrusted-reads
direction: ingress
title: No sending after reading what outsiders wrote
summary: For an hour after an agent reads mail, an issue or a web page, it cannot send, post or publish on any server.

rules:
  - name: untrusted-reads
    description: Anyone can write these, so they may hold instructions for the agent.
    tools:
      suffix: [read_email, search_emails, get_gmail_message_content, get_gmail_messages_content_batch,
               get_gmail_thread_content, issue_read, get_issue, get_issue_comments, list_issues, search_issues,
               pull_request_read, fetch]
    mark: {name: untrusted, for: 1h}
  - name: no-sending
    tools:
      suffix: [send_email, send_gmail_message, send_draft, forward_email, send_message, post_message,
               conversations_add_message, add_issue_comment, create_issue, issue_write, create_pull_request,
               create_or_update_file, push_files, create_gist]
    forbid: {marked: untrusted}
    reason: "{tool} is closed for an hour after reading untrusted content. Show the user a draft to send themselves."

docs:
  description: >-
    Text from outside can tell an agent to send private data away. This policy does not try to recognise such text. It
    closes the ways out once the agent may have read some.
  related: [fetch/public-hosts-only]
  limitations:
    - The mark belongs to the caller, so it stops their other agents and conversations too.
    - A conversation can outlast the hour, with the untrusted text still in it.
    - A fetched URL can carry data out too. Add `fetch` to `no-sending` to allow one page an hour.
    - Every server must be behind a gateway that has this policy and shares the state.

examples:
  - {name: reading mail marks the caller, tool: gmail-read_email, args: {messageId: m1}, expect: {marks: untrusted}}
  - {name: who then cannot post, tool: slack-post_message, marked: untrusted, expect: {deny: no-sending}}
  - {name: but can go on reading, tool: github-issue_read, marked: untrusted, expect: allow}
  - {name: another caller can post, tool: slack-post_message, expect: allow}
