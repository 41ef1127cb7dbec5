#compdef mmrec mmprof
# Zsh completion for mmrec and mmprof. Verbs, options and choices are read from --help, so they are
# always those of the command that will run.

_mmrec_counters() {
  local -a counters expl
  counters=(${${(M)${(f)"$(_call_program counters ${(q)program} --list-counters)"}:#[^ ]## ##yes*}%% *})
  _wanted counters expl counter compadd -a counters
}

# _mmprof_action VALUE ABOUT: sets REPLY to what completes a value of that name. Choices are
# written as in "Write text (default), json or csv", or in "some of clocks,joins".
_mmprof_action() {
  local MATCH MBEGIN MEND choices
  local -a match mbegin mend
  [[ ${2// \(default\)} =~ '[a-z0-9-]+(, [a-z0-9-]+)* or [a-z0-9-]+|[a-z]+(,[a-z]+)+' ]] &&
    choices=${${MATCH/ or / }//,/ }
  case $1 in
    FORMAT|KEY|ORDER) REPLY="($choices)" ;;
    LIST|*,KEY*) REPLY="_sequence compadd - $choices" ;;
    FILE|BEFORE) REPLY=_files ;;
    DIR) REPLY='_files -/' ;;
    PID) REPLY=_pids ;;
    NAME) REPLY=_mmrec_counters ;;
    *) REPLY=' ' ;;
  esac
}

# Adds what _arguments needs for each option in $help to $specs.
_mmprof_add_options() {
  local line short long value about REPLY
  local -a match mbegin mend
  for line in ${(f)help}; do
    [[ $line == (#b)'  '(-?', '|)(--[a-z-]##)(=[^ ]##|)' '##([^ ]*) ]] || continue
    short=${match[1]%, } long=$match[2] value=${match[3]#=} about=$match[4]
    local described="[${about//(#b)([][:\\])/\\$match[1]}]"
    if [[ -n $value ]]; then
      _mmprof_action $value $about
      described+=":${value//:/\\:}:$REPLY"
      specs+=("*$long=$described" ${short:+"*$short$described"})
    else
      specs+=("$long$described" ${short:+"$short$described"})
    fi
  done
}

local program=${${(Q)words[1]}/#\~/$HOME} help
local -a specs match mbegin mend

if [[ $service == mmrec ]]; then
  help=$(_call_program options ${(q)program} --help-all)
  _mmprof_add_options
  _arguments -S -A '-*' $specs '(-)1:command:_command_names -e' '*::argument:_normal'
elif ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then
  help=${${"$(_call_program verbs ${(q)program} --help)"#*Verbs:}%%$'\n\n'*}
  specs=(${${(f)help}/(#b)  ([a-z]##) ##/$match[1]:})
  [[ $PREFIX != -* ]] || specs=('--help:Show the verbs' '--version:Print the version')
  _describe -t verbs verb specs
else
  help=$(_call_program options ${(q)program} ${(q)words[2]} --help)
  _mmprof_add_options
  # A verb such as edit has an action before its inputs.
  [[ $help == (#b)*' '([a-z]##\|[a-z\|]##)' [INPUT'* ]] && specs+=("1:action:(${match[1]//\|/ })")
  shift words
  ((CURRENT--))
  _arguments -S $specs '*:input:_files'
fi
