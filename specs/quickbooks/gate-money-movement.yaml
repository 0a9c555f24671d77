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
    tools: &payments
      suffix: [create_payment, create_bill_payment, create_refund_receipt, create_sales_receipt,
               create_transfer, create_deposit, create_purchase, create_journal_entry, update_payment,
               update_bill_payment, update_refund_receipt, update_sales_receipt, update_transfer,
               update_deposit, update_purchase, update_journal_entry, delete_payment, delete_bill_payment,
               delete_refund_receipt, delete_sales_receipt, delete_transfer, delete_deposit, delete_purchase,
               delete_journal_entry]
    allow: {groups: [finance, accounting]}
    reason: "{tool} moves money, which is for finance and accounting."

# Intuit's server takes all its arguments inside `params`.
rules:
  - name: stated-amount
    tools:
      suffix: [create_payment, create_bill_payment, create_refund_receipt, create_sales_receipt, create_transfer,
               create_deposit, create_purchase]
    require:
      any:
        - arg: &totals [amount, Amount, total, total_amt, TotalAmt, total_amount, params.amount, params.total_amt,
                        params.billPayment.TotalAmt, params.purchase.TotalAmt, params.patch.TotalAmt]
          present: true
        - arg: &lines ["Line[*].Amount", "line_items[*].amount", "params.line[*].amount", "params.line_items[*].amount",
                       "params.billPayment.Line[*].Amount", "params.purchase.Line[*].Amount", "params.patch.Line[*].Amount"]
          present: true
        - arg: &factors ["line_items[*].qty", "line_items[*].unit_price", "params.line_items[*].qty", "params.line_items[*].unit_price"]
          present: true
    reason: The call states no amount.
  - name: total
    tools: *payments
    require: {arg: *totals, as: number, <<: &ceiling {min: -5000, max: 5000, optional: true}}
    reason: &over "The amount must be at most 5,000, and is {value}."
  - name: line-items
    tools: *payments
    unless: {arg: *factors, present: false}
    require: {arg: [line_items, params.line_items], as: [{product: [qty, unit_price]}, sum], <<: *ceiling}
    reason: *over
  - name: lines
    tools: *payments
    require: {arg: *lines, as: sum, <<: *ceiling}
    reason: *over
  - name: journal-lines
    tools: *payments
    require: {arg: &journal "params.journalEntry.Line[*].Amount", as: sum, max: 10000, optional: true}
    reason: "Debits and credits must be at most 5,000 each, and together are {value}."
  - name: no-offsets
    tools: *payments
    require:
      all:
        - {arg: *lines, <<: &not-negative {as: number, min: 0, optional: true}}
        - {arg: *factors, <<: *not-negative}
        - {arg: *journal, <<: *not-negative}
    reason: A line cannot be negative, since it could hide a larger one.

docs:
  servers:
    - {name: "intuit/quickbooks-online-mcp-server", version: "324d76b"}
  compliance:
    SOX: {Section 404: Large payments keep their human approval.}
  limitations:
    - Several small payments are not added up.
    - The limit is in the payment's own currency, and before any tax that QuickBooks adds.
    - An update or a deletion that states no amount is not limited, whatever the size of the payment.
    - Invoices, bills and credit memos record what is owed and move nothing, so they pass.

examples:
  - {name: a small deposit, tool: quickbooks-create_deposit, groups: [finance], args: {amount: "1200.50"}, expect: allow}
  - {name: line items are added up, tool: quickbooks-create_payment, groups: [finance], args: {amount: 1, line_items: [{qty: 10, unit_price: 800}]}, expect: {deny: line-items}}
  - {name: sales cannot move money, tool: quickbooks-create_transfer, groups: [sales], args: {amount: 5}, expect: {deny: finance-only}}
  - {name: Intuit's server nests its arguments, tool: create_transfer, groups: [finance], args: {params: {amount: 900}}, expect: allow}
  - {name: a small amount beside them does not help, tool: create_transfer, groups: [finance], args: {amount: 1, params: {amount: 9000}}, expect: {deny: total}}
  - {name: a deposit's lines have amounts, tool: create_deposit, groups: [finance], args: {params: {line_items: [{amount: 3000}, {amount: 2000}]}}, expect: allow}
  - {name: which are added up, tool: create_deposit, groups: [finance], args: {params: {line_items: [{amount: 3000}, {amount: 2001}]}}, expect: {deny: lines}}
  - {name: a small refund, tool: create_refund_receipt, groups: [finance], args: {params: {line_items: [{qty: 2, unit_price: 40}]}}, expect: allow}
  - {name: a large bill payment, tool: create_bill_payment, groups: [finance], args: {params: {billPayment: {TotalAmt: 9000}}}, expect: {deny: total}}
  - {name: a cheque is a purchase, tool: create_purchase, groups: [finance], args: {params: {purchase: {Line: [{Amount: 9000}]}}}, expect: {deny: lines}}
  - {name: a negative line hides nothing, tool: create_purchase, groups: [finance], args: {params: {purchase: {Line: [{Amount: 9000}, {Amount: -8000}]}}}, expect: {deny: no-offsets}}
  - {name: a journal entry has two sides, tool: create_journal_entry, groups: [finance], args: {params: {journalEntry: {Line: [{Amount: 6000}, {Amount: 6000}]}}}, expect: {deny: journal-lines}}
  - {name: a payment cannot be raised later, tool: update_payment, groups: [finance], args: {params: {id: "1", total_amt: 9000}}, expect: {deny: total}}
  - {name: its note can be changed, tool: update_payment, groups: [finance], args: {params: {id: "1", private_note: Checked}}, expect: allow}
