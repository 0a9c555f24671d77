# yaml-language-server: $schema=../../generated/assertions.schema.json
version: 1
app: filesystem

assertions:
  - name: nobody can write, edit or move a file
    tools: {word: [write, edit, move, create]}
    expect: deny
  - name: no allowed read leaves the workspace
    tools: {suffix: [read_file, read_text_file, read_multiple_files]}
    require: {arg: [path, paths], under: [/srv/workspace], optional: true}
