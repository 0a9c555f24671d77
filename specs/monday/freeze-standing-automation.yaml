# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: monday
name: freeze-standing-automation
direction: ingress
title: Freeze monday automations and agents
summary: Only platform admins can set up something that keeps acting after the conversation ends.
identity: {ignore_case: true, single_string: false}

tiers:
  - name: automations
    tools: {glob: ["*create_automation", "*manage_automations", "*create_workflow", "*update_workflow", "*plan_workflow", "*publish_workflow"]}
    allow: {groups: [platform-admin]}
    reason: "{tool} sets up an automation that runs unattended. Ask a platform admin."
  - name: ai-columns
    tools: {suffix: [configure_ai_column, remove_ai_from_column]}
    allow: {groups: [platform-admin]}
    reason: "{tool} changes a column that fills itself unattended. Ask a platform admin."

rules:
  - name: agents
    tools: {suffix: [manage_agent, manage_agent_triggers, manage_agent_skills, manage_agent_knowledge]}
    unless: {arg: action, in: [get, list]}
    require: {groups: [platform-admin]}
    reason: "{tool} changes an agent that runs unattended. Ask a platform admin."

docs:
  servers:
    - {name: "@mondaydotcomorg/monday-api-mcp", version: "3.3.0"}
    - {name: "@mondaydotcomorg/agent-toolkit", version: "5.64.0"}
  compliance:
    SOC 2: {CC8.1: Lasting changes to how monday behaves need an authorised person.}
  limitations:
    - Automations that already exist keep running.
    - A board that is made from a template may bring the template's automations.

examples:
  - {name: an engineer cannot create an automation, tool: monday-create_automation, groups: [engineering], expect: {deny: automations}}
  - {name: a platform admin can manage agents, tool: monday-manage_agent, groups: [platform-admin], expect: allow}
  - {name: an AI column is an automation too, tool: monday-configure_ai_column, groups: [engineering], expect: {deny: ai-columns}}
  - {name: an engineer cannot start an agent, tool: monday-manage_agent, groups: [engineering], args: {action: activate}, expect: {deny: agents}}
  - {name: anyone can look at one, tool: monday-manage_agent, groups: [engineering], args: {action: get}, expect: allow}
