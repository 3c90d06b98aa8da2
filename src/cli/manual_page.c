/* The man page, in roff. */
#include <string.h>

#include "cli/synopsis.h"

static const char ENDING[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B PONDER_MODEL\nThe model, where \\fB\\-m\\fR is not given.\n"
    ".TP\n.B PONDER_URL\nThe servers, where \\fB\\-\\-url\\fR is not given.\n"
    ".TP\n.B PONDER_API_KEY\nThe key for those servers.\n"
    ".TP\n.B OPENAI_API_KEY\nRead only for OpenAI's own host.\n"
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nDone.\n"
    ".TP\n.B 1\nNo answer was found, or the answers are not equal.\n"
    ".TP\n.B 2\nBad usage or input.\n"
    ".TP\n.B 3\nA model, a store or the network failed.\n"
    ".TP\n.B 130\nInterrupted.\n"
    ".SH SEE ALSO\n"
    "The whole manual is installed as\n.I share/doc/ponder/README.md\n"
    "and the pages that it names.\nThe C API is in\n.IR ponder.h .\n";

/* Prints text that roff takes as text, even at the start of a line. */
static void put_text(const char *text)
{
    if (*text == '.')
        fputs("\\&", stdout);
    for (const char *p = text; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        if (c == '-')
            fputs("\\-", stdout);
        else if (c > 0x7E || strchr("\\'`\"^~", (int)c))
            printf("\\[u%04X]", c);
        else
            putchar((int)c);
    }
}

static void put_line(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    put_text(text);
    printf("%s\n", after);
}

static void put_flag(const struct synopsis_flag *flag)
{
    puts(".TP");
    if (flag->letter)
        printf("\\fB\\-%c\\fR, ", flag->letter);
    fputs("\\fB\\-\\-", stdout);
    put_text(flag->name);
    put_line(flag->value ? "\\fR \\fI" : "", flag->value ? flag->value : "", "\\fR");
    put_line("", flag->description, "");
}

/* The flags of one group, as a text that is the same only where they all are. */
static char *group_signature(const struct synopsis *synopsis, const char *group)
{
    GString *text = g_string_new(group);
    for (size_t i = 0; i < synopsis->flags->len; i++) {
        const struct synopsis_flag *flag = synopsis->flags->pdata[i];
        if (g_strcmp0(flag->group, group) == 0)
            g_string_append_printf(text, "\n%s %s", flag->name, flag->description);
    }
    return g_string_free(text, FALSE);
}

/* A group is written out under the first command that has it, and `written` remembers which. */
static void put_flags(const struct synopsis *synopsis, GHashTable *written)
{
    const char *group = NULL, *earlier = NULL;
    for (size_t i = 0; i < synopsis->flags->len; i++) {
        const struct synopsis_flag *flag = synopsis->flags->pdata[i];
        if (g_strcmp0(flag->group, group) != 0) {
            group = flag->group;
            g_autofree char *signature = group_signature(synopsis, group);
            earlier = g_hash_table_lookup(written, signature);
            put_line(".PP\n", group, ":");
            if (earlier)
                put_line("the options of \\fBponder ", earlier, "\\fR.");
            else
                g_hash_table_insert(written, g_steal_pointer(&signature), synopsis->path);
        }
        if (!earlier)
            put_flag(flag);
    }
}

void print_man_page(const GPtrArray *synopses)
{
    printf(".TH PONDER 1 \"\" \"ponder %s\" \"User Commands\"\n"
           ".SH NAME\nponder \\- make a small language model search before it answers\n"
           ".SH SYNOPSIS\n.B ponder\n.I COMMAND\n.RI [ OPTION ...]\n"
           ".br\n.B ponder \\-\\-version\n"
           ".SH DESCRIPTION\nResults go to standard output, and progress to standard error.\n"
           "Every command takes \\fB\\-\\-help\\fR.\n"
           "An option's default stands in brackets.\n",
           ponder_version());
    const struct synopsis *root = synopses->pdata[0];
    for (size_t i = 0; i < root->actions->len; i++) {
        const struct synopsis *command = root->actions->pdata[i];
        put_line(".TP 10\n\\fB", command->name, "\\fR");
        put_line("", command->summary, "");
    }
    puts(".SH COMMANDS");
    g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < synopses->len; i++) {
        const struct synopsis *synopsis = synopses->pdata[i];
        if (!synopsis->usage)
            continue;
        put_line(".SS \"ponder ", synopsis->usage, "\"");
        put_line("", synopsis->description, "");
        put_flags(synopsis, written);
    }
    fputs(ENDING, stdout);
}
