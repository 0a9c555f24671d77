# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: filesystem
name: read-only
direction: ingress
title: Keep files read-only
summary: An agent can read, list and search files. Any other tool, including one that is added later, is denied.

tiers:
  - name: reads
    tools:
      exact: [read_file, read_text_file, read_media_file, read_multiple_files, list_directory,
              list_directory_with_sizes, directory_tree, search_files, get_file_info, list_allowed_directories]
    allow: everyone
otherwise:
  deny: "{tool} is not one of the tools that only read. Change the file yourself."
  prompts_and_resources: deny

docs:
  servers:
    - {name: "@modelcontextprotocol/server-filesystem", version: "2026.8.31"}
  compliance:
    SOC 2: {CC8.1: An agent cannot make changes on its own.}
  limitations:
    - If the gateway's prefix is not `filesystem`, list it under `servers` in gatewright.yaml.
    - The tools of any other server are denied too, so attach the policy to this server alone.
    - A dry run of `edit_file` is denied too.
  related: [filesystem/confine-to-folders, filesystem/keep-secret-files-closed]

examples:
  - {name: a file can be read, tool: read_text_file, args: {path: /srv/workspace/a}, expect: allow}
  - {name: it cannot be written, tool: write_file, args: {path: /srv/workspace/a, content: ""}, expect: {deny: otherwise}}
