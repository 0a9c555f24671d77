# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: github
name: read-only
direction: ingress
title: Keep GitHub read-only
summary: An agent can read and search GitHub. Any other tool, including one that is added later, is denied.

tiers:
  - name: reads
    tools:
      exact: [actions_get, actions_list, find_duplicate, get_code_quality_finding, get_code_scanning_alert,
              get_commit, get_dependabot_alert, get_discussion, get_discussion_comments, get_file_blame,
              get_file_contents, get_gist, get_global_security_advisory, get_job_logs, get_label,
              get_latest_release, get_me, get_notification_details, get_release_by_tag, get_repository_tree,
              get_secret_scanning_alert, get_tag, get_team_members, get_teams, issue_dependency_read,
              issue_read, list_branches, list_code_scanning_alerts, list_commits, list_dependabot_alerts,
              list_discussion_categories, list_discussions, list_gists, list_global_security_advisories,
              list_issue_fields, list_issue_types, list_issues, list_label, list_notifications,
              list_org_repository_security_advisories, list_pull_requests, list_releases,
              list_repository_collaborators, list_repository_security_advisories, list_secret_scanning_alerts,
              list_starred_repositories, list_tags, projects_get, projects_list, pull_request_read, search_code,
              search_commits, search_issues, search_orgs, search_pull_requests, search_repositories,
              search_users, ui_get]
    allow: everyone
otherwise:
  deny: "{tool} is not one of the tools that only read. Make the change on GitHub yourself."
  prompts_and_resources: allow

docs:
  servers:
    - {name: "github/github-mcp-server", version: "64a49f34"}
  compliance:
    SOC 2: {CC8.1: An agent cannot make changes on its own.}
  limitations:
    - If the gateway's prefix is not `github`, list it under `servers` in gatewright.yaml.
    - The tools of any other server are denied too, so attach the policy to this server alone.
    - Alerts from secret scanning and the logs of jobs can hold secrets, so mask what is read as well.
    - A token that can only read is the stronger guard. Use both.
  related: [github/protect-default-branches, github/confine-writes-to-owners, common/redact-secrets]

examples:
  - {name: an issue can be read, tool: github-issue_read, args: {method: get, owner: example-org, repo: app, issue_number: 1}, expect: allow}
  - {name: it cannot be written, tool: github-issue_write, args: {method: create, owner: example-org, repo: app}, expect: {deny: otherwise}}
  - {name: the word read does not make a read, tool: github-mark_all_notifications_read, expect: {deny: otherwise}}
