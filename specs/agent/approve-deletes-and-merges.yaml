# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: agent
name: approve-deletes-and-merges
direction: ingress
title: Ask before deleting or merging
summary: On any server, an agent deletes or merges only after a person has approved that very call.

rules:
  - name: deletes
    tools: {word: [delete, destroy, purge, erase, wipe, drop, truncate]}
    approve: {by: caller}
    reason: "{tool} removes data, so it needs your approval."
  - name: merges
    description: A merge changes what others build on, so a second person approves it.
    tools: {suffix: [merge_pull_request, merge_merge_request]}
    approve: {by: {groups: [maintainers]}, expires: 1h}
    reason: Merging needs the approval of another maintainer.

docs:
  compliance:
    SOC 2: {CC8.1: A person authorises each destructive change that an agent makes.}
  limitations:
    - The group `maintainers` is a placeholder. Give it your own under `groups` in `gatewright.yaml`.
    - Tools are known by their names. One that deletes through an argument, such as a query or a shell command, passes.
    - Someone who approves without reading the arguments stops nothing.

examples:
  - {name: a delete waits, tool: crm-bulkDeleteContacts, args: {ids: [1, 2]}, expect: {approval: deletes}}
  - {name: and passes once it is approved, tool: crm-bulkDeleteContacts, args: {ids: [1, 2]}, approved: deletes, expect: allow}
  - {name: a maintainer's own merge waits too, tool: github-merge_pull_request, groups: [maintainers], args: {pullNumber: 7}, expect: {approval: merges}}
  - {name: a search needs no approval, tool: crm-search_contacts, expect: allow}
