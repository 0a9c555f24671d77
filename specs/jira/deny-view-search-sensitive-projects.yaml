# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: jira
name: deny-view-search-sensitive-projects
direction: ingress
title: Hide sensitive Jira projects
summary: Issues in two projects cannot be opened, and every search leaves those projects out.

tiers:
  - name: unconfined-lists
    tools: {suffix: [get_sprint_issues, get_queue_issues]}
    allow: nobody
    reason: "{tool} cannot leave out the protected projects. Search with JQL, such as `sprint = 12`."

rules:
  - name: view
    # Tools that change an issue return it too, or can move it to an open project.
    tools: &jira {glob: ["*jira*"], suffix: [createIssueLink]}
    require:
      all:
        - arg: &issues [issueIdOrKey, issueKey, issue_key, issue_keys, issue_ids_or_keys, epic_key,
                        inwardIssue, outwardIssue, inward_issue_key, outward_issue_key]
          as: split
          matches: '^[A-Za-z]\w*(?:-\d+)+$'
          optional: true
        - not: {arg: *issues, as: [split, lower], starts_with: [proja-, projb-]}
    reason: Name an issue by its key, in a project that is not protected.
  - name: projects
    tools: *jira
    require:
      all:
        - arg: &projects [projectKey, projectIdOrKey, project_key, target_project_key, projects_filter]
          as: split
          matches: '^[A-Za-z]\w*$'
          optional: true
        - not: {arg: *projects, as: [split, lower], in: [proja, projb]}
    reason: Name a project by its key, and not one that is protected.
  - name: rovo
    tools: {exact: [search, fetch], suffix: [searchAtlassian, fetchAtlassian]}
    forbid: {any: [{arg: query, present: true}, {arg: id, as: lower, contains: jira}]}
    reason: "{tool} cannot leave out the protected projects. Search with JQL, or open an issue by its key."
  - name: named-in-search
    tools: &search {suffix: [searchJiraIssuesUsingJql, jira_search, get_board_issues]}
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
  servers:
    - {name: "mcp-atlassian", version: "0.23.1"}
  compliance:
    SOC 2: {C1.1: Confidential projects stay out of the agent's reach.}
  limitations:
    - The project keys are placeholders. Replace them with your own.
    - An issue's numeric id does not show its project, so opening one by id is denied.
    - An open issue shows the keys and summaries of its links, its parent and its subtasks, whatever their project.
    - A project's old key still opens its issues. List old keys too.
    - The names of projects, boards and sprints stay visible.
    - >-
      Atlassian's hosted server is not public. Its names, such as `getJiraIssue`, come from its public clients. If the
      gateway's prefix is not listed under `servers` in gatewright.yaml, its `search` and `fetch` are not covered.

examples:
  - name: a search is confined
    tool: jira-searchJiraIssuesUsingJql
    args: {jql: status = Open OR priority = High ORDER BY created}
    expect: {args: {jql: "project NOT IN (PROJA, PROJB) AND (status = Open OR priority = High) ORDER BY created"}}
  - {name: a query cannot break out, tool: jira-searchJiraIssuesUsingJql, args: {jql: "a = 1) OR (b = 2"}, expect: {deny: confined-search}}
  - {name: a protected issue cannot be opened, tool: jira-getJiraIssue, args: {issueIdOrKey: proja-42}, expect: {deny: view}}
  - {name: nor through the community server, tool: jira_get_issue, args: {issue_key: PROJA-1}, expect: {deny: view}}
  - {name: nor can its attachments, tool: jira_download_attachments, args: {issue_key: PROJB-7}, expect: {deny: view}}
  - {name: each key of a batch is judged, tool: jira_batch_get_changelogs, args: {issue_ids_or_keys: "OPS-1, PROJA-2"}, expect: {deny: view}}
  - {name: other issues open, tool: jira_batch_get_changelogs, args: {issue_ids_or_keys: "OPS-1, OPS-2"}, expect: allow}
  - {name: a protected project cannot be listed, tool: jira_get_project_issues, args: {project_key: PROJA}, expect: {deny: projects}}
  - {name: a filter of projects cannot hold JQL, tool: jira_search, args: {jql: a = 1, projects_filter: OPS OR id > 0}, expect: {deny: projects}}
  - {name: a board's search is confined, tool: jira_get_board_issues, args: {board_id: "3", jql: ""}, expect: {args: {board_id: "3", jql: "project NOT IN (PROJA, PROJB)"}}}
  - {name: a sprint may span projects, tool: jira_get_sprint_issues, args: {sprint_id: "12"}, expect: {deny: unconfined-lists}}
  - {name: a search in plain words cannot be confined, tool: atlassian-search, args: {query: salaries}, expect: {deny: rovo}}
