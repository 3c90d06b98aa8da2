# complete.fish SHARE LINE: prints what fish offers at the end of LINE.
source $argv[1]/fish/vendor_completions.d/ponder.fish
complete --do-complete $argv[2] | string replace -r '\t.*' ''
