# Each object here needs one before it, which a dry run cannot see.
kind: Namespace
metadata: {name: fresh}
---
kind: Pod
metadata: {name: needs-the-default-account, namespace: fresh}
spec:
  containers: [{name: app, image: app}]
---
kind: ServiceAccount
metadata: {name: default, namespace: fresh, labels: {made-by: controller}}
---
kind: ConfigMap
metadata: {name: twice, namespace: fresh}
data: {first: a}
---
kind: ConfigMap
metadata: {name: twice, namespace: fresh}
data: {second: b}
