# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: gusto
name: cap-roster-export
direction: ingress
title: Cap Gusto roster exports
summary: Rosters come 25 people at a time and without custom fields, except for payroll admins.
identity: {ignore_case: true, single_string: false}

rules:
  - name: small-pages
    tools: &rosters {suffix: [list_company_employees, list_company_contractors]}
    unless: &exempt {groups: [hr-payroll-admins]}
    clamp: {arg: per, min: 1, max: 25, invalid: 25}
  - name: no-custom-fields
    tools: *rosters
    unless: *exempt
    filter: {arg: include, as: {split: ","}, drop: {as: lower, equals: custom_fields}}

docs:
  compliance:
    GDPR: {Art. 5(1)(c): One call cannot export the whole workforce.}
  limitations:
    - An agent can still ask for one page after another.
    - Gusto's server is not public. The tools' names come from published policies in dtwoai/policy-store.
  related: [gusto/redact-financial-ids]

examples:
  - name: a large request is cut down
    tool: list_company_employees
    groups: [engineering]
    args: {per: 200, include: "jobs,custom_fields"}
    expect: {args: {per: 25, include: jobs}}
  - {name: a payroll admin is left alone, tool: list_company_employees, groups: [hr-payroll-admins], args: {per: 200}, expect: allow}
