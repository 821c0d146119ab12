---
- name: 配置网站
  hosts: 网站
  gather_facts: false
  roles: [角色]
  tasks:
    - name: 应用清单
      kubernetes.core.k8s:
        src: 清单.yml
        kubeconfig: 集群.yml
      register: applied
      run_once: true
    - debug:
        msg: "{{ applied.result.results | map(attribute='result.data') }}"
      run_once: true
