version: 1
app: crm
name: customers
direction: egress
rules:
  - {name: mask, redact: {classes: [email, payment_card]}}
