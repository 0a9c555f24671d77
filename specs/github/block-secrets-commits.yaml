# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: github
name: block-secrets-commits
direction: ingress
title: Keep secrets out of GitHub
summary: A commit, gist, pull request, issue, comment, project or workflow input that holds a credential is denied.

rules:
  - name: files
    tools: {suffix: [create_or_update_file, push_files, delete_file, create_gist, update_gist]}
    forbid:
      arg: [content, message, description, path, filename, branch, "files[*].content", "files[*].path"]
      class: secrets
    reason: The content looks as if it holds a credential. Remove it, and rotate it if it was real.
  - name: discussions
    tools:
      suffix: [create_pull_request, update_pull_request, update_pull_request_title, update_pull_request_body,
               merge_pull_request, create_pull_request_with_copilot, create_pull_request_review,
               pull_request_review_write, submit_pending_pull_request_review,
               create_and_submit_pull_request_review, add_comment_to_pending_review,
               add_pull_request_review_comment, add_reply_to_pull_request_comment, add_issue_comment,
               discussion_comment_write, create_issue, update_issue, issue_write, update_issue_title,
               update_issue_body, update_issue_state, update_issue_type, assign_copilot_to_issue,
               assign_copilot_to_issue_with_intent, create_repository, create_branch, label_write]
      except: {suffix: [sub_issue_write]}
    forbid:
      arg: [title, body, "comments[*].body", commit_title, commit_message, custom_instructions, problem_statement,
            rationale, name, new_name, description, branch, "labels.**", "issue_fields.**"]
      class: secrets
    reason: &text The text looks as if it holds a credential. Remove it, and rotate it if it was real.
  - name: fields
    tools:
      suffix: [set_issue_fields, update_issue_labels, update_issue_assignees, projects_write, update_project_item,
               actions_run_trigger, run_workflow]
    forbid: {arg: "**", class: secrets}
    reason: *text

docs:
  servers:
    - {name: "github/github-mcp-server", version: "64a49f34"}
    - {name: "@modelcontextprotocol/server-github", version: "2025.4.8"}
  compliance:
    SOC 2: {CC6.1: Credentials are not published in repositories.}
  limitations:
    - Code that assigns anything to a name such as `token` is denied too.
    - Content in base64 is not decoded.
    - Searches and other reads are not judged, since they publish nothing.

examples:
  - {name: a key in one of several files, tool: github-push_files, args: {files: [{content: hello}, {content: AKIAEXAMPLE0EXAMPLE0}]}, expect: {deny: files}}
  - {name: a placeholder is no secret, tool: github-create_issue, args: {title: Setup, body: set API_KEY=<your-key> first}, expect: allow}
  - {name: a merge writes a commit message, tool: github-merge_pull_request, args: {commit_message: key AKIAEXAMPLE0EXAMPLE0}, expect: {deny: discussions}}
  - {name: so does deleting a file, tool: github-delete_file, args: {path: old.txt, message: drop AKIAEXAMPLE0EXAMPLE0}, expect: {deny: files}}
  - {name: a tool for one field, tool: github-update_issue_body, args: {body: AKIAEXAMPLE0EXAMPLE0}, expect: {deny: discussions}}
  - {name: a comment inside a review, tool: github-create_pull_request_review, args: {body: Fine, comments: [{path: a.py, line: 1, body: AKIAEXAMPLE0EXAMPLE0}]}, expect: {deny: discussions}}
  - {name: a workflow's input, tool: github-actions_run_trigger, args: {method: run_workflow, inputs: {key: AKIAEXAMPLE0EXAMPLE0}}, expect: {deny: fields}}
  - {name: an ordinary issue passes, tool: github-issue_write, args: {method: create, title: Crash, labels: [bug], issue_fields: [{field_name: Size, value: 3}]}, expect: allow}
