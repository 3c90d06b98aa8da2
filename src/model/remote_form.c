#include "model/remote_form.h"

#include <string.h>

/* ---- Patterns. GBNF and regular expressions group and alternate alike. ---- */

static void append_quoted(GString *pattern, const char *text, bool grammar)
{
    g_string_append(pattern, grammar ? " \"" : "");
    for (; *text; text++) {
        if (g_ascii_iscntrl(*text))
            g_string_append_printf(pattern, "\\x%02X", *text);
        else if (strchr(grammar ? "\"\\" : "\\^$.|?*+()[]{}", *text))
            g_string_append_c(g_string_append_c(pattern, '\\'), *text);
        else
            g_string_append_c(pattern, *text);
    }
    g_string_append(pattern, grammar ? "\" " : "");
}

/* Lists the choices that end the reply, or those that do not. Returns how many there were. */
static size_t append_choices(GString *pattern, const struct segment *segment, bool ending,
                             bool grammar)
{
    size_t count = 0;
    for (size_t i = 0; segment->choices[i]; i++) {
        if ((segment->ends_reply && segment->ends_reply[i]) != ending)
            continue;
        g_string_append(pattern, count++ ? "|" : "");
        append_quoted(pattern, segment->choices[i], grammar);
    }
    return count;
}

char *remote_pattern(const struct server *server, const char *start, const struct segment *segments,
                     size_t n)
{
    bool grammar = server->dialect == DIALECT_LLAMA_CPP;
    GString *pattern = g_string_new(grammar ? "root ::=" : "");
    append_quoted(pattern, start, grammar);

    /* A choice is (ending|ending|(going on|going on) the rest), so its bracket closes last. */
    size_t open = 0;
    for (const struct segment *segment = segments; segment < segments + n; segment++) {
        if (segment->kind == SEGMENT_TEXT) {
            g_string_append(pattern, grammar ? "[^\\x00]*" : "[\\s\\S]*");
            break;
        }
        if (segment->kind == SEGMENT_LITERAL) {
            append_quoted(pattern, segment->literal, grammar);
            continue;
        }
        open++;
        size_t ending = append_choices(g_string_append_c(pattern, '('), segment, true, grammar);
        if (!segment->choices[ending])
            break;
        append_choices(g_string_append(pattern, ending ? "|(" : "("), segment, false, grammar);
        g_string_append_c(pattern, ')');
    }
    while (open--)
        g_string_append_c(pattern, ')');
    return g_string_free(pattern, FALSE);
}

/* ---- Instructions ---- */

void instructed_clear(instructed *prompt)
{
    g_free(prompt->messages);
    g_free(prompt->text);
}

/* Takes over `instruction`. Many templates need the turns to alternate, so it joins the user's
 * last message unless something has been written after that. */
static instructed instruct(const struct request *request, const char *written, GString *instruction)
{
    size_t n = request->n_messages;
    struct message *messages = g_new(struct message, n + 2);
    memcpy(messages, request->messages, n * sizeof *messages);
    if (*written) {
        messages[n++] = (struct message){ROLE_ASSISTANT, written};
    } else if (messages[n - 1].role == ROLE_USER) {
        g_string_prepend(g_string_prepend(instruction, "\n\n"), messages[--n].text);
    }
    messages[n++] = (struct message){ROLE_USER, instruction->str};
    return (instructed){messages, n, g_string_free(instruction, FALSE)};
}

static bool has_line_break(const char *const *choices)
{
    for (; *choices; choices++)
        if (strchr(*choices, '\n'))
            return true;
    return false;
}

static void append_form(GString *form, const struct segment *segments, size_t n);

/* Choices that span lines would be unreadable in a row, so each is shown as an ending of its own,
 * from the start of the line. */
static void append_endings(GString *form, const struct segment *segments, size_t n)
{
    const char *line_break = strrchr(form->str, '\n');
    g_autofree char *line = g_strdup(line_break + 1);
    for (size_t i = 0; segments->choices[i]; i++) {
        if (i)
            g_string_append_printf(form, "\n\nOr end it with:\n%s", line);
        g_string_append(form, segments->choices[i]);
        if (!segments->ends_reply || !segments->ends_reply[i])
            append_form(form, segments + 1, n - 1);
    }
}

static void append_form(GString *form, const struct segment *segments, size_t n)
{
    for (const struct segment *segment = segments; segment < segments + n; segment++) {
        if (segment->kind == SEGMENT_LITERAL) {
            g_string_append(form, segment->literal);
            continue;
        }
        if (segment->kind == SEGMENT_CHOICE && has_line_break(segment->choices)) {
            append_endings(form, segment, (size_t)(segments + n - segment));
            return;
        }
        if (!g_ascii_isspace(form->str[form->len - 1]))
            g_string_append_c(form, ' ');
        if (segment->kind == SEGMENT_TEXT) {
            g_string_append(form, "...");
            continue;
        }
        for (size_t i = 0; segment->choices[i]; i++) {
            g_autofree char *choice = g_strstrip(g_strdup(segment->choices[i]));
            g_string_append_printf(form, "%s%s", i ? " | " : "(one of: ", choice);
        }
        g_string_append_c(form, ')');
    }
}

instructed instruct_form(const struct request *request, const char *start,
                         const struct segment *segments, size_t n)
{
    GString *text = g_string_new("Reply in exactly this form, filling it in:\n");
    append_form(g_string_append(text, start), segments, n);
    return instruct(request, "", text);
}

instructed instruct_rest(const struct request *request, const char *written,
                         const struct segment *segments, size_t n)
{
    GString *text = g_string_new("Go on from exactly where your message stops. Repeat none of it.");
    if (n > 1)
        append_form(g_string_append(text, " The rest has this form:\n"), segments, n);
    return instruct(request, written, text);
}

instructed instruct_choice(const struct request *request, const char *written,
                           const char *const *choices, bool as_json)
{
    GString *text = g_string_new(*written ? "Which of these comes next in your message?\n"
                                          : "Choose one of these:\n");
    const char *gap = has_line_break(choices) ? "\n\n" : "\n";
    for (; *choices; choices++) {
        g_autofree char *choice = g_strstrip(g_strdup(*choices));
        g_string_append_printf(text, "%s%s", choice, gap);
    }
    g_string_append(text, as_json ? "Reply with {\"choice\": \"...\"} and nothing else."
                                  : "Reply with that and nothing else.");
    return instruct(request, written, text);
}
