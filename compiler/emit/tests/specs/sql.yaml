version: 1
app: shop
name: sql
direction: ingress
rules:
  - {name: reads, require: {arg: query, sql: {allow: [select], dialect: postgres, functions: [score], tables: [orders, sales.items]}}}
