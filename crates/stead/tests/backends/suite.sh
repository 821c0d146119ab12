#!/bin/sh
# One suite for every kind of store. Two tools share a state from folders of their own: stead, and
# as its peer OpenTofu in conformance or a second stead in `cargo test`.
#
#   STEAD, PEER   the two programs
#   BLOCK         the backend block, which lacks an argument
#   REST          that argument, for -backend-config
#   CONFIG        all arguments as an object, for terraform_remote_state
#   TRAITS        `workspaces` if the store has them; `sticky` if its locks outlive their process
set -eu
export TF_INPUT=0 TF_CLI_ARGS=-no-color
kind=$(echo "$BLOCK" | head -n 1 | cut -d'"' -f2)

fail() { printf '%s\n' "$*" >&2; cat out >&2; exit 1; }
has() { case " $TRAITS " in *" $1 "*) ;; *) return 1 ;; esac; }
says() { grep -qF -- "$1" out || fail "no \`$1\` after: $last"; }
# run CODE TOOL FOLDER ARGUMENT...
run() {
    last="$*" wanted=$1 tool=$2 folder=$3 code=0
    shift 3
    "$tool" -chdir="$folder" "$@" >out 2>&1 </dev/null || code=$?
    [ "$code" = "$wanted" ] || fail "exit code $code from: $last"
}
declare_things() {
    for folder in ours theirs; do
        cat >$folder/main.tf <<END
resource "terraform_data" "thing" {
  count = $1
  input = "é \${terraform.workspace}"
}
resource "terraform_data" "gate" {
  triggers_replace = terraform_data.thing[*].id
  provisioner "local-exec" {
    command = "[ ! -e ../hold ] || { : >../held; while [ -e ../hold ]; do sleep 0.05; done; }"
  }
}
output "count" { value = length(terraform_data.thing) }
END
    done
}
# Starts an apply that has made its things, and waits with the lock for `release`.
hold() {
    : >hold
    "$1" -chdir="$2" apply -auto-approve >holder.out 2>&1 </dev/null &
    holder=$!
    until [ -e held ]; do
        kill -0 $holder || { mv holder.out out; fail "the apply of $1 ended early"; }
        sleep 0.05
    done
}
release() { rm -f hold held; }
trap release EXIT

mkdir ours theirs reader
declare_things 1
printf 'terraform {\n%s\n}\n' "$BLOCK" | tee theirs/backend.tf >ours/backend.tf

echo "each tool works in a folder that the other has set up"
run 0 "$STEAD" ours init -backend-config="$REST"
run 0 "$PEER" theirs init -backend-config="$REST"
run 0 "$STEAD" theirs apply -auto-approve
run 0 "$PEER" ours plan -detailed-exitcode

echo "each is locked out by the other, and then goes on from its state"
declare_things 2
hold "$PEER" theirs
run 1 "$STEAD" ours plan; says "locked by another run"
release; wait $holder
run 0 "$STEAD" ours plan -detailed-exitcode
declare_things 3
hold "$STEAD" ours
run 1 "$PEER" theirs plan; says "lock"
run 1 "$STEAD" ours plan; says "locked by another run"

echo "after a kill, the next run takes its own lock back and has lost nothing"
kill -9 $holder; wait $holder || release
if has sticky; then
    cp -R ours copy
    run 1 "$STEAD" copy plan; says "force-unlock"
fi
run 0 "$STEAD" ours apply -auto-approve -lock-timeout=1m; says "1 added, 0 changed, 1 destroyed"
says "gate is tainted"
run 0 "$PEER" theirs plan -detailed-exitcode

if has sticky; then
    echo "the lock of another's dead run takes force-unlock"
    declare_things 4
    hold "$PEER" theirs
    kill -9 $holder; wait $holder || release
    run 1 "$STEAD" ours plan
    id=$(sed -n 's/.*stead force-unlock \([^`]*\).*/\1/p' out)
    run 1 "$STEAD" ours force-unlock "$id"
    run 1 "$STEAD" ours force-unlock -force another-id
    run 0 "$STEAD" ours force-unlock -force "$id"
    declare_things 3
    run 0 "$STEAD" ours apply -auto-approve
fi

echo "another module reads the outputs"
cat >reader/main.tf <<END
data "terraform_remote_state" "other" {
  backend  = "$kind"
  config   = $CONFIG
  defaults = { count = 0, spare = "s" }
}
output "all" { value = jsonencode(data.terraform_remote_state.other.outputs) }
END
run 0 "$STEAD" reader apply -auto-approve; says '{\"count\":3,\"spare\":\"s\"}'
run 0 "$PEER" reader plan -detailed-exitcode

if has workspaces; then
    echo "workspaces are shared"
    run 0 "$STEAD" ours workspace new blue
    run 0 "$STEAD" ours apply -auto-approve; says "4 added"
    run 0 "$PEER" theirs workspace select blue
    run 0 "$PEER" theirs plan -detailed-exitcode
    run 0 "$PEER" theirs workspace new green
    run 0 "$STEAD" ours workspace select default
    run 1 "$STEAD" ours workspace delete blue; says "still holds resources"
    run 0 "$STEAD" ours workspace delete green
    run 0 "$STEAD" ours workspace list
    [ "$(echo $(tr -d '*' <out))" = "default blue" ] || fail "other workspaces than expected"
else
    run 1 "$STEAD" ours workspace new blue; says "has no workspaces"
fi

echo "a change of backend is refused, until the states have been copied"
mv ours/backend.tf backend.tf
run 1 "$STEAD" ours plan; says "-migrate-state"
run 1 "$STEAD" ours init; says "-migrate-state"
run 1 "$STEAD" ours init -migrate-state; says "-force-copy"
run 0 "$STEAD" ours init -force-copy
run 0 "$PEER" ours plan -detailed-exitcode
if has workspaces; then grep -q "é blue" ours/terraform.tfstate.d/blue/terraform.tfstate; fi
declare_things 5
run 0 "$STEAD" ours apply -auto-approve
mv backend.tf ours/backend.tf
run 0 "$STEAD" ours init -force-copy -backend-config="$REST"
[ ! -e ours/terraform.tfstate ] && [ -s ours/terraform.tfstate.backup ] || fail "the file was left"
run 0 "$PEER" ours plan -detailed-exitcode
echo "all passed"
