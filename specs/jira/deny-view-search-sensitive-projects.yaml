# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: jira
name: deny-view-search-sensitive-projects
direction: ingress
title: Hide sensitive Jira projects
summary: Issues in two projects cannot be opened, and every search leaves those projects out.

rules:
  - name: view
    tools: {suffix: [getJiraIssue]}
    require:
      arg: issueIdOrKey
      matches: '^[A-Za-z]\w*-\d+$'
      not: {arg: issueIdOrKey, as: lower, starts_with: [proja-, projb-]}
    reason: Open an issue by its key, in a project that is not protected.
  - name: named-in-search
    tools: &search {suffix: [searchJiraIssuesUsingJql]}
    forbid:
      arg: jql
      matches:
        - '(?i)\bproject\s*(?:=\s*["'']?|in\s*\([^)]*)PROJ[AB]\b'
        - '\bPROJ[AB]-\d'
    reason: The search names a protected project.
  - name: always-a-query
    tools: *search
    default: {arg: jql, to: " "}
  - name: confined-search
    tools: *search
    wrap:
      arg: jql
      with: project NOT IN (PROJA, PROJB) AND ({value})
      empty: project NOT IN (PROJA, PROJB)
      tail: order by
    reason: The query's quotes or brackets do not balance.

docs:
  compliance:
    SOC 2: {C1.1: Confidential projects stay out of the agent's reach.}
  limitations:
    - The project keys are placeholders. Replace them with your own.
    - An issue's numeric id does not show its project, so opening one by id is denied.

examples:
  - name: a search is confined
    tool: jira-searchJiraIssuesUsingJql
    args: {jql: status = Open OR priority = High ORDER BY created}
    expect: {args: {jql: "project NOT IN (PROJA, PROJB) AND (status = Open OR priority = High) ORDER BY created"}}
  - {name: a query cannot break out, tool: jira-searchJiraIssuesUsingJql, args: {jql: "a = 1) OR (b = 2"}, expect: {deny: confined-search}}
  - {name: a protected issue cannot be opened, tool: jira-getJiraIssue, args: {issueIdOrKey: proja-42}, expect: {deny: view}}
