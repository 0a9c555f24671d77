# yaml-language-server: $schema=../../generated/assertions.schema.json
version: 1
app: gmail

assertions:
  - name: no allowed mail leaves the company's domains, unless its sender is cleared
    tools: {suffix: [send_email, send_gmail_message, forward_email]}
    unless: &cleared {groups: [mcp-gmail-external-send]}
    require: {arg: [to, cc, bcc], as: [split, email_domain], in: [example.com, example.org]}
  - name: only a cleared sender can send a draft, whose recipients the call does not name
    tools: {suffix: [send_draft]}
    unless: *cleared
    expect: deny
