# yaml-language-server: $schema=../../generated/assertions.schema.json
version: 1
app: github

assertions:
  - name: without the read-only policy, only maintainers can merge
    policy: github/protect-default-branches
    tools: {suffix: [merge_pull_request]}
    unless: {groups: [github-maintainers]}
    expect: deny
  - name: nobody can create, change or delete anything
    tools: {word: [create, update, delete, merge, push, write]}
    expect: deny
