# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: monday
name: freeze-destructive-ops
direction: ingress
title: Freeze destructive monday operations
summary: No agent can drop a column or a schema, and only an admin's agent can delete records.
identity: {single_string: false}

tiers:
  - name: irreversible
    tools: {glob: ["*delete_column", "*delete_object_schema", "*delete_object_schema_columns"]}
    allow: nobody
    reason: "{tool} cannot be undone, so no agent may call it. Make the change in monday itself."
  - name: recoverable
    tools: {glob: ["*delete_item", "*archive_item", "*delete_update", "*undo_action"]}
    allow: {groups: [monday-admins]}
    reason: "{tool} removes records. Ask a monday admin to do it."

docs:
  servers:
    - {name: "@mondaydotcomorg/monday-api-mcp", version: "3.3.0"}
    - {name: "@mondaydotcomorg/agent-toolkit", version: "5.64.0"}
  description: >-
    monday's delete tools ask for no confirmation, so one mistaken or injected instruction is enough
    to lose data. A deleted item waits in the recycle bin; a deleted column or schema does not, which
    is why not even admins may ask an agent for that.
  compliance:
    SOC 2: {PI1.5: An agent cannot destroy stored records on its own.}
    SOX: {Section 802: Records that must be retained cannot be erased through MCP.}
    HIPAA: {164.312(c): Health data on boards is protected from improper destruction.}
    GDPR: {Art. 5(1)(d): Personal data cannot be wiped in bulk by mistake.}
  limitations:
    - The raw GraphQL tools can delete anything without naming these tools.
    - Tools that delete only when an argument says so are left to `monday/freeze-destructive-actions`.
    - Overwriting a value with a blank is an ordinary write, and passes.
    - How long the recycle bin keeps an item is up to monday.
  related: [monday/freeze-destructive-actions, monday/deny-escape-hatches, monday/default-deny-unknown-tools, monday/redact-board-pii]

examples:
  - {name: anyone can read a board, tool: monday-get_board_items_page, args: {boardId: 7}, expect: allow}
  - {name: a marketer cannot delete an item, tool: monday-delete_item, groups: [marketing], args: {itemId: 12}, expect: {deny: recoverable}}
  - {name: an admin can delete an item, tool: monday-delete_item, groups: [monday-admins], args: {itemId: 12}, expect: allow}
  - {name: not even an admin can drop a column, tool: monday-delete_column, groups: [monday-admins], expect: {deny: irreversible}}
