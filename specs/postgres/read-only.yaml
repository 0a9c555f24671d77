# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: postgres
name: read-only
direction: ingress
title: Keep PostgreSQL read-only
summary: Only database admins can run SQL that writes.
identity: {single_string: false}

rules:
  - name: read-only-sql
    # `explain_query` runs its statement when it is asked to analyze it.
    tools: {suffix: [execute_sql, explain_query, analyze_query_indexes], exact: [query]}
    unless: {groups: [database-admins]}
    require:
      arg: [sql, queries]
      sql: {allow: [select, explain, show], dialect: postgres}
    reason: Agents may only read, with one statement at a time that calls only common built-in functions.

docs:
  servers:
    - {name: "postgres-mcp", version: "0.3.0"}
    - {name: "@modelcontextprotocol/server-postgres", version: "0.6.2"}
  compliance:
    SOC 2: {PI1.5: An agent cannot alter or drop stored data.}
  limitations:
    - A query that calls one of your own functions, or an extension's, is denied until you list it under `functions`.
    - >-
      The policy reads the statement's text, so it cannot see a function that is reached through a view, an operator
      or a cast, or one of your own that is written as a column (`t.f`).
    - "`get_top_queries` shows the text of other users' statements."
    - A read-only database role is the stronger guard. Use both.
  related: [common/redact-pii]

examples:
  - {name: a query passes, tool: postgres-execute_sql, args: {sql: SELECT created_at FROM orders}, expect: allow}
  - {name: a write does not, tool: postgres-execute_sql, args: {sql: DELETE FROM orders}, expect: {deny: read-only-sql}}
  - {name: a word in a string does not count, tool: postgres-execute_sql, args: {sql: "SELECT id FROM events WHERE action = 'delete'"}, expect: allow}
  - {name: a function cannot write, tool: postgres-execute_sql, args: {sql: "SELECT setval('orders_id_seq', 1)"}, expect: {deny: read-only-sql}}
  - {name: a read-only transaction cannot be ended, tool: postgres-query, args: {sql: "COMMIT; DROP TABLE orders"}, expect: {deny: read-only-sql}}
  - {name: analyzing a write would run it, tool: postgres-explain_query, args: {sql: DELETE FROM orders, analyze: true}, expect: {deny: read-only-sql}}
  - {name: each query of a list is judged, tool: postgres-analyze_query_indexes, args: {queries: [SELECT 1, "SELECT 1; DROP TABLE orders"]}, expect: {deny: read-only-sql}}
  - {name: an admin can write, tool: postgres-execute_sql, groups: [database-admins], args: {sql: DELETE FROM orders}, expect: allow}
