# yaml-language-server: $schema=../../generated/assertions.schema.json
#
# What must stay true of every call, however the specs change. `gatewright prove` checks it.
version: 1
app: crm

assertions:
  - name: outside crm-admins, nobody can delete
    tools: {word: [delete]}
    unless: {groups: [crm-admins]}
    expect: deny
  - name: no list of contacts is longer than 50
    tools: {exact: [list_contacts]}
    require: {arg: limit, max: 50}
  - name: sellers can still read a contact
    tools: {exact: [get_contact]}
    when: {groups: [sales]}
    expect: allow
