# yaml-language-server: $schema=../../generated/assertions.schema.json
version: 1
app: git

assertions:
  - name: nobody can change a repository
    tools: {word: [add, commit, reset, checkout, create]}
    expect: deny
