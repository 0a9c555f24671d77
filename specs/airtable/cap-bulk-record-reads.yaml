# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: airtable
name: cap-bulk-record-reads
direction: ingress
title: Cap bulk reads from Airtable
summary: A listing returns at most 50 records, and only analysts can filter it by formula.
identity: {ignore_case: true, single_string: false}

rules:
  - name: small-pages
    tools: &listings {suffix: [list_records, list_records_for_table, list_records_for_page]}
    clamp: {arg: maxRecords, min: 1, max: 50, default: 50}
  - name: no-formulas
    tools: *listings
    unless: {groups: [analyst]}
    remove: {arg: filterByFormula}

docs:
  compliance:
    GDPR: {Art. 5(1)(c): One call cannot export a whole table.}
  limitations: [An agent can still ask for one page after another.]

examples:
  - name: a bulk read is cut down
    tool: airtable-list_records
    groups: [support]
    args: {baseId: app1, maxRecords: 900, filterByFormula: "{Tier}=1"}
    expect: {args: {baseId: app1, maxRecords: 50}}
  - {name: an analyst keeps the formula, tool: airtable-list_records, groups: [analyst], args: {maxRecords: 20, filterByFormula: "{Tier}=1"}, expect: allow}
