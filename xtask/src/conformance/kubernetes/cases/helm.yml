# With the real helm. The repository in www holds files/chart.
- kubernetes.core.helm_repository: &repository {name: lab, url: "http://127.0.0.1:8080/private/", username: me, password: planted-secret}
  register: repository
- kubernetes.core.helm_repository: *repository
  register: repository_repeats
- kubernetes.core.helm_repository: {name: lab, url: "http://127.0.0.1:8080"}
  register: repository_conflicts
- kubernetes.core.helm: &release
    name: web
    namespace: shop
    create_namespace: true
    chart_ref: lab/chart
    chart_version: 1.0.0
    values: {greeting: größe, answer: "no"}
  check_mode: true
  register: install_in_check_mode
- kubernetes.core.helm: *release
  register: install
- kubernetes.core.helm: *release
  register: install_repeats
- kubernetes.core.helm:
    <<: *release
    values: {greeting: hello}
    set_values: [{value: answer=007, value_type: string}, value: more.count=2]
    atomic: true
    history_max: 3
    timeout: 1m
  register: upgrade
- kubernetes.core.helm_info: {name: web, namespace: shop, get_all_values: true}
  register: info
- kubernetes.core.helm_info: {name: we, namespace: shop}
  register: info_on_nothing
- kubernetes.core.helm: {name: web, namespace: shop, state: absent, purge: false}
  register: uninstall
- kubernetes.core.helm: {name: web, namespace: shop, state: absent}
  register: uninstall_repeats
- kubernetes.core.helm_template: {chart_ref: files/chart, name: x, release_namespace: shop, values: {greeting: hi}, show_only: [templates/settings.yaml]}
  register: _template
- debug: {msg: "{{ _template.changed }} {{ _template.stdout }}"}
  register: template
- kubernetes.core.helm_pull: &pull
    chart_ref: chart
    chart_version: 1.0.0
    url: http://127.0.0.1:8080/private
    username: me
    password: planted-secret
    untar_chart: true
    destination: pulled
  register: pull
- kubernetes.core.helm_pull: *pull
  register: pull_repeats
- kubernetes.core.helm_pull: {<<: *pull, force: true, chart_version: 9.0.0}
  register: pull_fails
- command: find pulled -maxdepth 2 -name '*.yaml' -size +0 -name 'C*'
  register: _pulled
- debug: {msg: "{{ _pulled.stdout_lines }}"}
  register: the_old_chart_is_kept
- kubernetes.core.helm_plugin: &plugin {plugin_path: files/plugin}
  register: plugin
- kubernetes.core.helm_plugin: *plugin
  register: plugin_repeats
- kubernetes.core.helm_plugin_info: {plugin_name: hello}
  register: plugin_info
- kubernetes.core.helm_plugin: {plugin_name: hello, state: absent}
  register: plugin_absent
- kubernetes.core.helm_registry_auth: {host: "127.0.0.1:8080", username: me, password: planted-secret, plain_http: true}
  register: login
- kubernetes.core.helm_registry_auth: {host: "127.0.0.1:8080", state: absent}
  register: logout
- kubernetes.core.helm_repository: {name: lab, state: absent}
  register: repository_absent
