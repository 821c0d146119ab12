# Logs, commands and files through the stand-in kubelet, then draining; after editing.yml.
- command: kubectl patch pod -n shop shop --subresource=status --patch-file files/running.yml
- command: kubectl patch pod -n shop guarded --subresource=status --patch-file files/ready.yml
- kubernetes.core.k8s_log: {namespace: shop, name: shop, container: b, tail_lines: 5, since_seconds: "60", previous: true}
  register: log
- kubernetes.core.k8s_log: {namespace: shop, label_selectors: [role=pair], all_containers: true}
  register: log_of_all_containers
- kubernetes.core.k8s_log: {namespace: shop, kind: Service, name: pair, container: a}
  register: log_by_service
- kubernetes.core.k8s_log: {namespace: shop, name: none}
  register: log_of_nothing
- kubernetes.core.k8s_exec: {namespace: shop, pod: shop, command: "sh -c 'echo $CONTAINER \"$1\" é; echo oh >&2' - 'a&b #c'"}
  register: exec
- kubernetes.core.k8s_exec: {namespace: shop, pod: shop, container: b, command: "sh -c 'exit 3'"}
  register: exec_fails
- kubernetes.core.k8s_cp: {namespace: shop, pod: shop, remote_path: x, content: x}
  register: cp_needs_a_container
- kubernetes.core.k8s_cp: {namespace: shop, pod: shop, container: a, remote_path: in/größe 1, content: "é\n"}
  register: _content
- kubernetes.core.k8s_cp: {namespace: shop, pod: shop, container: a, remote_path: in, local_path: files/chart, no_preserve: true}
  register: _folder
- kubernetes.core.k8s_cp: {namespace: shop, pod: shop, container: a, remote_path: in/chart/values.yaml, local_path: one, state: from_pod}
  register: _back
- kubernetes.core.k8s_cp: {namespace: shop, pod: shop, container: a, remote_path: none, local_path: x, state: from_pod}
  register: cp_of_nothing
- shell: find one ../pods/shop -type f -printf '%p %m %s\n' | sort
  register: _files
- debug: {msg: ["{{ _files.stdout_lines }}", "{{ [_content, _folder, _back] | map(attribute='changed') }}"]}
  register: copies
- kubernetes.core.k8s_drain: {name: shop}
  register: drain_is_refused
- kubernetes.core.k8s_drain: {name: shop, state: uncordon}
  register: drain_left_it_schedulable
- kubernetes.core.k8s_drain: {name: shop, state: cordon}
  register: cordon
- kubernetes.core.k8s_drain: {name: shop, pod_selectors: [role=guarded], delete_options: {force: true}}
  register: drain_meets_a_budget
- kubernetes.core.k8s_drain:
    name: shop
    pod_selectors: [role!=guarded]
    delete_options: {force: true, delete_emptydir_data: true, wait_timeout: 60, wait_sleep: 0}
  register: drain
- kubernetes.core.k8s_drain: {name: shop, delete_options: {force: true, disable_eviction: true}}
  register: drain_past_the_budget
- kubernetes.core.k8s_drain: {name: shop}
  register: drain_repeats
- kubernetes.core.k8s_drain: {name: shop, state: uncordon}
  register: uncordon
