# yaml-language-server: $schema=../../generated/assertions.schema.json
version: 1
pipeline: gusto
identity: {single_string: false}

assertions:
  - name: nobody can change payroll data
    tools: {word: [create, update, delete, submit]}
    expect: deny
  - name: only payroll admins can read pay
    tools: {suffix: [get_compensation, get_payroll]}
    unless: {groups: [hr-payroll-admins]}
    expect: deny
  - name: payroll admins can still read a payroll
    tools: {exact: [get_payroll]}
    when: {groups: [hr-payroll-admins]}
    expect: allow
  - name: every response has its SSNs and bank numbers masked
    masks: [us_ssn, bank_account, routing_number]
