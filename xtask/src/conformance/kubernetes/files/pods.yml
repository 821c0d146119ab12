# These never get ready. With no grace period, a pod goes without its kubelet's word.
apiVersion: batch/v1
kind: Job
metadata: {name: job, namespace: shop}
spec:
  suspend: true
  manualSelector: true
  selector: {matchLabels: {a: job}}
  template:
    metadata: {labels: {a: job}}
    spec: {restartPolicy: Never, containers: [{name: a, image: a}]}
---
apiVersion: v1
kind: Pod
metadata: {name: shop, namespace: shop, labels: {role: pair}}
spec:
  nodeName: shop
  terminationGracePeriodSeconds: 0
  containers: [{name: a, image: a}, {name: b, image: b}]
  volumes: [{name: scratch, emptyDir: {medium: Memory}}]
---
apiVersion: v1
kind: Pod
metadata: {name: guarded, namespace: shop, labels: {role: guarded}}
spec: {nodeName: shop, terminationGracePeriodSeconds: 0, containers: [{name: a, image: a}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: guarded, namespace: shop}
spec: {minAvailable: 1, selector: {matchLabels: {role: guarded}}}
