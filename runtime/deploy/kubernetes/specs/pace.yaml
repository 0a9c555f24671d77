version: 1
app: platform
name: pace
direction: ingress
rules:
  - {name: pace, limit: {calls: 1000, per: 1h}}
examples:
  - {name: the first call passes, tool: search, claims: {sub: ana}, expect: allow}
  - {name: one more than the limit is denied, tool: search, claims: {sub: ana}, used: {pace: 1000}, expect: deny}
