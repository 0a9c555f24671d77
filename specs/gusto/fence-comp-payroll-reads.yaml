# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: gusto
name: fence-comp-payroll-reads
direction: ingress
title: Fence Gusto pay data
summary: Only payroll admins can read compensation, payrolls, contractor payments and terminations.
identity: {single_string: false}

tiers:
  - name: pay-data
    tools:
      suffix: [get_compensation, list_job_compensations, get_payroll, list_company_payrolls,
               list_company_contractor_payments, get_contractor_payment,
               list_company_contractor_payment_groups, get_contractor_payment_group,
               list_employee_terminations, get_employee_rehire, list_employee_employment_history,
               get_job, list_employee_jobs]
    allow: {groups: [hr-payroll-admins]}
    reason: "{tool} returns pay data, which is for payroll admins."

docs:
  compliance:
    SOC 2: {CC6.3: Access to pay data follows the caller's role.}
  limitations:
    - An employee's or a contractor's record can include a pay rate too.
    - Gusto's server is not public. The tools' names come from published policies in dtwoai/policy-store.
  related: [gusto/redact-financial-ids]

examples:
  - {name: an engineer cannot read a payroll, tool: get_payroll, groups: [engineering], expect: {deny: pay-data}}
  - {name: a payroll admin can, tool: get_payroll, groups: [hr-payroll-admins], expect: allow}
  - {name: a job states its pay rate, tool: get_job, groups: [engineering], expect: {deny: pay-data}}
