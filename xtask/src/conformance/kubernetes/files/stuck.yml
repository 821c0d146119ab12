# With no kubelet the Deployment never gets ready.
apiVersion: apps/v1
kind: Deployment
metadata: {name: stuck}
spec:
  selector: {matchLabels: {app: stuck}}
  template:
    metadata: {labels: {app: stuck}}
    spec:
      containers: [{name: stuck, image: stuck}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: after-stuck}
