# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: airtable
name: cap-bulk-record-reads
direction: ingress
title: Cap bulk reads from Airtable
summary: A listing or a search returns at most 50 records, and only analysts can filter it by formula.
identity: {ignore_case: true, single_string: false}

rules:
  - name: small-pages
    tools: &listings {suffix: [list_records, list_records_for_table, list_records_for_page]}
    clamp: {arg: maxRecords, min: 1, max: 50, default: 50}
  - name: no-formulas
    tools: *listings
    unless: {groups: [analyst]}
    remove: {arg: filterByFormula}
  - name: small-searches
    tools: {suffix: [search_records]}
    # The hosted server has a tool of this name too, which takes neither argument.
    unless: {arg: searchTerm, present: false}
    clamp: {arg: maxRecords, min: 1, max: 50, default: 50}
  - name: small-hosted-pages
    tools: {suffix: [list_records_for_table, list_records_for_page]}
    unless: {arg: [tableId, pageId, pageSize], present: false}
    clamp: {arg: pageSize, min: 1, max: 50, default: 50}
  - name: plain-ids
    # The server puts these into a URL as they are, where they could replace the cap or add a formula.
    tools: {suffix: [list_records, search_records]}
    forbid: {arg: [baseId, tableId], contains: ["?", "#"]}
    reason: Name the base and the table by their ids.

docs:
  servers:
    - {name: "airtable-mcp-server", version: "1.14.0"}
  compliance:
    GDPR: {Art. 5(1)(c): One call cannot export a whole table.}
  limitations:
    - An agent can still ask for one page after another.
    - >-
      Airtable's hosted server is not public. The names `list_records_for_table`, `list_records_for_page` and
      `pageSize` come from its public clients. Its search is not capped, and its structured filters stay.

examples:
  - name: a bulk read is cut down
    tool: airtable-list_records
    groups: [support]
    args: {baseId: app1, maxRecords: 900, filterByFormula: "{Tier}=1"}
    expect: {args: {baseId: app1, maxRecords: 50}}
  - {name: an analyst keeps the formula, tool: airtable-list_records, groups: [analyst], args: {maxRecords: 20, filterByFormula: "{Tier}=1"}, expect: allow}
  - {name: a search without a limit gets one, tool: airtable-search_records, args: {searchTerm: e}, expect: {args: {searchTerm: e, maxRecords: 50}}}
  - {name: the hosted server counts in pages, tool: airtable-list_records_for_table, args: {tableId: tbl1, pageSize: 8000}, expect: {args: {tableId: tbl1, pageSize: 50, maxRecords: 50}}}
  - {name: a table's id cannot carry a query, tool: airtable-list_records, args: {tableId: "tbl1?maxRecords=900#"}, expect: {deny: plain-ids}}
