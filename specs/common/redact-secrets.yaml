# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: common
name: redact-secrets
direction: egress
title: Redact secrets in every response
summary: Keys, tokens and passwords are masked, whatever the tool.

rules:
  - name: mask-secrets
    redact: {classes: [secrets]}

docs:
  compliance:
    SOC 2: {CC6.1: Credentials are kept out of the agent's context.}
  limitations: [A secret with no known shape and no telling name stays.]
  related: [common/redact-pii]

examples:
  - name: a settings file is masked
    tool: read_file
    text: "DB=postgres://app:s3cr3t@db/main\nPASSWORD=hunter2"
    expect: {text: "DB=postgres://app:[REDACTED-PASSWORD]@db/main\nPASSWORD=[REDACTED-SECRET]"}
  - {name: a placeholder stays, tool: read_file, text: set API_KEY=<your-key> first, expect: allow}
