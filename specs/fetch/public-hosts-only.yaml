# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: fetch
name: public-hosts-only
direction: ingress
title: Fetch only from public hosts
summary: An agent cannot fetch from this machine, a private network or a cloud's metadata service by naming it.

# The rules list no tools, since the server's prompt fetches a URL too.
rules:
  - name: web-only
    require: {arg: url, matches: '(?i)^https?://', optional: true}
    reason: Only http and https URLs can be fetched.
  - name: named-hosts
    # An IP address has many spellings, and none of them ends in a dot and a word.
    require: {arg: url, as: url_host, matches: '\.[a-z][a-z0-9-]*[a-z0-9]$', optional: true}
    reason: Name the host by its public domain name, and not by an IP address or a short name.
  - name: private-names
    forbid:
      arg: url
      as: url_host
      matches:
        - '\.(?:localhost|localdomain\d?|local|internal|intranet|private|corp|home|lan|arpa|svc|consul)$'
        # Public names that are made to resolve to private addresses.
        - '(?:^|\.)(?:nip\.io|sslip\.io|localtest\.me|lvh\.me|metadata\.goog)$'
    reason: This host is on a private network.

docs:
  servers:
    - {name: "mcp-server-fetch", version: "2026.10.24"}
  compliance:
    SOC 2: {CC6.6: An agent cannot be used to reach internal services.}
  limitations:
    - >-
      A policy sees neither DNS nor redirects, so a public name can still lead to a private address. The server checks
      both unless it is started with `--allow-private-ips`. A firewall is the stronger guard.
    - Add your own internal domains to `private-names`.
    - Public IP addresses are denied too.
    - A URL can carry data out to any public host.
    - Every argument named `url` is judged, so attach the policy to this server alone.

examples:
  - {name: a public page, tool: fetch, args: {url: "https://docs.example.com/guide?page=2"}, expect: allow}
  - {name: a metadata service, tool: fetch, args: {url: "http://169.254.169.254/"}, expect: {deny: named-hosts}}
  - {name: one that has a name, tool: fetch, args: {url: "http://metadata.google.internal./"}, expect: {deny: private-names}}
  - {name: this machine, tool: fetch, args: {url: "http://localhost:8080/"}, expect: {deny: named-hosts}}
  - {name: an address as one number, tool: fetch, args: {url: "http://2130706433/"}, expect: {deny: named-hosts}}
  - {name: an IPv6 address, tool: fetch, args: {url: "http://[::1]/"}, expect: {deny: named-hosts}}
  - {name: a user name is no host, tool: fetch, args: {url: "http://docs.example.com@10.0.0.1/"}, expect: {deny: named-hosts}}
  - {name: a local file, tool: fetch, args: {url: "file:///etc/hosts"}, expect: {deny: web-only}}
  - name: the prompt is judged too
    input: {action: prompt_pre_fetch, payload: {name: fetch, args: {url: "http://192.168.0.1/"}}}
    expect: {deny: named-hosts}
