# complete.bash SHARE LINE: prints what bash offers at the end of LINE.
source "$1/bash-completion/completions/ponder"
read -ra COMP_WORDS <<<"$2"
[[ $2 == *' ' ]] && COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_ponder
printf '%s\n' "${COMPREPLY[@]}"
