k3s_channel: stable
k3s_installer: https://get.k3s.io

metallb_version: v0.15.2
metallb_manifest: https://raw.githubusercontent.com/metallb/metallb/{{ metallb_version }}/config/manifests/metallb-native.yaml
# Change this: free addresses on the VMs' network, outside its DHCP range.
metallb_addresses: [192.0.2.240-192.0.2.250]
