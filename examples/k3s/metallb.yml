- name: Give services addresses on the local network
  hosts: k3s_server
  become: true
  gather_facts: false
  module_defaults:
    group/kubernetes.core.k8s:
      kubeconfig: /etc/rancher/k3s/k3s.yaml

  tasks:
    - name: MetalLB
      kubernetes.core.k8s:
        src: "{{ metallb_manifest }}"
        wait: true
        wait_timeout: 600

    - name: Its address pool, announced with ARP
      kubernetes.core.k8s:
        api_version: metallb.io/v1beta1
        namespace: metallb-system
        name: lan
        definition:
          - kind: IPAddressPool
            spec:
              addresses: "{{ metallb_addresses }}"
          - kind: L2Advertisement
            spec:
              ipAddressPools: [lan]
