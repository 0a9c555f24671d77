# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: netsuite
name: guard-vendor-banking
direction: ingress
title: Guard vendors' bank details
summary: Only an accounts payable manager can change where a vendor is paid.
identity: {ignore_case: true, single_string: false}

rules:
  - name: known-record-type
    tools: &writes {suffix: [ns_createRecord, ns_updateRecord]}
    require: {arg: recordType, as: trim, matches: '^\w+$'}
    reason: The call must name its record type in its arguments.
  - name: bank-fields
    tools: *writes
    when: {arg: recordType, as: [trim, lower], equals: vendor}
    unless: {groups: [ap-manager]}
    forbid:
      any:
        - not: {arg: data, matches: '^\s*\{', optional: true}
        - key: ["*", "data.**"]
          as: lower
          matches:
            - 'acct|bankaccount|routing|iban|swift|eft|(?:^|[^a-z])(?:aba|bic)'
            - 'account[_ ]?(?:no|num)|bank[_ ]?(?:no|num|id|code)|sort[_ ]?code'
            - 'payment[_ ]?(?:method|instruction|detail|type)'
            - '(?:bank|paye[er]|payto|benef|remit|deposit|ach|wire)[\w ]*acc'
    reason: This could change a vendor's bank details. Ask an accounts payable manager.

docs:
  compliance:
    SOX: {Section 404: A change of payee needs an authorised person.}
  limitations:
    - Only key names are judged. Bank details in a note pass.
    - Bank details that a SuiteApp keeps in a record type of its own are not judged, nor are custom tools.
    - >-
      NetSuite's server is not public. The names of its tools and arguments come from a published policy in
      dtwoai/policy-store, and its public clients use the same tool names.

examples:
  - {name: a new email address passes, tool: netsuite-ns_updateRecord, args: {recordType: vendor, data: '{"email":"ap@example.com"}'}, expect: allow}
  - {name: a nested routing number does not, tool: netsuite-ns_updateRecord, args: {recordType: vendor, data: '{"bank":{"routingNumber":"0002"}}'}, expect: {deny: bank-fields}}
  - {name: a record type is one word, tool: netsuite-ns_updateRecord, args: {recordType: vendor/, data: '{"iban":"XX00"}'}, expect: {deny: known-record-type}}
