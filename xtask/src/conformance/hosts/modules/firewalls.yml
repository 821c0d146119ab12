#< update-alternatives --quiet --set iptables /usr/sbin/iptables-legacy
#> iptables -S; iptables -t nat -S; cat /etc/ufw/user.rules /etc/default/ufw /etc/ufw/ufw.conf
# twin ufw: ignore msg commands
- iptables: {chain: INPUT, protocol: tcp, destination_port: 80, source: 10.0.0.0/8, jump: ACCEPT}
- iptables: {chain: INPUT, action: insert, in_interface: "!lo", protocol: udp, source_port: "1:9", jump: DROP}
- iptables: {chain: OWN, chain_management: true}
- iptables: {chain: OWN, destination: 192.0.2.1, jump: RETURN}
- iptables: {chain: OWN, destination: 192.0.2.1, jump: RETURN, state: absent}
- iptables: {chain: NONE, jump: ACCEPT}
- iptables: {chain: OWN, flush: true} # twin: once
- community.general.ufw: {rule: allow, port: 22, proto: tcp, comment: a b}
- community.general.ufw: {rule: deny, from_ip: 10.0.0.0/8, to_port: "80:90", proto: udp, direction: in, interface: eth0, log: true}
- community.general.ufw: {rule: limit, port: 2222, insert: 1}
- community.general.ufw: {rule: limit, port: 2222, delete: true}
- community.general.ufw: {rule: allow, route: true, interface_in: a, interface_out: b}
- community.general.ufw: {default: reject, direction: outgoing} # twin: ignore changed
- community.general.ufw: {state: disabled}
- community.general.ufw: {rule: allow, port: nonsense}
- iptables: {chain: FORWARD, policy: DROP}
