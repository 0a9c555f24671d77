# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: github
name: block-secrets-commits
direction: ingress
title: Keep secrets out of GitHub
summary: A commit, gist, pull request, issue or comment that holds a credential is denied.

rules:
  - name: files
    tools: {suffix: [create_or_update_file, push_files, create_gist, update_gist]}
    forbid: {arg: [content, message, description, "files[*].content"], class: secrets}
    reason: The content looks as if it holds a credential. Remove it, and rotate it if it was real.
  - name: discussions
    tools:
      suffix: [create_pull_request, update_pull_request, create_pull_request_review,
               pull_request_review_write, add_comment_to_pending_review,
               add_reply_to_pull_request_comment, add_issue_comment, discussion_comment_write,
               create_issue, update_issue, issue_write]
      except: {suffix: [sub_issue_write]}
    forbid: {arg: [title, body], class: secrets}
    reason: The text looks as if it holds a credential. Remove it, and rotate it if it was real.

docs:
  compliance:
    SOC 2: {CC6.1: Credentials are not published in repositories.}
  limitations:
    - Code that assigns anything to a name such as `token` is denied too.
    - Content in base64 is not decoded.

examples:
  - {name: a key in one of several files, tool: github-push_files, args: {files: [{content: hello}, {content: AKIAEXAMPLE0EXAMPLE0}]}, expect: {deny: files}}
  - {name: a placeholder is no secret, tool: github-create_issue, args: {title: Setup, body: set API_KEY=<your-key> first}, expect: allow}
