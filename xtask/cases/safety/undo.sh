# Under `stead sandbox run`: a file in a guest outlives the guest's destruction.
stead new lab
stead up lab --auto-approve
stead sandbox exec -u root db1 sh -c 'echo precious >/srv/data'
stead down lab --auto-approve --backup-before-destroy local
if stead sandbox exec db1 true; then exit 1; fi
for guest in web1 web2 db1; do stead restore --dir lab $guest; done
test "$(stead sandbox exec -u root db1 cat /srv/data)" = precious
stead -chdir=lab apply -refresh-only -auto-approve
stead -chdir=lab plan -detailed-exitcode
stead up lab --check
