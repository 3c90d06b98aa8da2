# CPack runs this on the files that it is about to pack, to lay them out as Debian does.
set(share "${CPACK_TEMPORARY_DIRECTORY}/usr/share")

# Debian's zsh reads site-functions only under /usr/local.
file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
execute_process(COMMAND gzip -9n "${share}/man/man1/ponder.1" COMMAND_ERROR_IS_FATAL ANY)
