# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: gusto
name: redact-financial-ids
direction: egress
title: Redact financial identifiers in Gusto responses
summary: Every response loses its Social Security, bank account and routing numbers.

rules:
  - name: mask-financial-ids
    redact: {classes: [us_ssn, bank_account, routing_number], token: "[REDACTED-FINANCIAL-ID]"}

docs:
  description: >-
    Gusto's own server and those of third parties name their tools differently, and some return bank
    details. So no tool is listed: attach the policy to Gusto's traffic, and it reads all of it.
  compliance:
    SOC 2:
      CC6.7: Tax and bank numbers do not leave for the agent.
      C1.1: Confidential payroll data is recognised and protected.
    GDPR: {Art. 32: Financial identifiers are kept out of an agent that could be manipulated.}
    CCPA: {"1798.121": The use of Social Security and account numbers is limited.}
  limitations:
    - An account or routing number needs its label, since bare digits look like amounts and ids.
    - Any long number right after such a label is masked, whatever it is.
    - An account number written in groups is missed.
  related: [gusto/fence-comp-payroll-reads, gusto/cap-roster-export]

examples:
  - name: bank details are masked and their labels stay
    tool: gusto-get_contractor
    text: "account number: 000123456789, routing 021000021"
    expect: {text: "account number: [REDACTED-FINANCIAL-ID], routing [REDACTED-FINANCIAL-ID]"}
  - name: masked JSON still parses
    tool: gusto-get_employee
    text: '{"bankAccountNumber":123456789012,"gross_cents":123456789}'
    expect: {text: '{"bankAccountNumber":"[REDACTED-FINANCIAL-ID]","gross_cents":123456789}'}
  - {name: other responses keep their bytes, tool: gusto-list_company_departments, text: "Sales, Support", expect: allow}
