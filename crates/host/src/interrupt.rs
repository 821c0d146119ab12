//! Ends a running script from a second session. Closing the connection would leave it running.

use crate::Script;

/// Prints a process's id, start time and boot, which no other process on any host shares.
pub(crate) const IDENTIFY: &str = r#"_identify() {
if read -r _stat <"/proc/$1/stat"; then
read -r _boot </proc/sys/kernel/random/boot_id
set -- "$1" ${_stat##*) }; echo "$1 ${21} $_boot"
else echo "$1 $(ps -o lstart= -p "$1")"; fi
}
"#;

/// Kills all that descends from the shell with this identity, if that shell is still there.
pub(crate) fn kill_descendants(identity: &str) -> Script {
    Script::new(
        r#"shell=${identity%% *}
        [ "$(_identify "$shell" | sed 's/ *$//')" = "$identity" ] || exit 0
        if [ -r /proc/self/stat ]; then
            pairs=$(cat /proc/[0-9]*/stat | sed -n 's/^\([0-9]*\) .*) . \([0-9]*\) .*/\1:\2/p')
        else
            pairs=$(ps -A -o pid= -o ppid= | sed 's/^ *//; s/  */:/')
        fi
        doomed= parents=" $shell "
        while [ "$parents" != ' ' ]; do
            children=' '
            for pair in $pairs; do
                case $parents in *" ${pair#*:} "*) children="$children${pair%:*} " ;; esac
            done
            doomed=$doomed$children parents=$children
        done
        kill -TERM $doomed
        for _ in 1 2 3 4 5 6 7 8 9 10; do
            left=
            for pid in $doomed; do kill -0 "$pid" && left="$left $pid"; done
            [ -n "$left" ] || exit 0
            sleep 0.1 || sleep 1
        done
        kill -KILL $left"#,
    )
    .var("identity", identity)
}
