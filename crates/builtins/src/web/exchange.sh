# Each way to make the request leaves the answer in $tmp/head and $tmp/body. Headers and URLs may
# hold secrets, so they reach a program in files.
_curl() {
    printf %s "$curlrc" >"$tmp/rc"
    set -- ${sent:+--data-binary "@$sent"} ${ca_path:+--cacert "$ca_path"} \
        ${client_cert:+--cert "$client_cert"} ${client_key:+--key "$client_key"} \
        ${unix_socket:+--unix-socket "$unix_socket"}
    [ ! -f "$netrc" ] || set -- "$@" --netrc-optional --netrc-file "$netrc"
    curl -q -K "$tmp/rc" -D "$tmp/head" -o "$tmp/body" "$@" || exit
}
# wget ends with 6 or 8 if the server said no.
_wget() {
    printf %s "$wgetrc" >"$tmp/rc"; printf '%s\n' "$url" >"$tmp/url"
    wget --config="$tmp/rc" -nv -S -i "$tmp/url" -O "$tmp/body" ${sent:+--body-file="$sent"} \
        ${ca_path:+--ca-certificate="$ca_path"} ${client_cert:+--certificate="$client_cert"} \
        ${client_key:+--private-key="$client_key"} 2>"$tmp/said"
    case $? in 0 | 6 | 8) ;; *) grep -v -e '^  ' -e '^No URLs' "$tmp/said" >&2; exit 1 ;; esac
    grep '^  ' "$tmp/said" >"$tmp/head"
}
# What the controller needs to make the request in the host's stead.
_describe() {
    _s tunnel; _s http; echo "$http_proxy"; _s https; echo "$https_proxy"; _s spared; echo "$no_proxy"
    ! grep -qwF -e default -e "$server" "$netrc" 2>/dev/null || _s netrc
    _s identity; [ -z "$client_cert" ] || cat "$client_cert" ${client_key:+"$client_key"} || exit
    _s trusted; [ -z "$ca_path" ] || { cat "$ca_path"; exit; }
    for f in "$SSL_CERT_FILE" /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem; do
        [ -z "$secure" ] || [ ! -f "$f" ] || { cat "$f"; break; }
    done
    exit 0
}
_request() {
    if [ -n "$direct" ]; then
        unset http_proxy https_proxy all_proxy ftp_proxy HTTP_PROXY HTTPS_PROXY ALL_PROXY FTP_PROXY
    else
        export http_proxy="${http_proxy-$HTTP_PROXY}" https_proxy="${https_proxy-$HTTPS_PROXY}" no_proxy="${no_proxy-$NO_PROXY}"
    fi
    netrc=${netrc:+${NETRC:-$HOME/.netrc}}
    [ -z "$size" ] || { sent=$tmp/sent; _receive "$sent"; }
    : >"$tmp/head"; : >"$tmp/body"
    if [ -n "$local_file" ]; then cat <"$local_file" >"$tmp/body" || exit
    elif _has curl; then _curl
    elif [ -n "$wgetrc" ] && wget --version 2>/dev/null | grep -q 'GNU Wget 1\.[12][0-9]'; then _wget
    else _describe
    fi
    rm -f "$tmp/rc" "$tmp/url" "$tmp/sent"
}
_report() {
    if [ -n "$decompress" ] && [ -s "$tmp/body" ] && grep -qi '^ *content-encoding: *gzip' "$tmp/head"; then
        gzip -dc <"$tmp/body" >"$tmp/plain" && mv "$tmp/plain" "$tmp/body" || exit
    fi
    _s head; tr -d '\000' <"$tmp/head"; _s size; wc -c <"$tmp/body"
    f=$tmp/body; for _algorithm in $sums; do _s "sum.$_algorithm"; _sum $_algorithm || exit; done
    [ -z "$keep" ] || _hand_over
    if [ "$bytes" = always ] || { [ -n "$bytes" ] && grep -Eqi '^ *content-type:.*(json|javascript)' "$tmp/head"; }; then
        _s rest; cat "$tmp/body"
    fi
}
