# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: git
name: read-only
direction: ingress
title: Keep Git repositories read-only
summary: An agent can read status, history and diffs. It cannot stage, commit, reset, branch or check out.

tiers:
  - name: reads
    tools:
      exact: [git_status, git_diff_unstaged, git_diff_staged, git_diff, git_log, git_show, git_branch]
    allow: everyone
otherwise:
  deny: "{tool} is not one of the tools that only read. Run the command yourself."
  prompts_and_resources: deny

docs:
  servers:
    - {name: "mcp-server-git", version: "2026.10.19"}
  compliance:
    SOC 2: {CC8.1: An agent cannot make changes on its own.}
  limitations:
    - If the gateway's prefix is not `git`, list it under `servers` in gatewright.yaml.
    - The tools of any other server are denied too, so attach the policy to this server alone.
    - History shows every file that was ever committed, secrets included.
  related: [git/confine-to-repositories, common/redact-secrets]

examples:
  - {name: history can be read, tool: git_log, args: {repo_path: /srv/workspace/app}, expect: allow}
  - {name: branches can be listed, tool: git_branch, args: {repo_path: /srv/workspace/app, branch_type: local}, expect: allow}
  - {name: a checkout changes files, tool: git_checkout, args: {repo_path: /srv/workspace/app, branch_name: main}, expect: {deny: otherwise}}
