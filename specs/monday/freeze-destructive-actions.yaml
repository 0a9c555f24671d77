# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: monday
name: freeze-destructive-actions
direction: ingress
title: Freeze deletions inside monday's editing tools
summary: Only an admin's agent can make an editing tool delete a doc's blocks, a form's question, an automation or an agent.
identity: {single_string: false}

rules:
  - name: deleting-actions
    tools: {suffix: [update_doc, update_form, form_questions_editor, manage_automations, manage_agent]}
    unless: {groups: [monday-admins]}
    forbid: {arg: [action, "operations[*].operation_type"], as: lower, starts_with: delete}
    reason: "This call to {tool} deletes something. Ask a monday admin to do it."

docs:
  servers:
    - {name: "@mondaydotcomorg/monday-api-mcp", version: "3.3.0"}
    - {name: "@mondaydotcomorg/agent-toolkit", version: "5.64.0"}
  compliance:
    SOC 2: {PI1.5: An agent cannot destroy stored records on its own.}
  limitations:
    - Replacing a block, or the files of a column, is an ordinary write, and passes.
  related: [monday/freeze-destructive-ops]

examples:
  - {name: a doc can be renamed, tool: monday-update_doc, args: {operations: [{operation_type: set_name, name: Plan}]}, expect: allow}
  - {name: its blocks cannot be deleted, tool: monday-update_doc, args: {operations: [{operation_type: delete_blocks, block_ids: [b1]}]}, expect: {deny: deleting-actions}}
  - {name: nor can a form's question, tool: monday-form_questions_editor, args: {action: delete, questionId: q1}, expect: {deny: deleting-actions}}
  - {name: an admin can delete one, tool: monday-form_questions_editor, groups: [monday-admins], args: {action: delete, questionId: q1}, expect: allow}
