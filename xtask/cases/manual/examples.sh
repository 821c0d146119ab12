# Runs the manual's blocks of code, which lie in $BLOCKS as PAGE.NUMBER, with the files that they assume.

text() { cat "$BLOCKS/$1"; }
# The sandbox's variables stand in for the exports, and every question is answered with yes.
run() {
    text "$1" | sed -E '/^export PROXMOX/d; s/\[?DIR\]?/lab/' >"$BLOCKS/now"
    yes yes | sh -ex "$BLOCKS/now"
}
not_run() { :; }
fresh() { cd "$(mktemp -d)"; }
play() { echo '- hosts: localhost'; echo '  tasks:'; sed 's/^/    /'; }

not_run README.1 'the second is a step of CI, and the first is examples-lab.1'
not_run README.zh.1 'the same'
not_run getting-started.2 'needs a node'
not_run examples-k3s.1 'downloads k3s; see kubernetes/example'
not_run examples-lab.3 'needs the real provider and collection'
not_run playbooks.2 'installs from the internet'
not_run proxmox-terraform.1 'is a part of conformance'
not_run testing.1 'is Rust'
not_run testing.2 'rewrites the recordings'

fresh
run up.1
rm -r lab
run getting-started.1
run getting-started.3

fresh
cp -r "$EXAMPLES" examples
run examples-lab.1
run examples-lab.2

fresh
stead new lab && cd lab
stead up --auto-approve
run sandbox.1
stead down --auto-approve

fresh
printf '[web]\nweb1 ansible_connection=local\n' >hosts
echo '[{hosts: web, tasks: [{ping: }]}]' >site.yml
run inventories.1
run playbooks.1
printf '#!/bin/sh\necho up\n' >"$BLOCKS/../bin/uptime" && chmod +x "$BLOCKS/../bin/uptime"
run tools.1
echo 'collections: [community.proxmox]' >requirements.yml
run tools.2
echo secret >~/.prod-password
run vault.1

fresh
text proxmox-ansible.1 | play >site.yml
stead playbook site.yml
text proxmox-inventory.1 | sed "s|^url: .*|url: $PROXMOX_URL|; s/^user: .*/user: $PROXMOX_USER/; s/^token_id: .*/token_id: $PROXMOX_TOKEN_ID/" >a.proxmox.yml
echo 'validate_certs: false' >>a.proxmox.yml
PVE_SECRET=$PROXMOX_TOKEN_SECRET stead inventory -i a.proxmox.yml --graph | grep -q -- --web
echo '[{hosts: localhost, tasks: [{proxmox_kvm: {node: pve1, name: second, clone: debian-template}}]}]' >site.yml
stead playbook site.yml
run doctor.1
(cd lab && echo 'backup_before_destroy = "local"' >stead.toml && stead destroy -auto-approve && run safety.3)
not_run safety.2 'is output'

# These need servers of their own, which the checks of their pages have.
text kubernetes.1 >site.yml && stead playbook --syntax-check --no-fallback site.yml
text helm.1 | play >site.yml && stead playbook --syntax-check --no-fallback site.yml

fresh
cat >main.tf <<'END'
resource "terraform_data" "a" { input = "192.0.2.1" }
output "address" { value = terraform_data.a.output }
END
run terraform.1
run terraform-providers.1
text safety.1 | sed "s/9E:65:4D:…/$(yes 9E | head -32 | paste -sd:)/" >stead.toml
stead plan
{ echo 'resource "terraform_data" "b" {'; text terraform-provisioners.1 | sed 's/self\.ipv4_addresses/self.output/'; echo '}'; } >more.tf
mkdir -p ~/.ssh && touch ~/.ssh/id_ed25519
stead validate

run sandbox-api.1
