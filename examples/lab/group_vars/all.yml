ansible_user: lab
service_accounts: [site, archive]
