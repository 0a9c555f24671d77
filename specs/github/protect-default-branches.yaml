# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: github
name: protect-default-branches
direction: ingress
title: Protect default branches on GitHub
summary: An agent commits to branches of its own and opens pull requests. Only a maintainer's agent can approve or merge one.
identity: {single_string: false}

tiers:
  - name: repositories
    tools: {suffix: [delete_repository]}
    allow: nobody
    reason: "{tool} removes every branch. Do it on GitHub yourself."
  - name: merges
    tools: {suffix: [merge_pull_request]}
    allow: &maintainers {groups: [github-maintainers]}
    reason: Merging is for maintainers. Ask one to review the pull request.

rules:
  - name: commits
    tools: {suffix: [create_or_update_file, push_files, delete_file]}
    require:
      all:
        # Without a branch, GitHub commits to the default one.
        - {arg: branch, matches: '^[^\s?#%\\]+$'}
        - not: {arg: branch, matches: '(?i)^/*(?:refs/+)?(?:heads/+)?(?:main|master|head)/*$|\.\.|(?:^|/)\.'}
    reason: Commit to another branch, and open a pull request.
  - name: approvals
    tools: {suffix: [pull_request_review_write, create_pull_request_review, submit_pending_pull_request_review]}
    unless: *maintainers
    forbid: {arg: event, as: [trim, lower], equals: approve}
    reason: An approval can merge a pull request that waits for one, so it is for maintainers. Comment instead.

docs:
  servers:
    - {name: "github/github-mcp-server", version: "64a49f34"}
  compliance:
    SOC 2: {CC8.1: A change is reviewed before it reaches the default branch.}
  limitations:
    - A policy cannot ask which branch is the default. Add yours if it is not `main` or `master`.
    - A workflow that an agent starts or pushes can commit to any branch that its token may write.
    - "`update_pull_request_branch` commits to a pull request's head, even if that is a default branch."
    - GitHub's own branch rules are the stronger guard. Use both.
  related: [github/confine-writes-to-owners, github/block-secrets-commits]

examples:
  - {name: a commit to a branch, tool: github-push_files, args: {branch: fix/main-menu}, expect: allow}
  - {name: a commit to main, tool: github-push_files, args: {branch: main}, expect: {deny: commits}}
  - {name: under its full name, tool: github-create_or_update_file, args: {branch: refs/heads/main}, expect: {deny: commits}}
  - {name: or under none, tool: github-create_or_update_file, args: {branch: ""}, expect: {deny: commits}}
  - {name: an engineer cannot merge, tool: github-merge_pull_request, groups: [engineering], expect: {deny: merges}}
  - {name: a maintainer can, tool: github-merge_pull_request, groups: [github-maintainers], expect: allow}
  - {name: an engineer cannot approve, tool: github-pull_request_review_write, args: {method: create, event: APPROVE}, expect: {deny: approvals}}
  - {name: but can comment, tool: github-pull_request_review_write, args: {method: create, event: COMMENT}, expect: allow}
