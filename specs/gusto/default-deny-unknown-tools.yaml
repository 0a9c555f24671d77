# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: gusto
name: default-deny-unknown-tools
direction: ingress
title: Allow only reviewed Gusto tools
summary: The read tools of Gusto's own server pass. Any other tool is denied.

tiers:
  - name: reviewed
    tools:
      exact: [list_gusto_companies, list_job_compensations,
              list_company_locations, list_company_departments, list_company_employees,
              list_company_contractors, list_company_contractor_payments,
              list_company_contractor_payment_groups, list_company_payrolls, list_company_pay_schedules,
              list_company_pay_periods, list_company_pay_schedule_assignments, list_company_earning_types,
              list_company_time_sheets, list_company_custom_fields_schema,
              list_employee_jobs, list_employee_employment_history, list_employee_terminations,
              list_employee_custom_fields, list_employee_home_addresses, list_employee_work_addresses,
              get_department, get_location, get_gusto_employee, get_job, get_compensation,
              get_employee_rehire, get_employee_home_address, get_employee_work_address, get_contractor,
              get_contractor_payment, get_contractor_payment_group, get_payroll, get_pay_schedule,
              get_time_sheet, get_token_info]
    allow: everyone
otherwise:
  deny: "{tool} has not been reviewed. Ask the security team to add it."
  prompts_and_resources: deny

docs:
  compliance:
    SOC 2: {CC8.1: A new tool is reviewed before agents can use it.}
  limitations:
    - If the gateway's prefix is not `gusto`, list it under `servers` in gatewright.yaml.
    - Gusto's server is not public. The tools' names come from published policies in dtwoai/policy-store.

examples:
  - {name: a reviewed tool passes, tool: get_department, expect: allow}
  - {name: another server's tool does not, tool: hris_create_employee, expect: {deny: otherwise}}
