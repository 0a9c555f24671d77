# yaml-language-server: $schema=../../generated/assertions.schema.json
version: 1
app: agent

assertions:
  - name: nothing is deleted without an approval
    tools: {word: delete}
    expect: approval
  - name: whoever has read untrusted content cannot send mail, even with an approval
    tools: {suffix: [send_email]}
    when: {marked: untrusted}
    expect: deny
  - name: a search is never held, limited or closed
    tools: {exact: [search_contacts]}
    expect: allow
