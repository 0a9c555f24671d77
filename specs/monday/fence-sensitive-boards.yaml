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
    tools: &board-tools
      suffix: [get_board_items_page, get_full_board_data, board_insights, get_updates, get_board_activity,
               read_docs, fetch_file_content, create_item, create_items, change_item_column_values,
               update_item, list_items_in_groups, search]
    fence:
      arg: [boardId, boardIds, "items[*].boardId"]
      groups: {1111111111: [hr], 2222222222: [sales], 3333333333: [infosec]}
    reason: "Board {value} is for {group}."
  - name: workspaces
    tools: *board-tools
    fence: {arg: workspaceIds, groups: {4444444444: [hr], 5555555555: [infosec]}}
    reason: "Workspace {value} is for {group}."
  - name: open-search
    tools: {suffix: [search]}
    unless: {arg: [boardId, boardIds, "items[*].boardId", workspaceIds], matches: '\S'}
    require: {all: [{groups: [hr]}, {groups: [sales]}, {groups: [infosec]}]}
    reason: A search of the whole account would include fenced boards. Name the boards to search.

docs:
  compliance:
    SOC 2: {CC6.3: Access to a board follows the caller's role.}
  limitations:
    - The ids are placeholders. Replace them with those of your boards and workspaces.
    - A call that names only an item, and not its board, is not fenced.
  related: [monday/redact-board-pii, monday/deny-escape-hatches]

examples:
  - {name: an engineer cannot read the HR board, tool: monday-get_board_items_page, groups: [engineering], args: {boardId: 1111111111}, expect: {deny: boards}}
  - {name: HR can, tool: monday-get_board_items_page, groups: [hr], args: {boardId: "1111111111"}, expect: allow}
  - {name: a search must say where, tool: monday-search, groups: [engineering], args: {searchTerm: salary}, expect: {deny: open-search}}
  - {name: two teams of the three cannot search the whole account, tool: monday-search, groups: [hr, sales], args: {searchTerm: plan}, expect: {deny: open-search}}
  - {name: a member of all three teams can, tool: monday-search, groups: [hr, sales, infosec], args: {searchTerm: plan}, expect: allow}
