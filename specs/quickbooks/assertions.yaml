# yaml-language-server: $schema=../../generated/assertions.schema.json
version: 1
app: quickbooks
identity: {ignore_case: true}

assertions:
  - name: outside finance and accounting, nobody can move money
    tools: &payments {suffix: [create_payment, create_bill_payment, create_refund_receipt, create_transfer]}
    unless: {groups: [finance, accounting]}
    expect: deny
  - name: no allowed payment states a total over 5,000
    tools: *payments
    require: {arg: [amount, total_amt, TotalAmt], as: number, max: 5000, optional: true}
  - name: anyone can still search the invoices
    tools: {exact: [search_invoices]}
    expect: allow
