/* Completion for bash, zsh and fish. Each offers commands, actions, flags and the words that a flag
 * may take, and elsewhere the names of files. */
#include <string.h>

#include "cli/synopsis.h"

/* Puts a backslash before each of the `special` characters. */
static char *escape(const char *text, const char *special)
{
    GString *escaped = g_string_new(NULL);
    for (const char *p = text; *p; p++) {
        if (strchr(special, *p))
            g_string_append_c(escaped, '\\');
        g_string_append_c(escaped, *p);
    }
    return g_string_free(escaped, FALSE);
}

static void put_quoted(const char *before, const char *text)
{
    g_autofree char *quoted = g_shell_quote(text);
    printf("%s%s", before, quoted);
}

/* ---- bash ---- */

static void put_bash_case(const struct synopsis *synopsis)
{
    printf("    '%s')\n", synopsis->path);
    if (synopsis->actions->len > 0) {
        fputs("        actions='", stdout);
        for (size_t i = 0; i < synopsis->actions->len; i++)
            printf("%s ", ((const struct synopsis *)synopsis->actions->pdata[i])->name);
        puts("'");
    }
    printf("        flags='--help%s", *synopsis->path ? "" : " --version");
    for (size_t i = 0; i < synopsis->flags->len; i++)
        printf(" --%s", ((const struct synopsis_flag *)synopsis->flags->pdata[i])->name);
    puts("'");
    for (size_t i = 0; i < synopsis->flags->len; i++) {
        const struct synopsis_flag *flag = synopsis->flags->pdata[i];
        g_autofree char *words = flag->words ? g_strjoinv(" ", flag->words) : NULL;
        if (words)
            printf("        [[ $before == --%s ]] && values='%s'\n", flag->name, words);
    }
    puts("        ;;");
}

void print_bash_completion(const GPtrArray *synopses)
{
    puts("# Made by `ponder manual bash`.\n\n_ponder_words() {\n    actions= flags= values=\n"
         "    case $1 in");
    for (size_t i = 0; i < synopses->len; i++)
        put_bash_case(synopses->pdata[i]);
    puts("    esac\n"
         "}\n\n"
         "_ponder() {\n"
         "    local now=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}\n"
         "    local actions flags values command= at\n"
         "    # bash cuts --flag=value into three words.\n"
         "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    [[ $now == = ]] && now=\n"
         "    _ponder_words ''\n"
         "    for ((at = 1; at < COMP_CWORD && ${#actions} > 0; at++)); do\n"
         "        command+=${command:+ }${COMP_WORDS[at]}\n"
         "        _ponder_words \"$command\"\n"
         "    done\n"
         "    local offers=$actions$values\n"
         "    [[ $now == -* ]] && offers=$flags\n"
         "    COMPREPLY=($(compgen -W \"$offers\" -- \"$now\"))\n"
         "}\n\n"
         "complete -o default -F _ponder ponder");
}

/* ---- zsh ---- */

static char *zsh_function(const struct synopsis *synopsis)
{
    return g_strdelimit(g_strconcat("_ponder_", *synopsis->path ? synopsis->path : "itself", NULL),
                        " ", '_');
}

static void put_zsh_actions(const struct synopsis *synopsis)
{
    fputs("    if ((CURRENT == 2)); then\n        local -a actions=(", stdout);
    for (size_t i = 0; i < synopsis->actions->len; i++) {
        const struct synopsis *action = synopsis->actions->pdata[i];
        g_autofree char *entry = g_strconcat(action->name, ":", action->summary, NULL);
        put_quoted("\n            ", entry);
    }
    puts("\n        )\n        _describe command actions\n        return\n    fi\n"
         "    shift words\n    ((CURRENT--))\n    case $words[1] in");
    for (size_t i = 0; i < synopsis->actions->len; i++) {
        const struct synopsis *action = synopsis->actions->pdata[i];
        g_autofree char *function = zsh_function(action);
        printf("    %s) %s ;;\n", action->name, function);
    }
    puts("    esac");
}

/* The star lets a flag be given again, as several may be. */
static void put_zsh_flag(const struct synopsis_flag *flag)
{
    g_autofree char *description = escape(flag->description, "\\[]:");
    g_autoptr(GString) rest = g_string_new(NULL);
    g_string_printf(rest, "[%s]", description);
    if (flag->words) {
        g_autofree char *words = g_strjoinv(" ", flag->words);
        g_string_append_printf(rest, ":value:(%s)", words);
    } else if (flag->value) {
        g_autofree char *value = escape(flag->value, "\\:");
        g_string_append_printf(rest, ":%s:_files", value);
    }
    g_autofree char *by_name =
        g_strconcat("*--", flag->name, flag->value ? "=" : "", rest->str, NULL);
    put_quoted(" \\\n        ", by_name);
    if (flag->letter) {
        g_autofree char *by_letter = g_strdup_printf("*-%c%s", flag->letter, rest->str);
        put_quoted(" \\\n        ", by_letter);
    }
}

void print_zsh_completion(const GPtrArray *synopses)
{
    puts("#compdef ponder\n# Made by `ponder manual zsh`.");
    for (size_t i = 0; i < synopses->len; i++) {
        const struct synopsis *synopsis = synopses->pdata[i];
        g_autofree char *function = zsh_function(synopsis);
        printf("\n%s() {\n", function);
        if (synopsis->actions->len > 0) {
            put_zsh_actions(synopsis);
        } else {
            fputs("    _arguments -S '--help[List the options]' '*:file:_files'", stdout);
            for (size_t j = 0; j < synopsis->flags->len; j++)
                put_zsh_flag(synopsis->flags->pdata[j]);
            putchar('\n');
        }
        puts("}");
    }
    puts("\n_ponder_itself");
}

/* ---- fish ---- */

/* In fish a backslash is special between single quotes too. */
static void put_fish_description(const char *text)
{
    g_autofree char *escaped = escape(text, "\\'");
    printf(" -d '%s'\n", escaped);
}

static void put_fish_flag(const struct synopsis *synopsis, const struct synopsis_flag *flag)
{
    printf("complete -c ponder -n '__ponder_within %s' -l %s", synopsis->path, flag->name);
    if (flag->letter)
        printf(" -s %c", flag->letter);
    g_autofree char *words = flag->words ? g_strjoinv(" ", flag->words) : NULL;
    if (words)
        printf(" -x -a '%s'", words);
    else if (flag->value)
        fputs(" -r", stdout);
    put_fish_description(flag->description);
}

void print_fish_completion(const GPtrArray *synopses)
{
    puts("# Made by `ponder manual fish`.\n\n"
         "function __ponder_after\n"
         "    set -l words (commandline -opc)\n"
         "    test \"$words[2..]\" = \"$argv\"\n"
         "end\n\n"
         "function __ponder_within\n"
         "    set -l words (commandline -opc)\n"
         "    string match -q -- \"$argv *\" \"$words[2..] \"\n"
         "end\n\n"
         "complete -c ponder -l help -d 'List the options'\n"
         "complete -c ponder -n __ponder_after -l version -d 'Print the version'");
    for (size_t i = 0; i < synopses->len; i++) {
        const struct synopsis *synopsis = synopses->pdata[i];
        for (size_t j = 0; j < synopsis->actions->len; j++) {
            const struct synopsis *action = synopsis->actions->pdata[j];
            printf("complete -c ponder -n '__ponder_after %s' -f -a %s", synopsis->path,
                   action->name);
            put_fish_description(action->summary);
        }
        for (size_t j = 0; j < synopsis->flags->len; j++)
            put_fish_flag(synopsis, synopsis->flags->pdata[j]);
    }
}
