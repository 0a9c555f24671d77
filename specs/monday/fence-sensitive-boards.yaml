# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: monday
name: fence-sensitive-boards
direction: ingress
title: Fence sensitive monday boards
summary: Some boards and workspaces are open only to the team that owns them.
identity: {ignore_case: true, single_string: false}

rules:
  - name: boards
    tools: {glob: "*", except: {suffix: [get_board_info]}}
    fence:
      arg: [boardId, boardIds, board_id, board_ids, sprintsBoardId, templateId, "items[*].boardId",
            "updates[*].boardId", "columnSettings.**", "settings.**"]
      groups: &boards {1111111111: [hr], 2222222222: [sales], 3333333333: [infosec]}
    reason: &board "Board {value} is for {group}."
  - name: boards-as-objects
    tools: {suffix: [get_updates, move_object, manage_agent_knowledge, create_notification]}
    unless: {all: [{arg: objectType, equals: Item}, {arg: [resource_id, target_id], present: false}]}
    fence: {arg: [objectId, id, resource_id, target_id], groups: *boards}
    reason: *board
  - name: workspaces
    fence:
      arg: [workspaceId, workspaceIds, workspace_id, destinationWorkspaceId, destination_workspace_id]
      groups: &workspaces {4444444444: [hr], 5555555555: [infosec]}
    reason: &workspace "Workspace {value} is for {group}."
  - name: workspaces-as-objects
    tools: {suffix: [read_docs, update_workspace]}
    fence: {arg: [id, ids], groups: *workspaces}
    reason: *workspace
  - name: open-search
    tools: {suffix: [search]}
    # The server ignores a scope that does not fit the type of search.
    unless:
      any:
        - all:
            - {arg: boardIds, matches: '\S'}
            - {arg: searchType, as: lower, equals: updates, optional: true}
        - all:
            - {arg: workspaceIds, matches: '\S'}
            - {arg: searchType, as: lower, in: [board, documents, folders, items, dashboards], optional: true}
    require: &every-team {all: [{groups: [hr]}, {groups: [sales]}, {groups: [infosec]}]}
    reason: >-
      A search of the whole account would include fenced boards. Give boardIds to search UPDATES, or workspaceIds
      to search BOARD, DOCUMENTS, FOLDERS, ITEMS or DASHBOARDS.
  - name: open-automation-history
    tools: {suffix: [get_automation_runs, get_automation_statistics]}
    unless: {arg: accountWide, equals: false, optional: true}
    require: *every-team
    reason: The history of the whole account would include fenced boards. Name one board.

docs:
  servers:
    - {name: "@mondaydotcomorg/monday-api-mcp", version: "3.3.0"}
    - {name: "@mondaydotcomorg/agent-toolkit", version: "5.64.0"}
  compliance:
    SOC 2: {CC6.3: Access to a board follows the caller's role.}
  limitations:
    - The ids are placeholders. Replace them with those of your boards and workspaces.
    - A call that names only an item, a doc, a file, a form or a sprint, and not its board, is not fenced.
    - >-
      A policy cannot see which workspace holds a board. List each board of a fenced workspace, and keep fenced
      boards in fenced workspaces, or a search of their workspace finds their items.
    - "`get_board_info` stays open. It returns a board's columns, groups and owners, and none of its items."
    - Boards do not count as the scope of a search of items, since `@mondaydotcomorg/agent-toolkit` 5.61 ignores them there.
    - A board that is named only in the prompt of an automation or an agent is not fenced.
  related: [monday/redact-board-pii, monday/deny-escape-hatches]

examples:
  - {name: an engineer cannot read the HR board, tool: monday-get_board_items_page, groups: [engineering], args: {boardId: 1111111111}, expect: {deny: boards}}
  - {name: HR can, tool: monday-get_board_items_page, groups: [hr], args: {boardId: "1111111111"}, expect: allow}
  - {name: a search must say where, tool: monday-search, groups: [engineering], args: {searchTerm: salary}, expect: {deny: open-search}}
  - {name: two teams of the three cannot search the whole account, tool: monday-search, groups: [hr, sales], args: {searchTerm: plan}, expect: {deny: open-search}}
  - {name: a member of all three teams can, tool: monday-search, groups: [hr, sales, infosec], args: {searchTerm: plan}, expect: allow}
  - {name: a board's updates are fenced, tool: monday-get_updates, args: {objectId: "1111111111", objectType: Board}, expect: {deny: boards-as-objects}}
  - {name: an item's id is no board's, tool: monday-get_updates, args: {objectId: "1111111111", objectType: Item}, expect: allow}
  - {name: each update of a batch names a board, tool: monday-update_items, args: {boardId: 7, updates: [{itemId: 1, boardId: 2222222222}]}, expect: {deny: boards}}
  - {name: a dashboard cannot show a fenced board, tool: monday-create_dashboard, args: {workspace_id: "8", board_ids: ["7", "1111111111"]}, expect: {deny: boards}}
  - {name: nor can a column link to one, tool: monday-create_column, args: {boardId: 7, columnSettings: '{"boardIds":[1111111111]}'}, expect: {deny: boards}}
  - {name: other settings pass, tool: monday-create_view, args: {boardId: "7", settings: {wide: true, title: Plan, ratio: 0.5, rows: []}}, expect: allow}
  - {name: an agent cannot be given a fenced board, tool: monday-manage_agent_knowledge, args: {action: add, scope_type: BOARD, resource_id: "3333333333"}, expect: {deny: boards-as-objects}}
  - {name: a fenced workspace cannot be listed, tool: monday-workspace_info, args: {workspace_id: 4444444444}, expect: {deny: workspaces}}
  - {name: nor can its docs be read, tool: monday-read_docs, args: {type: workspace_ids, ids: ["4444444444"]}, expect: {deny: workspaces-as-objects}}
  - {name: boards confine a search of updates, tool: monday-search, args: {searchTerm: plan, searchType: UPDATES, boardIds: [7]}, expect: allow}
  - {name: workspaces do not, tool: monday-search, args: {searchTerm: plan, searchType: UPDATES, workspaceIds: [8]}, expect: {deny: open-search}}
  - {name: workspaces confine a search of items, tool: monday-search, args: {searchTerm: plan, searchType: ITEMS, workspaceIds: [8]}, expect: allow}
  - {name: nothing confines a search of timelines, tool: monday-search, args: {searchTerm: plan, searchType: TIMELINE_ITEMS, boardIds: [7], workspaceIds: [8]}, expect: {deny: open-search}}
  - {name: automation history must say where, tool: monday-get_automation_runs, args: {mode: history, accountWide: true}, expect: {deny: open-automation-history}}
