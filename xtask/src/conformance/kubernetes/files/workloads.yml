apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
# The stand-in kubelet answers for it.
apiVersion: v1
kind: Node
metadata: {name: shop, labels: {someLabel: a}}
status:
  addresses: [{type: InternalIP, address: 127.0.0.1}]
  daemonEndpoints: {kubeletEndpoint: {Port: 10250}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {tier: a}}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1"}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: shop, labels: {tier: b}}
spec:
  replicas: 0
  selector: {matchLabels: {job: worker}}
  template:
    metadata: {labels: {job: worker}}
    spec: {containers: [{name: worker, image: worker}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {daemon: web}}
  template:
    metadata: {labels: {daemon: web}}
    spec: {nodeSelector: {on-no: node}, containers: [{name: web, image: "web:1"}]}
---
apiVersion: v1
kind: Service
metadata: {name: pair, namespace: shop}
spec: {clusterIP: None, selector: {role: pair}}
