# yaml-language-server: $schema=../../generated/assertions.schema.json
version: 1
app: servicenow

assertions:
  - name: outside the service desk, every comment is a work note
    tools: {suffix: [add_comment]}
    unless: {groups: [service-desk]}
    require: {arg: is_work_note, equals: true}
