# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: snowflake
name: guard-warehouse-sql
direction: ingress
title: Keep Snowflake read-only
summary: Only the data platform team can run SQL that writes, or manage objects.
identity: {single_string: false}

tiers:
  - name: objects
    tools: {suffix: [create_object, create_or_alter_object, drop_object]}
    allow: {groups: [data-platform-admins]}
    reason: "{tool} changes the warehouse, which is for the data platform team."

rules:
  - name: read-only-sql
    tools: {suffix: [execute_sql, sql_exec_tool, run_snowflake_query, read_query, write_query, create_table]}
    unless: {groups: [data-platform-admins]}
    require:
      arg: [query, statement, sql]
      sql: {allow: [select, explain, show, describe], dialect: snowflake}
      optional: true
    reason: Agents may only read, with one statement at a time that calls only common built-in functions.
  - name: pasted-clauses
    # The server pastes these into a statement of its own.
    tools: {suffix: [query_semantic_view]}
    unless: {groups: [data-platform-admins]}
    forbid: {arg: [where_clause, order_by], matches: '(?i);|->>|\bsystem\$'}
    reason: A clause cannot start another statement or call a system function.

docs:
  servers:
    - {name: "snowflake-labs-mcp", version: "1.4.2"}
    - {name: "mcp-snowflake-server", version: "0.3.0"}
  compliance:
    SOC 2: {PI1.5: An agent cannot alter or drop warehouse data.}
  limitations:
    - A query that calls one of your own functions is denied until you list it under `functions`.
    - The policy reads the statement's text, so it cannot see what a view calls.
    - A semantic view's clauses are not read as SQL, so they can call any function but a `SYSTEM$` one.
    - A read-only database role is the stronger guard. Use both.
    - A Cortex agent writes and runs its own SQL, which the policy does not see.
    - >-
      On Snowflake's managed server, whoever sets it up names the tools. If yours is not called `execute_sql` or
      `sql_exec_tool`, add its name.

examples:
  - {name: a query passes, tool: snowflake-run_snowflake_query, args: {query: SELECT created_at FROM orders}, expect: allow}
  - {name: a drop does not, tool: snowflake-run_snowflake_query, args: {query: drop table orders}, expect: {deny: read-only-sql}}
  - {name: a word in a string does not count, tool: snowflake-run_snowflake_query, args: {statement: "SELECT id FROM events WHERE action = 'delete'"}, expect: allow}
  - {name: a table can be described, tool: snowflake-run_snowflake_query, args: {statement: DESCRIBE TABLE sales.public.orders}, expect: allow}
  - {name: any other kind of statement is denied, tool: snowflake-run_snowflake_query, args: {statement: UNDROP TABLE orders}, expect: {deny: read-only-sql}}
  - {name: so is a system function, tool: snowflake-run_snowflake_query, args: {statement: SELECT SYSTEM$ABORT_SESSION(1)}, expect: {deny: read-only-sql}}
  - {name: the managed server's tool is covered, tool: execute_sql, args: {sql: DROP TABLE orders}, expect: {deny: read-only-sql}}
  - {name: a semantic view can be filtered, tool: snowflake-query_semantic_view, args: {where_clause: "region = 'EU'"}, expect: allow}
  - {name: its filter cannot add a statement, tool: snowflake-query_semantic_view, args: {where_clause: "true; DROP TABLE orders"}, expect: {deny: pasted-clauses}}
