# shellcheck shell=bash
# Completion for hbrest. `hbrest --complete` prints the candidates.

_hbrest() {
    # COMP_WORDS would split URLs and columns at their colons.
    local line=${COMP_LINE:0:COMP_POINT} words
    read -ra words <<<"$line"
    [[ $line == *[[:space:]] ]] && words+=("")
    mapfile -t COMPREPLY < <("$1" --complete "${words[@]:1}" 2>/dev/null)
}

complete -o default -F _hbrest hbrest
