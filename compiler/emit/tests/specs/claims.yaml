version: 1
app: shop
name: claims
direction: ingress
rules:
  - {name: own-tenant, require: {arg: tenant, equals: {claim: tenant}}}
  - {name: no-self-approval, forbid: {arg: approver, equals: {arg: requester}}, reason: "{value} asked for this."}
  - {name: own-lines, require: {each: {arg: lines}, field: price, max: {claim: limit}}}
  - {name: pin-owner, set: {arg: owner, from: {claim: email}}}
  - {name: own-rows, wrap: {arg: where, with: "tenant = '{claim.tenant}' AND ({value})", quoting: sql}}
