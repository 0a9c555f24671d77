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
      except: {exact: [manage-crm-objects, manage_crm_objects, create-engagement]}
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
        - {field: objectType, as: lower, in: [notes, note, calls, call, 0-46, 0-48]}
        - each: {field: associations}
          any:
            - each: {field: types}
              all:
                - {field: associationTypeId, in: [202, 194]}
                - {field: associationCategory, as: lower, equals: hubspot_defined, optional: true}
            - all:
                - {field: types, present: false}
                - {field: [targetObjectType, to.objectType, toObjectType], as: lower, in: [contact, contacts, 0-1]}
    reason: Each new object must be a note or a call, and be attached to contacts only.
  - name: engagements
    tools: {suffix: [create_engagement]}
    require:
      all:
        - {arg: type, as: lower, in: [note, call]}
        - {arg: associations.contactIds, present: true}
        - {arg: [associations.companyIds, associations.dealIds, associations.ticketIds], present: false}
    reason: An engagement must be a note or a call, and be attached to contacts only.

docs:
  compliance:
    SOC 2: {PI1.5: An agent cannot alter or remove CRM records.}
  limitations: [The tools must have the gateway prefix `hubspot`.]

examples:
  - {name: a note on a contact, tool: hubspot-create-engagement, args: {type: NOTE, associations: {contactIds: [1]}}, expect: allow}
  - name: a note on a deal
    tool: hubspot-manage-crm-objects
    args: {createRequest: {objects: [{objectType: notes, associations: [{targetObjectType: DEAL}]}]}}
    expect: {deny: notes-on-contacts}
  - {name: any other write, tool: hubspot-batch-update-objects, expect: {deny: writes}}
