# yaml-language-server: $schema=../../generated/assertions.schema.json
version: 1
pipeline: monday
identity: {ignore_case: true}

assertions:
  - name: nobody can send raw GraphQL
    tools: {suffix: [all_monday_api, all_api_read, all_api_write]}
    expect: deny
  - name: only admins can delete an item
    tools: {suffix: [delete_item]}
    unless: {groups: [monday-admins]}
    expect: deny
  - name: only HR can read the items of its board
    tools: {suffix: [get_board_items_page]}
    when: {arg: boardId, as: trim, equals: 1111111111}
    unless: {groups: [hr]}
    expect: deny
  - name: board items come with SSNs and email addresses masked, except for pii-full
    tools: {suffix: [get_board_items_page, get_full_board_data]}
    unless: {groups: [pii-full]}
    masks: [us_ssn, email]
