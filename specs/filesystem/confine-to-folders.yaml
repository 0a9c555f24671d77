# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: filesystem
name: confine-to-folders
direction: ingress
title: Confine files to some folders
summary: An agent can read and write files only in the listed folders.

rules:
  - name: folders
    tools:
      suffix: [read_file, read_text_file, read_media_file, read_multiple_files, write_file, edit_file,
               create_directory, list_directory, list_directory_with_sizes, directory_tree, move_file,
               search_files, get_file_info]
    require: {arg: [path, paths, source, destination], under: [/srv/workspace]}
    reason: "{value} is not in an open folder. Give an absolute path in one that is."

docs:
  servers:
    - {name: "@modelcontextprotocol/server-filesystem", version: "2026.8.31"}
  compliance:
    SOC 2: {CC6.1: An agent reaches only the files that its task needs.}
  limitations:
    - The folder is a placeholder. Replace it with your own.
    - A policy cannot see symbolic links. One can lead to any folder that the server itself was given.
    - A relative path is denied, since the server chooses the folder that it starts from.
  related: [filesystem/keep-secret-files-closed, filesystem/read-only]

examples:
  - {name: a file in the folder, tool: read_text_file, args: {path: /srv/workspace/notes.txt}, expect: allow}
  - {name: dots are resolved, tool: read_text_file, args: {path: /srv/workspace/../hr/pay.csv}, expect: {deny: folders}}
  - {name: each of several files is judged, tool: read_multiple_files, args: {paths: [/srv/workspace/a, /srv/hr/b]}, expect: {deny: folders}}
  - {name: a file cannot be moved out, tool: move_file, args: {source: /srv/workspace/a, destination: /srv/public/a}, expect: {deny: folders}}
  - {name: the server's folders can be listed, tool: list_allowed_directories, expect: allow}
