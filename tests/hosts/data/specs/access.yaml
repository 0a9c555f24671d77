version: 1
app: crm
name: access
direction: ingress
tiers:
  - name: deletes
    tools: {exact: [delete_record]}
    allow: {groups: [admins]}
    reason: Only admins may delete records.
  - name: everyday
    tools: {exact: [get_status, list_records, update_record, get_customer, get_photo, find_customer]}
    allow: everyone
otherwise: {deny: This tool is not on the list., prompts_and_resources: allow}
rules:
  - name: locked
    tools: {exact: [update_record]}
    forbid: {arg: id, in: [7]}
    reason: Record 7 is locked.
