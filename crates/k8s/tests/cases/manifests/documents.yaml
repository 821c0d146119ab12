# A comment before the first document.
---
---
# Only a comment.
--- # A comment on the separator.
apiVersion: v1
kind: ConfigMap
metadata:
  name: first
  labels: &labels
    app: café
  annotations:
    <<: *labels
    note: "{{ not a template }}"
data:
  twice: earlier
  twice: later
  script: |
    echo one
    ---
    echo two
...
---
null
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: second}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: third}}
---
apiVersion: v1
kind: ConfigMapList
items:
  - metadata: {name: fourth}
---
apiVersion: example.com/v1
kind: AllowList
metadata: {name: not-a-list}
---
