version: 1
app: shop
name: monitor
direction: ingress
tiers:
  - {name: deletes, tools: {word: delete}, allow: nobody}
  - {name: exports, mode: monitor, tools: {exact: export}, allow: {groups: [analysts]}}
  - {name: reads, tools: {exact: read}, allow: everyone}
otherwise: {deny: Unknown tool., prompts_and_resources: allow}
rules:
  - {name: new-fence, mode: monitor, forbid: {arg: board, in: [7]}}
  - {name: new-cap, mode: monitor, clamp: {arg: limit, max: 50}}
