# An add-on of the same build as MetalLB: two kinds, the workload that guards them, and its webhook.
apiVersion: v1
kind: Namespace
metadata: {name: balancer}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ipaddresspools.balancer.example.com}
spec:
  group: balancer.example.com
  scope: Namespaced
  names: {kind: IPAddressPool, plural: ipaddresspools}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: l2advertisements.balancer.example.com}
spec:
  group: balancer.example.com
  scope: Namespaced
  names: {kind: L2Advertisement, plural: l2advertisements}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: v1
kind: Service
metadata: {name: webhook, namespace: balancer}
spec: {ports: [port: 443], selector: {app: controller}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: balancer}
spec:
  selector: {matchLabels: {app: controller}}
  template:
    metadata: {labels: {app: controller}}
    spec: {containers: [{name: controller, image: controller}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: balancer}
webhooks:
  - name: pools.balancer.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: webhook, namespace: balancer}}
    rules:
      - {apiGroups: [balancer.example.com], apiVersions: [v1], resources: [ipaddresspools], operations: [CREATE]}
