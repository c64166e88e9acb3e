# Bash completion for slowtrap. Commands, options and their values come from its --help.

# The first word of each row under a heading of the help on standard input.
_slowtrap_rows() {
    awk -v heading="$1:" 'tolower($0) == tolower(heading), /^$/ { if (/^  [^ ]/) print $1 }'
}

# A line for each option in the help on standard input: its name, then its value's if it has one.
_slowtrap_options() {
    awk '/^ +--?[a-z]/ {
        sub(/^ +/, ""); sub(/  .*/, "")
        for (last = 1; sub(/,$/, "", $last); last++) continue
        for (i = 1; i <= last; i++) print $i, $(last + 1)
    }'
}

# The words that an option may take, if the help describes it as "a, b or c".
_slowtrap_choices() {
    sed -nE "s/^ +(-., )?$1 [^ ]+  +(([^ ]+, )+[^ ]+,? or [^ ]+).*/\2/p" |
        sed 's/,//g; s/ or / /; s/:[A-Z]*/:/g'
}

_slowtrap_offer() {
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
    [[ $1 != -[fd] ]] || compopt -o filenames 2>/dev/null
}

_slowtrap_value() {
    local option=$1 value=$2 processes

    case $value in
    FILE | PATH) _slowtrap_offer -f ;;
    DIR) _slowtrap_offer -d ;;
    PID)
        processes=(/proc/[0-9]*)
        _slowtrap_offer -W "${processes[*]#/proc/}"
        ;;
    *) _slowtrap_offer -W "$(_slowtrap_rows "${value}s" <<<"$help"
        _slowtrap_choices "$option" <<<"$help")" ;;
    esac
}

# The program after `--` has a completion of its own, if the package bash-completion is loaded.
_slowtrap_program() {
    if declare -F _command_offset >/dev/null; then
        _command_offset "$1"
    elif ((COMP_CWORD == $1)); then
        _slowtrap_offer -c
    else
        _slowtrap_offer -f
    fi
}

_slowtrap() {
    local slowtrap=${1/#\~\//$HOME/} current=$2 previous=$3 command=${COMP_WORDS[1]} help option value i

    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _slowtrap_offer -W "$("$slowtrap" --help 2>/dev/null | _slowtrap_rows Commands) help --help --version"
        return
    fi
    help=$("$slowtrap" help "$command" 2>/dev/null) || return
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- && $help == *'-- PROGRAM'* ]]; then
            _slowtrap_program $((i + 1))
            return
        fi
    done

    # Bash makes three words of --option=value.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    while read -r option value; do
        if [[ $option == "$previous" && $value ]]; then
            _slowtrap_value "$option" "$value"
            return
        fi
    done < <(_slowtrap_options <<<"$help")

    if [[ $current == -* ]]; then
        _slowtrap_offer -W "$(_slowtrap_options <<<"$help" | cut -d ' ' -f 1)"
    elif [[ ${help%%$'\n'*} == *' [PID]' ]]; then
        _slowtrap_value '' PID
    else
        _slowtrap_offer -f
    fi
}

complete -F _slowtrap slowtrap
