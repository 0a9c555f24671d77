version: 1
app: odd
name: markup
direction: egress
title: '<script>window.ran = 1</script> & "title"'
summary: '</title></p><img src=x onerror="window.ran = 1"> `</code><script>window.ran = 1</script>`'
tiers:
  - name: <i>tier</i>
    tools: {suffix: secrets}
    allow: {groups: ['"><script>window.ran = 1</script>']}
    reason: '<script>window.ran = 1</script> [link](javascript:window.ran=1) ```rego'
rules:
  - name: mask
    redact: {classes: [email], token: '</ins><script>window.ran = 1</script>'}
docs:
  description: "---\n\n```rego\npackage injected\n```\n\n<!-- comment"
  compliance:
    '"><svg onload="window.ran = 1">': {'<b>control</b>': '" onmouseover="window.ran = 1'}
  limitations: ['<iframe src="https://example.org"></iframe>']
examples:
  - name: '</h3><script>window.ran = 1</script>'
    tool: odd-secrets
    text: "</code></pre><script>window.ran = 1</script> ```rego \u2028\u007f"
    expect: deny
  - name: a redaction
    tool: odd-read
    text: '</del><script>window.ran = 1</script> kim@example.org'
    expect: {text: '</del><script>window.ran = 1</script> </ins><script>window.ran = 1</script>'}
