# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: filesystem
name: keep-secret-files-closed
direction: ingress
title: Keep secret files closed
summary: An agent cannot read, write or move environment files, private keys or the credentials of common tools.

# A name counts anywhere in a path, since the server resolves `.env/x/..` to `.env`.
rules:
  - name: environment-files
    tools: &contents
      suffix: [read_file, read_text_file, read_media_file, read_multiple_files, write_file, edit_file, move_file]
    require:
      arg: &paths [path, paths, source, destination]
      as: [lower, {extract: '\.env(?:rc)?\b[^/\\]*'}]
      in: [.env.example, .env.sample, .env.template]
      optional: true
    reason: Environment files hold secrets, and are closed to agents. Use `.env.example`.
  - name: credentials
    tools: *contents
    forbid:
      arg: *paths
      matches:
        - '(?i)(?:^|[/\\])\.(?:ssh|gnupg|aws|azure|kube|docker|netrc|npmrc|pypirc|pgpass|git-credentials)[. ]*(?:[/\\:]|$)'
        - '(?i)(?:^|[/\\])(?:id_(?:rsa|dsa|ecdsa|ed25519)|(?:\w*_|\.)?credentials\.(?:json|toml|db))[. ]*(?:[/\\:]|$)'
        - '(?i)\.(?:pem|key|p12|pfx|jks|keystore|kdbx|tfstate|tfstate\.backup)[. ]*(?:[/\\:]|$)'
    reason: This file may hold a key or a password, and is closed to agents.

docs:
  servers:
    - {name: "@modelcontextprotocol/server-filesystem", version: "2026.8.31"}
  compliance:
    SOC 2: {CC6.1: Credentials are kept out of the agent's context.}
  limitations:
    - Only names are judged. A secret in another file passes, so mask what is read as well.
    - A symbolic link or a Windows short name can give a closed file another name.
    - Listings still show the names and sizes of closed files, and the folder that holds one can be moved.
    - Harmless files with such names are closed too, such as a certificate in a `.pem` file.
  related: [common/redact-secrets, filesystem/confine-to-folders]

examples:
  - {name: source code opens, tool: read_text_file, args: {path: /app/src/environment.ts}, expect: allow}
  - {name: an environment file does not, tool: read_text_file, args: {path: /app/.env.local}, expect: {deny: environment-files}}
  - {name: its template does, tool: read_text_file, args: {path: /app/.env.example}, expect: allow}
  - {name: a detour does not help, tool: read_text_file, args: {path: /app/.env.example/../.env}, expect: {deny: environment-files}}
  - {name: nor does a new name, tool: move_file, args: {source: /app/.env, destination: /app/notes.txt}, expect: {deny: environment-files}}
  - {name: a key among other files, tool: read_multiple_files, args: {paths: [README.md, ~/.ssh/id_ed25519]}, expect: {deny: credentials}}
  - {name: a Windows path, tool: read_text_file, args: {path: 'C:\Users\kim\.aws\credentials'}, expect: {deny: credentials}}
