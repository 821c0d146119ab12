# The cluster has no kubelet, so its Deployment has no replicas.
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
# A document with only a comment.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.shop.example.com}
spec:
  group: shop.example.com
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: shop.example.com/v1
kind: Pool
metadata: {name: lan, namespace: shop}
spec: {addresses: [192.0.2.0/28]}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: shop}
stringData: {password: planted-secret}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: web:1
          resources: {limits: {cpu: 0.5}}
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  clusterIP: None
  ports: [{name: http, port: 80}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: orders, namespace: shop}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 3Gi}}
