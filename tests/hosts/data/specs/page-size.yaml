version: 1
app: crm
name: page-size
direction: ingress
rules:
  - {name: cap, tools: {exact: [list_records]}, clamp: {arg: limit, max: 50}}
