# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: git
name: confine-to-repositories
direction: ingress
title: Confine Git to some folders
summary: An agent can use only the repositories in the listed folders.

rules:
  - name: repositories
    tools: &git {word: [git]}
    require: {arg: repo_path, under: [/srv/workspace]}
    reason: "{value} is not in an open folder. Give the absolute path of a repository in one that is."
  - name: no-variables
    # The server expands environment variables in the path.
    tools: *git
    forbid: {arg: repo_path, contains: ["$", "%"]}
    reason: Give the repository's path without variables.

docs:
  servers:
    - {name: "mcp-server-git", version: "2026.10.19"}
  compliance:
    SOC 2: {CC6.1: An agent reaches only the repositories that its task needs.}
  limitations:
    - The folder is a placeholder. Replace it with your own.
    - A symbolic link, or a `.git` file that names another folder, can lead to a repository elsewhere.
    - A commit or a checkout runs the repository's hooks. An agent that can also write under `.git` can run any program.
  related: [git/read-only, filesystem/confine-to-folders]

examples:
  - {name: a repository in the folder, tool: git_status, args: {repo_path: /srv/workspace/app}, expect: allow}
  - {name: dots are resolved, tool: git_log, args: {repo_path: /srv/workspace/../hr}, expect: {deny: repositories}}
  - {name: a variable could spell dots, tool: git_log, args: {repo_path: /srv/workspace/.$EMPTY./hr}, expect: {deny: no-variables}}
