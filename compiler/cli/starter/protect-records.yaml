# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: crm
name: protect-records
direction: ingress
title: Protect CRM records
summary: Only admins can delete records, and nobody reads more than 50 at a time.

tiers:
  - name: deletes
    tools: {word: [delete, purge]}
    allow: {groups: [crm-admins]}
    reason: "{tool} is for CRM admins."

rules:
  - name: small-pages
    tools: {word: [list, search]}
    clamp: {arg: limit, max: 50, default: 50}

examples:
  - name: a seller cannot delete a contact
    tool: crm-delete_contact
    groups: [sales]
    expect: {deny: deletes}
  - name: an admin can
    tool: crm-delete_contact
    groups: [crm-admins]
    expect: allow
  - name: a large page is cut down
    tool: crm-list_contacts
    args: {limit: 5000}
    expect: {args: {limit: 50}}
