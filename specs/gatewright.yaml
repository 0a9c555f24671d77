# yaml-language-server: $schema=../generated/config.schema.json
version: 1

servers:
  monday: [monday, monday-mcp, monday-monday]
  jira: [jira, atlassian, atlassian-jira-mcp]

pipelines:
  monday:
    - monday/deny-escape-hatches
    - monday/freeze-destructive-ops
    - monday/freeze-destructive-actions
    - monday/freeze-standing-automation
    - monday/fence-sensitive-boards
    - monday/redact-board-pii
  gusto:
    - gusto/default-deny-unknown-tools
    - gusto/freeze-payroll-writes
    - gusto/fence-comp-payroll-reads
    - gusto/cap-roster-export
    - gusto/redact-financial-ids
