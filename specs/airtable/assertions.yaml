# yaml-language-server: $schema=../../generated/assertions.schema.json
version: 1
app: airtable
identity: {ignore_case: true}

assertions:
  - name: no list of records is longer than 50
    tools: &listings {suffix: [list_records]}
    require: {arg: maxRecords, max: 50}
  - name: only an analyst's formula reaches the server
    tools: *listings
    unless: {groups: [analyst]}
    forbid: {arg: filterByFormula, present: true}
