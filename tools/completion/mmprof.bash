# Bash completion for mmrec and mmprof. Verbs, options and choices are read from --help, so they are
# always those of the command that will run.
# shellcheck shell=bash

_mmprof_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -W "$1" -P "${2-}" -- "${cur#"${2-}"}")
}

# _mmprof_find_option WORD: if WORD is an option that takes a value, sets $value to the value's name
# and $about to what $help says of it.
_mmprof_find_option() {
    local line pattern='^  ((-[[:alpha:]]), )?(--[a-z-]+)=([^ ]+) +(.*)'
    while IFS= read -r line; do
        if [[ $line =~ $pattern && $1 && ($1 == "${BASH_REMATCH[2]}" || $1 == "${BASH_REMATCH[3]}") ]]; then
            value=${BASH_REMATCH[4]} about=${BASH_REMATCH[5]}
            return
        fi
    done <<<"$help"
    return 1
}

# The choices in "Write text (default), json or csv", or in "some of clocks,joins".
_mmprof_choices() {
    local pattern='[a-z0-9-]+(, [a-z0-9-]+)* or [a-z0-9-]+|[a-z]+(,[a-z]+)+'
    [[ ${about// (default)/} =~ $pattern ]] || return
    local list=${BASH_REMATCH[0]/ or / }
    echo "${list//,/ }"
}

_mmprof_complete_value() {
    case $value in
    FORMAT | KEY | ORDER) _mmprof_offer "$(_mmprof_choices)" ;;
    LIST | *,KEY*) _mmprof_offer "$(_mmprof_choices)" "${cur%"${cur##*,}"}" ;;
    FILE | BEFORE) _filedir ;;
    DIR) _filedir -d ;;
    PID) _mmprof_offer "$(cd /proc && echo [0-9]*)" ;;
    NAME)
        _mmprof_offer "$("$program" --list-counters 2>/dev/null | sed -n 's/  *yes.*//p')"
        __ltrim_colon_completions "$cur"
        ;;
    esac
}

# Fails if the cursor is on neither an option nor its value.
_mmprof_complete_option() {
    local value about
    if _mmprof_find_option "$prev"; then
        _mmprof_complete_value
    elif [[ $cur == -* ]]; then
        _mmprof_offer "$(sed -nE 's/^  (-[[:alpha:]], )?(--[a-z-]+).*/\2/p' <<<"$help")"
    else
        return 1
    fi
    return 0
}

_mmprof() {
    # shellcheck disable=SC2034 # _init_completion sets them all.
    local cur prev words cword split program=${1/#\~/$HOME} help
    _init_completion -s -n : || return
    if ((cword == 1)) || [[ $cword == 2 && $prev == help ]]; then
        help=$("$program" --help 2>/dev/null | sed -nE '/^Verbs:/,/^$/s/^  ([a-z]+).*/\1/p')
        [[ $cur != -* ]] || help='--help --version'
        _mmprof_offer "$help"
        return
    fi
    help=$(LC_ALL=C "$program" "${words[1]}" --help 2>/dev/null) || return
    _mmprof_complete_option && return

    # A verb such as edit has an action before its inputs.
    local pattern=' ([a-z]+(\|[a-z]+)+) \[INPUT'
    if [[ $help =~ $pattern ]]; then
        local actions=${BASH_REMATCH[1]}
        if [[ ! "${words[*]:1:cword-1} " =~ \ ($actions)\  ]]; then
            _mmprof_offer "${actions//|/ }"
            return
        fi
    fi
    _filedir
}

# _mmrec_complete_command INDEX: hands the words from words[INDEX] on to that command's completion.
# Bash's own COMP_WORDS are split at = and : too, so the place there is found by length.
_mmrec_complete_command() {
    local IFS='' offset=0 joined='' before
    before="${words[*]:0:$1}"
    while ((${#joined} < ${#before})); do
        joined+=${COMP_WORDS[offset++]}
    done
    unset IFS
    _command_offset "$offset"
}

_mmrec() {
    # shellcheck disable=SC2034 # _init_completion sets them all.
    local cur prev words cword split program=${1/#\~/$HOME} help value about at
    _init_completion -s -n : || return
    help=$(LC_ALL=C "$program" --help-all 2>/dev/null) || return
    for ((at = 1; at <= cword; at++)); do
        if [[ ${words[at]} == -- ]] && ((at < cword)); then
            _mmrec_complete_command $((at + 1))
            return
        elif [[ ${words[at]} != -* ]]; then
            _mmrec_complete_command "$at"
            return
        elif _mmprof_find_option "${words[at]}"; then
            ((at++))
        fi
    done
    _mmprof_complete_option
}

complete -F _mmprof mmprof
complete -F _mmrec mmrec
