# Under `stead sandbox run --image`: only a guest that `up` has just made may have a new host key.
ssh-keygen -q -t ed25519 -N '' -f key
export ANSIBLE_PRIVATE_KEY_FILE=$PWD/key
export ANSIBLE_SSH_COMMON_ARGS="-o UserKnownHostsFile=$PWD/known -o KexAlgorithms=curve25519-sha256"
stead new lab
printf '%s\n' 'ssh_public_key_files = ["../key.pub"]' 'guests = { db1 = { role = "db" } }' >lab/terraform.tfvars
forge() { address=$(head -1 addresses); echo "$address $(cat key.pub)" >known; }

# A run that ends before its first login is resumed.
mv lab/site.yml site.yml
echo '[{hosts: localhost, gather_facts: false, tasks: [{fail: {}}]}]' >lab/site.yml
if stead up lab --auto-approve; then exit 1; fi
mv site.yml lab/site.yml
stead up lab --auto-approve
stead -chdir=lab output -json addresses | grep -o '[0-9][0-9.]*[0-9]' | grep '\.' >addresses

forge
if stead up lab --auto-approve >changed 2>&1; then exit 1; fi
grep 'host key has changed' changed

stead -chdir=lab taint 'proxmox_virtual_environment_vm.guest["db1"]'
stead up lab --auto-approve >rebuilt 2>&1 || { cat rebuilt; exit 1; }
grep 'old host key' rebuilt
stead up lab --check
