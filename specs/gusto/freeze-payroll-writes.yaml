# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: gusto
name: freeze-payroll-writes
direction: ingress
title: Freeze Gusto writes
summary: No agent can create, update, delete or submit anything in payroll.

tiers:
  - name: writes
    tools: {word: [create, update, delete], glob: ["*submit*"]}
    allow: nobody
    reason: "{tool} would change payroll data. Make the change in Gusto itself."

docs:
  compliance:
    SOX: {Section 404: Payroll changes keep their human approval.}
  limitations:
    - Other verbs, such as `void`, pass. The allowlist stops those.
    - Gusto's server is not public. The verbs come from a published policy in dtwoai/policy-store.
  related: [gusto/default-deny-unknown-tools]

examples:
  - {name: a verb is found in camelCase, tool: hris-updateCompensation, expect: {deny: writes}}
  - {name: a longer word is no verb, tool: list_created_reports, expect: allow}
