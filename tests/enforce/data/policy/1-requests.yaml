version: 1
app: desk
name: requests
direction: ingress
tiers:
  - {name: wipes, tools: {prefix: wipe}, allow: nobody, reason: "{tool} cannot be undone."}
  - {name: admin, tools: {exact: [get-env]}, allow: {groups: [admins]}}
rules:
  - {name: small-refunds, tools: {exact: refund}, require: {arg: cents, max: 900}}
  - {name: payroll, tools: {exact: payroll}, require: {groups: [hr]}}
  - name: internal-mail
    tools: {exact: send}
    require: {arg: to, as: email_domain, in: [example.com]}
  - {name: known-owners, tools: {exact: assign}, require: {arg: owner, in: [desk]}, reason: "{value} is unknown."}
  - {name: small-pages, tools: {exact: page}, clamp: {arg: limit, max: 50}}
  - {name: no-pins, tools: {exact: page}, remove: {arg: pin}}
  - {name: no-vault, forbid: {arg: [uri, topic], contains: vault}}
sensitivity:
  low: {exact: [find_note, send, staff]}
