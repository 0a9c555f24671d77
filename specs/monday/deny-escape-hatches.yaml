# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: monday
name: deny-escape-hatches
direction: ingress
title: Deny monday's raw GraphQL tools
summary: Nobody can send raw GraphQL or code, which would go round every policy that names a tool.

tiers:
  - name: raw-graphql
    tools: {glob: ["*all_monday_api", "*all_api_read", "*all_api_write"]}
    allow: nobody
    reason: "{tool} runs raw GraphQL, which no policy can judge. Use the tool made for the task."
  - name: code
    tools: {exact: [execute_code]}
    allow: nobody
    reason: "{tool} runs code against the whole API, which no policy can judge. Use the tool made for the task."

docs:
  servers:
    - {name: "@mondaydotcomorg/monday-api-mcp", version: "3.3.0"}
    - {name: "@mondaydotcomorg/agent-toolkit", version: "5.64.0"}
  compliance:
    SOC 2: {CC6.1: Access rules cannot be avoided through a general-purpose tool.}
  related: [monday/freeze-destructive-ops, monday/redact-board-pii]

examples:
  - {name: not even an admin can send GraphQL, tool: monday-all_monday_api, groups: [monday-admins], args: {query: "{ me { id } }"}, expect: {deny: raw-graphql}}
  - {name: ordinary tools pass, tool: monday-get_board_info, expect: allow}
  - {name: code is denied too, tool: monday-execute_code, expect: {deny: code}}
