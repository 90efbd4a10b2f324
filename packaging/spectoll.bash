# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
# Bash completion. The commands, options, formats, benchmarks and arms all come from the binary.

_spectoll() {
	local program=$1 word=$2 previous=$3 command=${COMP_WORDS[1]} choices=

	if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
		choices=$("$program" --help | sed -n 's/^  \([a-z]\+\) .*/\1/p')
	elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
		return
	elif [[ $previous == --arm ]]; then
		choices=$("$program" list | sed -n '/^Arms/,/^$/s/^  \([a-z][^ ]*\).*/\1/p')
	elif [[ $previous == --format ]]; then
		choices=$(COLUMNS=1000 "$program" "$command" --help 2>/dev/null |
			sed -n 's/^ *--format NAME *Print //p' | sed 's/,\| or / /g')
	elif [[ $word == -* ]]; then
		choices=$("$program" "$command" --help 2>/dev/null | grep -oE '^ +(-., )?--[a-z-]+' |
			grep -oE -- '--[a-z-]+')
	elif [[ $previous == -o || $previous == --output || $previous == --counts ]]; then
		return
	elif [[ $command == run || $command == list || $previous == --only ||
		$command == try && $previous == --against ]]; then
		choices=$("$program" list --ids)
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _spectoll spectoll
