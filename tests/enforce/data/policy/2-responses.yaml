version: 1
app: desk
name: responses
direction: egress
rules:
  - {name: no-salaries, tools: {exact: staff}, unless: {groups: [hr]}, remove: {result: salary}}
  - {name: badges, tools: {exact: badge}, redact: {classes: [badge]}}
  - {name: mask, unless: {groups: [pii-full]}, redact: {classes: [email, payment_card]}}
classes:
  badge: {pattern: 'EMP-\d{6}', except: EMP-000000}
