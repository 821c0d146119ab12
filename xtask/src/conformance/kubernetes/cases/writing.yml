# The other arguments of k8s and k8s_info, after basics.yml.
- k8s: &first
    namespace: shop
    apply: true
    definition:
      kind: Service
      metadata: {name: applied, labels: {drop: a, keep: b}}
      spec: {clusterIP: None, ports: [{name: a, port: 1}, {name: b, port: 2}]}
  register: apply_creates
- k8s: *first
  register: apply_repeats
- k8s: {kind: Service, namespace: shop, name: applied, definition: {spec: {ports: [{name: others, port: 3}]}}}
- k8s:
    namespace: shop
    apply: true
    definition:
      kind: Service
      metadata: {name: applied, labels: {keep: b}, annotations: {note: größe}}
      spec: {clusterIP: None, ports: [{name: b, port: 2}]}
  register: apply_removes_only_its_own
- k8s: &owned
    namespace: shop
    apply: true
    server_side_apply: {field_manager: one}
    definition: {kind: ConfigMap, metadata: {name: owned}, data: {a: "1"}}
  register: server_side_creates
- k8s: *owned
  register: server_side_repeats
- k8s: {<<: *owned, server_side_apply: {field_manager: two}}
  register: server_side_shares_a_field
- k8s: &contested
    <<: *owned
    definition: {kind: ConfigMap, metadata: {name: owned}, data: {a: "2"}}
  register: server_side_conflicts
- k8s: {<<: *contested, server_side_apply: {field_manager: one, force_conflicts: true}}
  register: server_side_forces
- k8s: {kind: ConfigMap, namespace: shop, name: owned, force: true, definition: {data: {b: "1"}}}
  register: force_replaces
- k8s: {kind: Service, namespace: shop, name: applied, merge_type: merge, definition: {spec: {ports: [{port: 9}]}}}
  register: merge_replaces_lists
- k8s:
    namespace: shop
    append_hash: true
    hidden_fields: [metadata.managedFields, "data[a.b]"]
    definition:
      - &hashed {kind: ConfigMap, metadata: {name: hashed, labels: {batch: x}}, data: {z: é, a.b: "<"}}
      - {kind: Secret, metadata: {name: hashed}, type: Opaque, data: {a: YQ==}}
  register: append_hash
- k8s: {kind: ConfigMap, namespace: shop, generate_name: made-, hidden_fields: [metadata.name]}
  register: generate_name
- k8s:
    namespace: shop
    kind: ConfigMap
    label_selectors: ["batch in (x, y)"]
    definition:
      - metadata: {name: chosen, labels: {batch: "y"}}
      - metadata: {name: other, labels: {batch: z}}
      - metadata: {name: bare}
  register: selectors_filter
- k8s:
    namespace: shop
    kind: ConfigMap
    continue_on_error: true
    definition: [metadata: {name: Not_Valid}, metadata: {name: valid}]
  register: continue_on_error
- k8s: {src: "http://127.0.0.1:8080/settings.yml", namespace: shop}
  register: from_a_url
- k8s_info: {kind: ConfigMap, namespace: shop, metadata_only: true, label_selectors: [batch]}
  register: metadata_only
- k8s_info: {kind: Service, namespace: shop, field_selectors: [metadata.name=web], hidden_fields: ["spec.ports[0]", status]}
  register: info_hides_fields
- k8s_info: {kind: Secret, namespace: shop, impersonate_user: nobody}
  register: impersonation_is_refused
- k8s_info: {kind: Secret, namespace: shop, name: login, impersonate_user: nobody, impersonate_groups: [a, "system:masters"]}
  register: impersonation_with_groups
- debug:
    msg:
      - "{{ query('kubernetes.core.k8s', kind='ConfigMap', namespace='shop', label_selector='batch') | map(attribute='metadata.name') }}"
      - "{{ lookup('k8s', kind='Secret', namespace='shop', resource_name='login').data }}"
      - "{{ query('kubernetes.core.k8s', kind='Secret', namespace='shop', resource_name='none') }}"
      - "{{ lookup('kubernetes.core.k8s', src='files/app.yml').metadata.name }}"
      - "{{ lookup('kubernetes.core.k8s', cluster_info='version') }}"
      - "{{ lookup('kubernetes.core.k8s', cluster_info='api_groups') | reject('search', 'example') | sort }}"
      - "{{ lookup('kubernetes.core.kustomize', dir='files/overlay', opt_dirs=kubectl_folder, environment='A=b') }}"
      - "{{ hashed | kubernetes.core.k8s_config_resource_name }}"
  vars: {hashed: *hashed}
  register: lookups
- k8s: {state: absent, kind: ConfigMap, namespace: shop, name: valid, delete_options: {preconditions: {uid: other}}}
  register: delete_precondition
- k8s: {state: absent, kind: ConfigMap, namespace: shop, label_selectors: [batch], delete_options: {propagationPolicy: Background}}
  register: delete_by_label
- k8s: {state: absent, kind: Secret, namespace: shop, delete_all: true}
  register: delete_all
