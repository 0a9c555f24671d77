# yaml-language-server: $schema=../../generated/schema.json
version: 1
app: hubspot
name: read-only-except-call-notes
direction: ingress
title: HubSpot is read-only, but for call notes
summary: The only writes that an agent can make are new notes and calls on contacts.

tiers:
  - name: writes
    tools:
      server: hubspot
      word: [create, update, manage, delete, archive, upsert, merge, subscribe, unsubscribe, submit,
             associate, void, purge, set, add, remove, move, patch, write, send, import, restore,
             cancel, enroll, unenroll, publish, clone]
      except:
        exact: [manage-crm-objects, manage_crm_objects, create-engagement, hubspot-create-engagement,
                batch-create-objects, hubspot-batch-create-objects]
    allow: nobody
    reason: "{tool} would change the CRM. Agents can only add notes and calls to contacts."

rules:
  - name: only-creating
    tools: &manage {suffix: [manage_crm_objects]}
    require:
      key: "*"
      as: [lower, {extract: ".*request$"}]
      in: [createRequest, updateRequest]
      not: {arg: updateRequest.objects, present: true}
    reason: Agents can create notes and calls, but cannot change existing records.
  - name: notes-on-contacts
    tools: *manage
    require:
      each: {arg: createRequest.objects}
      all:
        - {field: objectType, as: lower, in: &notes [notes, note, calls, call, 0-46, 0-48]}
        - each: {field: associations}
          any:
            - &to-contact
              each: {field: types}
              all:
                - {field: associationTypeId, in: [202, 194]}
                - {field: associationCategory, as: lower, equals: hubspot_defined, optional: true}
            - all:
                - {field: types, present: false}
                - {field: [targetObjectType, to.objectType, toObjectType], as: lower, in: [contact, contacts, 0-1]}
    reason: &each-new Each new object must be a note or a call, and be attached to contacts only.
  - name: batches
    tools: {suffix: [batch_create_objects]}
    require:
      all:
        - {arg: objectType, as: lower, in: *notes}
        - each: {arg: inputs}
          all: [{each: {field: associations}, all: [*to-contact]}]
    reason: *each-new
  - name: plain-types
    # The server puts the type into a URL as it is, where it could turn a read into another request.
    tools: {suffix: [batch_read_objects, search_objects]}
    require: {arg: objectType, matches: '^[\w-]+$', optional: true}
    reason: An object type is one word, such as `contacts`.
  - name: engagements
    tools: {suffix: [create_engagement]}
    require:
      all:
        - {arg: type, as: lower, in: [note, call]}
        - {arg: associations.contactIds, present: true}
        - {arg: [associations.companyIds, associations.dealIds, associations.ticketIds, associations.ownerIds], present: false}
    reason: An engagement must be a note or a call, and be attached to contacts only.

docs:
  servers:
    - {name: "@hubspot/mcp-server", version: "0.4.0"}
  compliance:
    SOC 2: {PI1.5: An agent cannot alter or remove CRM records.}
  limitations:
    - A tool's name must start with `hubspot`, as those of the npm server do, or with a prefix listed under `servers`.
    - >-
      HubSpot's hosted server is not public. `manage_crm_objects` and its arguments come from a published policy in
      dtwoai/policy-store.

examples:
  - {name: a note on a contact, tool: hubspot-create-engagement, args: {type: NOTE, associations: {contactIds: [1]}}, expect: allow}
  - name: a note on a deal
    tool: hubspot-manage-crm-objects
    args: {createRequest: {objects: [{objectType: notes, associations: [{targetObjectType: DEAL}]}]}}
    expect: {deny: notes-on-contacts}
  - {name: any other write, tool: hubspot-batch-update-objects, expect: {deny: writes}}
  - {name: a gateway may repeat the prefix, tool: hubspot-hubspot-create-engagement, args: {type: NOTE, associations: {contactIds: [1]}}, expect: allow}
  - name: a batch of calls on contacts
    tool: hubspot-batch-create-objects
    args: {objectType: calls, inputs: [{associations: [{to: {id: "1"}, types: [{associationCategory: HUBSPOT_DEFINED, associationTypeId: 194}]}]}]}
    expect: allow
  - {name: a batch of deals, tool: hubspot-batch-create-objects, args: {objectType: deals, inputs: [{properties: {}}]}, expect: {deny: batches}}
  - {name: a read cannot be sent elsewhere, tool: hubspot-batch-read-objects, args: {objectType: "contacts/batch/archive?", inputs: [{id: "1"}]}, expect: {deny: plain-types}}
