version: 1
app: shop
name: memory
direction: ingress
tiers:
  - {name: reads, tools: {prefix: get}, allow: everyone}
  - {name: writes, tools: {word: order}, allow: {groups: [sales]}, approve: {by: caller}}
rules:
  - {name: refunds, tools: {exact: refund}, unless: {arg: amount, max: 500}, approve: {by: {groups: [finance]}, expires: 1h}}
  - {name: pace, limit: {calls: 20, per: 1h}}
  - {name: budget, tools: {exact: refund}, limit: {sum: {arg: amount}, max: 5000, per: 1d}}
  - {name: read-mail, tools: {suffix: read_email}, mark: {name: untrusted, for: 1h}}
  - {name: no-posting, tools: {suffix: post_message}, forbid: {marked: untrusted}}
examples:
  - {name: over the budget, tool: refund, args: {amount: 20}, used: {budget: 4990}, expect: {deny: budget}}
  - {name: a large refund, tool: refund, args: {amount: 900}, expect: {approval: refunds}}
  - {name: reading, tool: read_email, expect: {marks: untrusted}}
