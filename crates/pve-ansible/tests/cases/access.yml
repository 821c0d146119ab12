- sandbox: {nodes: 1}
- proxmox_group: {name: ops, comment: Opérateurs & friends}
- proxmox_role: {name: Deployer, privileges: [VM.Clone, VM.Audit]}
- proxmox_role: {roleid: Deployer, privs: [VM.Audit, VM.PowerMgmt]}
- proxmox_user:
    userid: ann@pve
    password: correct horse
    email: ann@example.test
    firstname: Ann
    groups: [ops]
    tokens: [{name: ci, comment: builds}, {tokenid: old, privsep: false}]
  ignore: [secrets]
- proxmox_user: {name: ann@pve, lastname: Lee, expire: 4000000000, tokens: [{name: ci, comment: deploys}]}
- proxmox_access_acl: {path: /vms, roleid: Deployer, type: group, ugid: ops}
- proxmox_access_acl: {path: /storage, roleid: Deployer, type: token, ugid: ann@pve!ci, propagate: false}
- proxmox_user_info: {userid: ann@pve}
- proxmox_user_info: {domain: pve}
- proxmox_group_info: {name: ops}
- survey: [/access/roles/Deployer, /access/groups]
- proxmox_access_acl: {path: /vms, state: absent}
- proxmox_domain:
    realm: corp
    state: present
    type: ldap
    comment: Staff
    ldap_base_dn: dc=example,dc=test
    ldap_user_attr: uid
    ldap_primary_server: ldap.example.test
    ldap_bind_dn: cn=reader,dc=example,dc=test
    ldap_password: hunter22
    ldap_mode: ldaps
    ldap_validate_certs: true
    ldap_sync_defaults_options: {enable_new: true, scope: both}
- proxmox_domain: {realm: win, state: present, type: ad, ad_domain: example.test, ad_primary_server: dc.example.test, ad_port: 636}
- proxmox_domain: {realm: sso, state: present, type: openid, openid_issuer_url: "https://sso.example.test", openid_client_id: pve, openid_client_key: hush-hush, openid_username_claim: email}
- proxmox_domain: {realm: sso, state: present, type: openid, openid_issuer_url: "https://sso.example.test", openid_client_id: lab, openid_autocreate: true}
- proxmox_domain_sync: {realm: corp, scope: users, enable_new: false}
  once: true
- proxmox_domain_info: {realm: corp}
- survey: [/access/domains/win, /access/domains/sso]
- proxmox_domain: {realm: sso, state: absent}
- proxmox_pool: {name: dev, comment: Development}
- proxmox_pool_member: {poolid: dev, members: [{vm: debian-template}, {storage: local}]}
- proxmox_pool: {poolid: dev, state: absent}
  fails: still has members
- proxmox_pool_member: {poolid: dev, members: [{storage: local-lvm}], exclusive: true}
- proxmox_pool_member: {poolid: dev, members: [{storage: local-lvm}], state: absent}
- proxmox_pool_member: {poolid: dev, member: 9000}
  alone: 2.0 dropped `member`
- proxmox_pool_member: {poolid: dev, member: debian-template, type: vm, state: absent}
  alone: 2.0 dropped `member`
- proxmox_pool_member: {poolid: dev, members: [{vm: 4711}]}
  fails: guest 4711 does not exist
  alone: it adds a guest that does not exist
- proxmox_pool: {poolid: dev, state: absent}
- proxmox_group: {name: ops, comment: Operators}
  alone: it ignores a new comment
- proxmox_user: {name: ann@pve, expire: 4000000000}
  changed: false
  alone: it deletes the tokens
- proxmox_user: {name: ann@pve, state: absent}
- proxmox_role: {name: Deployer, state: absent}
- proxmox_group: {name: ops, state: absent}
- survey: [/access/users, /access/groups, /access/acl, /access/domains, /pools]
