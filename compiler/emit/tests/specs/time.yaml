version: 1
app: shop
name: time
direction: ingress
rules:
  - {name: exports, unless: {groups: [migration], before: 2027-03-01}, forbid: {arg: format, equals: csv}}
  - {name: office, require: {days: [mon, tue], hours: "09:00-17:00", zone: Europe/Berlin}}
  - {name: recent, require: {arg: from, as: time, within: 7d}}
  - {name: window, clamp: {arg: since, as: time, earliest: now-30d, default: now-1d}}
