# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: monday
name: redact-board-pii
direction: egress
title: Redact personal data in monday reads
summary: Board, doc and update reads lose their personal identifiers, and only admins see the user directory.
identity: {ignore_case: true}

tiers:
  - name: directory
    tools: {suffix: [list_users_and_teams]}
    allow: {groups: [monday-admins]}
    reason: "{tool} lists everyone in the account, so it is for monday admins. Read one board instead."

rules:
  - name: mask-identifiers
    tools:
      suffix: [get_board_items_page, get_full_board_data, get_updates, read_docs, search,
               fetch_file_content, get_items_by_id, list_items_in_groups, get_item_updates,
               get_board_activity, board_insights, get_assets, get_form, get_user_context, workspace_info,
               get_sprint_summary, get_sprints_metadata, list_automations, get_automation_runs,
               create_item, create_items, change_item_column_values, update_items,
               all_monday_api, all_api_read, all_api_write, search_storage_records, export_storage_data]
    unless: {groups: [pii-full]}
    redact: {classes: [us_ssn, email, us_phone, uk_nino]}

docs:
  servers:
    - {name: "@mondaydotcomorg/monday-api-mcp", version: "3.3.0"}
    - {name: "@mondaydotcomorg/agent-toolkit", version: "5.64.0"}
  description: >-
    Any board can hold candidates, customers or patients, and the same few tools read them all. So the
    identifiers are masked on the way back, and the rest of the board stays usable.
  compliance:
    SOC 2:
      CC6.7: Identifiers do not leave for the agent.
      P6.1: The user directory is disclosed to admins only.
    HIPAA: {164.502(b): Callers see identifiers only if their role needs them.}
    GDPR: {Art. 5(1)(c): The agent receives no more personal data than it needs.}
    CCPA: {"1798.121": Social Security numbers are kept out of the agent's context.}
  limitations:
    - The only national id is the UK's. The set `national_id` adds ITIN, SIN, Aadhaar and Codice Fiscale.
    - Names and postal addresses have no pattern, and stay.
    - The raw GraphQL tools can list the user directory. Its identifiers are masked, and its names stay.
    - Tools that describe a board's structure are not masked, though `get_board_info` gives its creator's address.
    - "`get_assets` returns links to files, and the policy does not see what is behind them."
  related: [monday/fence-sensitive-boards, monday/deny-escape-hatches]

examples:
  - name: a recruiter sees the board without identifiers
    tool: monday-get_board_items_page
    groups: [recruiting]
    text: '{"mail":"kim@example.org","note":"SSN:\n123-45-6789","id":"4026936503"}'
    expect: {text: '{"mail":"[REDACTED-EMAIL]","note":"SSN:\n[REDACTED-SSN]","id":"4026936503"}'}
  - {name: an exempt caller sees everything, tool: monday-get_updates, groups: [PII-Full], text: call 206-555-0100, expect: allow}
  - {name: the directory is withheld, tool: monday-list_users_and_teams, groups: [recruiting], text: Kim, expect: {deny: directory}}
  - {name: the activity log holds old values, tool: monday-get_board_activity, text: was kim@example.org, expect: {text: "was [REDACTED-EMAIL]"}}
  - {name: grouping by a column returns its values, tool: monday-board_insights, result: [{mail: kim@example.org, count: 2}], expect: {result: [{mail: "[REDACTED-EMAIL]", count: 2}]}}
