# yaml-language-server: $schema=../generated/config.schema.json
#
# What differs from one company to the next. Every spec below this folder uses it.
version: 1

identity:
  claim: groups # a list is a nested path, such as [realm_access, roles]

# Your identity provider's names for the groups that the specs use.
# groups:
#   crm-admins: [Sales Operations]

# What your gateway puts before each app's tool names.
# servers:
#   crm: [crm, crm-mcp]
