# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: github
name: confine-writes-to-owners
direction: ingress
title: Confine GitHub writes to your organisations
summary: An agent can read any repository, but write only to those of the listed owners, so it cannot post private code elsewhere.

tiers:
  - name: gists
    tools: {suffix: [create_gist, update_gist]}
    allow: nobody
    reason: A gist belongs to no organisation. Commit to a repository instead.

rules:
  - name: owners
    tools: &writes
      glob: "*"
      except:
        word: [get, list, search]
        suffix: [issue_read, issue_dependency_read, pull_request_read, find_duplicate, fork_repository]
    require: {arg: [owner, item_owner, related_owner], as: lower, in: &owners [example-org], optional: true}
    reason: "{value} is not one of the owners that agents can write to."
  - name: new-repositories
    tools: {suffix: [create_repository, fork_repository]}
    require: {arg: organization, as: lower, in: *owners}
    reason: Name one of the company's organisations for the new repository.
  - name: plain-names
    # These become parts of a URL, where dots could lead to another owner.
    tools: *writes
    forbid: {arg: [repo, path, branch, workflow_id], matches: '(?i)(?:^|/)(?:\.|%2e){2}(?:/|$)'}
    reason: A repository, a path or a branch cannot hold `..`.

docs:
  servers:
    - {name: "github/github-mcp-server", version: "64a49f34"}
  compliance:
    SOC 2: {CC6.7: An agent cannot copy data to an outsider's repository.}
  limitations:
    - The owner is a placeholder. Replace it with your own, in lower case.
    - A public repository of a listed owner can be written to, and anyone can read it.
    - >-
      A call that names a discussion's comment or a review's thread by its node id is not confined. A token for your
      organisations alone is the stronger guard.
    - Every tool with an argument named `owner` is judged, so attach the policy to this server alone.
  related: [github/protect-default-branches, github/read-only]

examples:
  - {name: an issue at home, tool: github-issue_write, args: {method: create, owner: Example-Org, repo: app}, expect: allow}
  - {name: an issue elsewhere, tool: github-issue_write, args: {method: create, owner: outsider, repo: app}, expect: {deny: owners}}
  - {name: a read elsewhere, tool: github-get_file_contents, args: {owner: outsider, repo: app}, expect: allow}
  - {name: a repository's name cannot change the owner, tool: github-add_issue_comment, args: {owner: example-org, repo: ../outsider/app}, expect: {deny: plain-names}}
  - {name: a fork into a personal account, tool: github-fork_repository, args: {owner: example-org, repo: app}, expect: {deny: new-repositories}}
  - {name: a gist, tool: github-create_gist, args: {filename: a.txt, content: a}, expect: {deny: gists}}
