# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: monday
name: default-deny-unknown-tools
direction: ingress
title: Allow only reviewed monday tools
summary: Eight reviewed tools pass. Any other, including one that monday adds later, is denied.

tiers:
  - name: reviewed
    tools:
      exact: [get_board_info, get_board_schema, get_board_items_page, search, get_updates,
              create_item, change_item_column_values, create_update]
    allow: everyone
otherwise:
  deny: "{tool} has not been reviewed. Ask the security team to add it."
  prompts_and_resources: deny

docs:
  servers:
    - {name: "@mondaydotcomorg/monday-api-mcp", version: "3.3.0"}
    - {name: "@mondaydotcomorg/agent-toolkit", version: "5.64.0"}
  compliance:
    SOC 2: {CC8.1: A new tool is reviewed before agents can use it.}
  limitations:
    - If the gateway's prefix is not `monday`, list it under `servers` in gatewright.yaml.

examples:
  - {name: a reviewed tool passes, tool: get_board_info, expect: allow}
  - {name: a name that only ends like one does not, tool: delete_and_search, expect: {deny: otherwise}}
