# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: servicenow
name: force-internal-comments
direction: ingress
title: Keep ServiceNow comments internal
summary: An agent's comment becomes a work note, which the customer does not see.
identity: {single_string: false}

rules:
  - name: work-notes-only
    tools: {suffix: [add_comment]}
    unless: {groups: [service-desk]}
    set: {arg: is_work_note, to: true}
  - name: no-visible-notes
    tools: {suffix: [update_incident, resolve_incident]}
    unless: {groups: [service-desk]}
    forbid: {arg: [close_notes, resolution_notes, comments], matches: '\S'}
    reason: The customer would see this text. Write it as a work note, and let the service desk resolve the incident.

docs:
  servers:
    - {name: "echelon-ai-labs/servicenow-mcp", version: "0625060"}
  limitations:
    - The customer sees an incident's description too, and an agent can still change it.
    - Comments on the approval of a change are left alone.
    - Tools that edit scripts or workflows can make ServiceNow write anything. Leave them out of the server's tool package.

examples:
  - name: a comment is made internal
    tool: servicenow-add_comment
    groups: [staff]
    args: {comment: Looking into it, is_work_note: false}
    expect: {args: {comment: Looking into it, is_work_note: true}}
  - {name: the service desk can answer customers, tool: servicenow-add_comment, groups: [service-desk], args: {comment: Fixed}, expect: allow}
  - {name: the customer sees how an incident was resolved, tool: servicenow-resolve_incident, groups: [staff], args: {resolution_notes: User error}, expect: {deny: no-visible-notes}}
  - {name: an update can carry a work note, tool: servicenow-update_incident, groups: [staff], args: {work_notes: Restarted}, expect: allow}
