# Creating, patching, reading and deleting.
- kubernetes.core.k8s: {src: app.yml, wait: true, wait_sleep: 1}
  register: several_objects
- k8s:
    namespace: shop
    definition: &settings
      kind: ConfigMap
      metadata: {name: settings}
      data: {keep: a, drop: b}
  check_mode: true
  register: create_in_check_mode
- kubernetes.core.k8s: {namespace: shop, definition: *settings}
  register: create
- k8s: {namespace: shop, definition: *settings}
  register: repeat
- k8s: &edit
    kind: cm
    namespace: shop
    name: settings
    definition: {data: {drop: null, add: c}}
  check_mode: true
  register: edit_in_check_mode
- k8s: *edit
  register: edit_by_short_name
- k8s:
    state: patched
    definition: |
      apiVersion: v1
      kind: Service
      metadata: {name: web, namespace: shop}
      spec: {ports: [{name: https, port: 443}]}
  register: built_in_lists_merge
- k8s:
    api_version: shop.example.com/v1
    kind: Pool
    namespace: shop
    name: lan
    definition: {spec: {addresses: [192.0.2.16/28]}}
  register: custom_lists_are_replaced
- k8s:
    kind: Deployment
    namespace: shop
    name: web
    definition:
      spec: {template: {spec: {containers: [{name: web, resources: {limits: {cpu: 0.5}}}]}}}
    wait: true
    wait_condition: {type: Available}
  register: respelt_value_without_api_version
- k8s: {kind: Secret, namespace: shop, name: login, definition: {stringData: {password: planted-secret}}}
  register: same_string_data
- kubernetes.core.k8s: {namespace: shop, template: settings.yml.j2}
  register: template
- k8s: {state: patched, kind: ConfigMap, namespace: shop, name: missing}
  register: patch_nothing
- k8s: {kind: ConfigMap, namespace: shop, name: Not_Valid}
  register: invalid
- k8s: {kind: ConfigMap, name: nowhere}
  register: no_namespace
- k8s: {kind: ConfigMap, namespace: no-shop, name: nowhere}
  register: missing_namespace
- k8s_info: {kind: ConfigMap, namespace: shop, label_selectors: [from = template]}
  register: info_by_label
- kubernetes.core.k8s_info: {kind: Secret, namespace: shop, name: login, wait: true}
  register: info_by_name
- k8s_info: {kind: Secret, namespace: shop, name: missing}
  register: info_on_nothing
- k8s_info: {api_version: none.example.com/v1, kind: Thing}
  register: info_on_unknown_kind
- k8s: {state: absent, kind: ConfigMap, namespace: shop, name: settings, wait: true}
  register: delete
- k8s: {state: absent, kind: ConfigMap, namespace: shop, name: settings}
  register: delete_nothing
