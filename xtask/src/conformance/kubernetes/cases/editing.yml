# The modules that edit workloads, services, nodes and kubeconfigs.
- k8s: {src: files/workloads.yml, wait: true, wait_sleep: 1}
- k8s: {src: files/pods.yml}
- kubernetes.core.k8s_json_patch: &patch
    kind: Deployment
    namespace: shop
    name: web
    hidden_fields: [status]
    patch: [{op: replace, path: /spec/template/spec/containers/0/image, value: "web:2"}]
  check_mode: true
  register: patch_in_check_mode
- kubernetes.core.k8s_json_patch: {<<: *patch, wait: true, wait_sleep: 1}
  register: patch
- kubernetes.core.k8s_json_patch: *patch
  register: patch_repeats
- kubernetes.core.k8s_json_patch: {<<: *patch, patch: [{op: remove, path: /spec/none}]}
  register: patch_fails
- kubernetes.core.k8s_json_patch: {<<: *patch, kind: DaemonSet, wait: true, wait_sleep: 1}
- kubernetes.core.k8s_rollback: {api_version: apps/v1, kind: Deployment, namespace: shop, name: web}
  register: rollback
- kubernetes.core.k8s_rollback: {api_version: apps/v1, kind: DaemonSet, namespace: shop, name: web}
  register: rollback_daemon_set
- kubernetes.core.k8s_rollback: {api_version: apps/v1, kind: Deployment, namespace: shop, name: worker}
  register: rollback_without_history
- kubernetes.core.k8s_scale: &scale {api_version: apps/v1, kind: Deployment, namespace: shop, name: worker, replicas: 2, wait: false}
  check_mode: true
  register: scale_in_check_mode
- kubernetes.core.k8s_scale: {<<: *scale, current_replicas: 1}
  register: scale_unexpected
- kubernetes.core.k8s_scale: *scale
  register: scale
- kubernetes.core.k8s_scale: {api_version: apps/v1, kind: Deployment, namespace: shop, label_selectors: [tier], replicas: 0, wait_sleep: 1}
  register: scale_several
- kubernetes.core.k8s_scale: {api_version: batch/v1, kind: Job, namespace: shop, name: job, replicas: 3}
  register: scale_job
- kubernetes.core.k8s_scale: {kind: Namespace, name: shop, replicas: 1}
  register: scale_impossible
- kubernetes.core.k8s_service: &service
    namespace: shop
    name: web
    ports: [{port: 80}]
    selector: {app: web}
    definition: {metadata: {labels: {a: b}}, spec: {clusterIP: None}}
  register: service
- kubernetes.core.k8s_service: *service
  register: service_repeats
- kubernetes.core.k8s_service: {namespace: shop, name: web, state: absent}
  register: service_absent
- kubernetes.core.k8s_taint: &taint {name: shop, taints: [{key: a, value: b, effect: NoSchedule}]}
  register: taint
- kubernetes.core.k8s_taint: *taint
  register: taint_repeats
- kubernetes.core.k8s_taint: {name: shop, taints: [{key: a, value: c, effect: NoSchedule}]}
  register: taint_changes
- kubernetes.core.k8s_taint: {name: shop, replace: true, taints: [{key: d, effect: PreferNoSchedule}]}
  register: taint_replaces
- kubernetes.core.k8s_taint: {name: shop, state: absent, taints: [key: d]}
  register: taint_absent
- kubernetes.core.k8s_cluster_info:
  register: _cluster
- debug: {msg: ["{{ _cluster.apis['v1'].Pod }}", "{{ _cluster.apis['apps/v1'] }}", "{{ _cluster.apis['autoscaling/v1'] }}", "{{ _cluster.connection }}", "{{ _cluster.version.server }}"]}
  register: cluster_info
- kubernetes.core.kubeconfig: &kubeconfig
    path: config
    clusters: [{name: a, cluster: {server: "https://a"}}, {name: b, cluster: {server: "https://b"}}]
    contexts: [{name: a, context: {cluster: a, user: a}}]
    current_context: a
  register: kubeconfig
- kubernetes.core.kubeconfig: *kubeconfig
  register: kubeconfig_repeats
- kubernetes.core.kubeconfig:
    path: config
    dest: copy
    clusters: [{name: a, cluster: {tls-server-name: x}}, {name: b, behavior: remove}]
    contexts: [{name: a, behavior: replace, context: {cluster: a}}, {name: a, behavior: keep}]
  register: kubeconfig_edits
- debug: {msg: "{{ lookup('file', 'copy') | from_yaml }}"}
  register: kubeconfig_written
