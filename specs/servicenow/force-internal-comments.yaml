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

docs:
  limitations: [Other tools that update an incident can write visible comments too.]

examples:
  - name: a comment is made internal
    tool: servicenow-add_comment
    groups: [staff]
    args: {comment: Looking into it, is_work_note: false}
    expect: {args: {comment: Looking into it, is_work_note: true}}
  - {name: the service desk can answer customers, tool: servicenow-add_comment, groups: [service-desk], args: {comment: Fixed}, expect: allow}
