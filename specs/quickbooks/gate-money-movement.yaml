# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: quickbooks
name: gate-money-movement
direction: ingress
title: Gate money movement in QuickBooks
summary: Only finance staff can move money through an agent, and at most 5,000 at a time.
identity: {ignore_case: true, single_string: false}

tiers:
  - name: finance-only
    tools: &payments {suffix: [create_payment, create_bill_payment, create_refund_receipt, create_transfer, create_deposit]}
    allow: {groups: [finance, accounting]}
    reason: "{tool} moves money, which is for finance and accounting."

rules:
  - name: stated-amount
    tools: *payments
    require: {arg: [amount, Amount, total, total_amt, TotalAmt, total_amount, line_items, Line], present: true}
    reason: The call states no amount.
  - name: total
    tools: *payments
    require: {arg: [amount, total, total_amt, TotalAmt, total_amount], as: number, <<: &ceiling {min: -5000, max: 5000, optional: true}}
    reason: &over "The amount must be at most 5,000, and is {value}."
  - name: line-items
    tools: *payments
    require: {arg: line_items, as: [{product: [qty, unit_price]}, sum], <<: *ceiling}
    reason: *over
  - name: lines
    tools: *payments
    require: {arg: "Line[*].Amount", as: sum, <<: *ceiling}
    reason: *over

docs:
  compliance:
    SOX: {Section 404: Large payments keep their human approval.}
  limitations: [Several small payments are not added up.]

examples:
  - {name: a small deposit, tool: quickbooks-create_deposit, groups: [finance], args: {amount: "1200.50"}, expect: allow}
  - {name: line items are added up, tool: quickbooks-create_payment, groups: [finance], args: {amount: 1, line_items: [{qty: 10, unit_price: 800}]}, expect: {deny: line-items}}
  - {name: sales cannot move money, tool: quickbooks-create_transfer, groups: [sales], args: {amount: 5}, expect: {deny: finance-only}}
