# complete.zsh SHARE LINE: prints what zsh offers at the end of LINE.
# zsh completes only on a terminal. So a second one is typed at, with Tab bound to put every offer
# on the line, and Enter to save the line.
zmodload zsh/zpty
export SHARE=$1 SAVED=$(mktemp)
export SETUP='
    fpath=($SHARE/zsh/vendor-completions $fpath)
    autoload -U compinit && compinit -u -D
    zle -C offers complete-word _generic
    zstyle ":completion:offers:*" completer _all_matches _complete
    zstyle ":completion:offers:*" insert true
    save() { print -r -- $BUFFER >$SAVED; exit }
    zle -N save
    bindkey "^I" offers "^M" save "^J" save
    PS1="ready$((6 * 7))"'
zpty shell timeout --foreground 30 zsh -f -i
zpty -w shell 'eval $SETUP'
zpty -r shell ignored '*ready42*'
zpty -w shell "$2"$'\t'
zpty -r shell >/dev/null
print -rl -- ${=$(<$SAVED)}
rm $SAVED
