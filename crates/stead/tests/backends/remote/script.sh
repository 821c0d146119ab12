echo "script in $(pwd) as $(id -un)" >>out/log
