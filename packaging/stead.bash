# Commands and options are read from stead's own help, so they cannot fall behind.
_stead() {
    local word=${COMP_WORDS[COMP_CWORD]} command=() given choices
    for given in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        case "${command[*]}" in
        '' | state | workspace | vault | galaxy | sandbox) [[ $given == -* ]] || command+=("$given") ;;
        esac
    done
    if [[ $word == -* ]]; then
        choices=$(stead "${command[@]}" --help 2>/dev/null | sed -nE 's/^ +(-[A-Za-z], )?(--?[a-z][a-z-]*).*/\2/p')
    elif [[ "${command[*]}" =~ ^(|state|workspace|vault|galaxy|sandbox)$ ]]; then
        choices=$(stead "${command[@]}" --help 2>/dev/null | sed -nE 's/^  (state |workspace )?([a-z][a-z_-]*)  .*/\2/p')
    fi
    COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _stead stead
