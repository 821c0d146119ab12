# Needs _tar and _unzip, which add the task's options. A zip is unpacked in $tmp and read back
# through tar, so that one comparison serves both kinds.
_obtain() {
    _scratch
    if [ -n "$size" ]; then
        _receive "$tmp/archive"
    else
        [ -e "$src" ] || _die 'it does not exist'
        [ -r "$src" ] || _die 'it is not readable'
        ln -s "$src" "$tmp/archive" || exit
    fi
    [ -s "$tmp/archive" ] || _die 'it is empty'
}
_identify() {
    _find_tar
    case $(od -An -N2 -tx1 "$tmp/archive" | tr -d ' ') in
    504b) handler=ZipArchive; _need unzip ;;
    1f8b) handler=TgzArchive ;;
    *) handler=TarArchive ;;
    esac
}
_stage() {
    [ $handler = ZipArchive ] || return 0
    _zip_names >"$tmp/zipped" || _die 'it is damaged, or nothing in it matches'
    mkdir "$tmp/tree" && _unzip "$tmp/tree" -q >&2 || exit
    (cd "$tmp/tree" && while IFS= read -r _n; do
        case $_n in */) [ ! -d "./$_n" ] || printf './%s\0' "$_n" ;; esac
    done <../zipped && find . ! -type d -print0) >"$tmp/staged" || exit
}
_read() {
    if [ $handler = ZipArchive ]; then
        "$tar" -C "$tmp/tree" --null --no-recursion -T "$tmp/staged" -cf - | "$tar" "$@" --quoting-style=c -f -
    else
        _tar "$@" --quoting-style=c
    fi
}
_list() {
    _read -t --utc --full-time --numeric-owner >"$tmp/list" 2>"$tmp/said" || _die "$(cat "$tmp/said")"
}
# The members and their top folders, ended by NUL. A name that is stripped to nothing means dest.
_names() {
    sed -E -n 's/^[^"]*"(([^"\\]|\\.)*)".*/\1/p' "$tmp/list" |
        sed -e 's/\\"/"/g' -e 's|^\(\./\)\1*\(.\)|\2|' |
        awk '{ sub(/\/+$/, ""); top = $0; sub(/\/.*/, "", top)
            if (top != $0 && !seen[top]++) print "./" top; if (!seen[$0]++) print "./" $0 }' |
        tr '\n' '\0' | xargs -r0 printf '%b\0'
}
