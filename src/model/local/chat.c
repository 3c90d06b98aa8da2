#include "model/local/chat.h"

#include "base/error.h"
#include "engine/config.h"

/* A turn is: `open`, the role, `after_role` if there is one, `gap`, the text, `close`, `between`.
 */
struct format {
    const char *open;
    const char *after_role;
    const char *gap;
    const char *close;
    const char *between;
    const char *markers; /* every <|marker|> that a template of this format may have */
};

static const struct format CHATML = {"<|im_start|>", NULL, "\n",
                                     "<|im_end|>",   "\n", "im_start|im_end"};
static const struct format LLAMA_3 = {
    "<|start_header_id|>",
    "<|end_header_id|>",
    "\n\n",
    "<|eot_id|>",
    "",
    "start_header_id|end_header_id|eot_id|eom_id|python_tag|begin_of_text"};

struct chat {
    const struct tokenizer *tokenizer;
    const struct format *format;
    int32_t begin;        /* the token before everything, or -1 */
    char *default_system; /* the system turn of a dialogue that has none, or NULL */
    char *system_start;   /* what the first system turn starts with, or NULL */
    bool trims;
    bool skips_thinking; /* Qwen 3 answers at once after an empty think block */
};

/* The first group of the pattern in the template, without Jinja's escapes; or NULL. */
static char *find(const char *template, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, template, 0, &match))
        return NULL;
    g_autofree char *found = g_match_info_fetch(match, 1);
    /* GLib would print a warning of a backslash at the end, and an octal escape may be any byte. */
    size_t length = strlen(found);
    while (length > 0 && found[length - 1] == '\\')
        found[--length] = '\0';
    g_autofree char *bytes = g_strcompress(found);
    return g_utf8_make_valid(bytes, -1);
}

static char *read_template(const char *folder, const json_t *settings, ponder_error *err)
{
    g_autofree char *path = g_build_filename(folder, "chat_template.jinja", NULL);
    g_autofree char *text = NULL;
    if (g_file_get_contents(path, &text, NULL, NULL))
        return g_utf8_make_valid(text, -1);

    const json_t *templates = json_object_get(settings, "chat_template"), *named;
    const char *template = json_string_value(templates);
    size_t i;
    json_array_foreach (templates, i, named)
        if (g_strcmp0(json_get_string(named, "name"), "default") == 0)
            template = json_get_string(named, "template");
    if (!template)
        error_set(err, PONDER_ERROR_MODEL,
                  "it has no chat template, so it was not tuned to follow instructions; use its "
                  "Instruct version");
    return g_strdup(template);
}

static bool require_control(const struct chat *chat, const char *spelling, ponder_error *err)
{
    return !spelling || tokenizer_control(chat->tokenizer, spelling) >= 0 ||
           unsupported(err, "a chat template whose %s is not a token", spelling);
}

static bool read_format(struct chat *chat, const char *template, ponder_error *err)
{
    const struct format *format = chat->format = strstr(template, CHATML.open) ? &CHATML : &LLAMA_3;
    if (!strstr(template, format->open) || !strstr(template, format->close))
        return unsupported(err, "a chat template other than ChatML or Llama 3's");
    g_autofree char *pattern = g_strdup_printf("(<\\|(?!(?:%s)\\|)\\w+\\|>)", format->markers);
    g_autofree char *foreign = find(template, pattern);
    if (foreign)
        return unsupported(err, "a chat template with %s", foreign);
    return require_control(chat, format->open, err) &&
           require_control(chat, format->after_role, err) &&
           require_control(chat, format->close, err);
}

static bool read_begin(struct chat *chat, const char *template, const json_t *settings,
                       ponder_error *err)
{
    const json_t *token = json_object_get(settings, "bos_token");
    const char *spelling =
        json_is_string(token) ? json_string_value(token) : json_get_string(token, "content");
    if (strstr(template, "<|begin_of_text|>"))
        spelling = "<|begin_of_text|>";
    else if (!strstr(template, "bos_token"))
        spelling = NULL;
    chat->begin = spelling ? tokenizer_control(chat->tokenizer, spelling) : -1;
    return require_control(chat, spelling, err);
}

static bool read_system(struct chat *chat, const char *template, ponder_error *err)
{
    /* Llama 3.2 would write today's date. It gets its template's own fixed one instead, so that a
     * seed gives the same text tomorrow. */
    g_autofree char *cutoff = find(template, "\"(Cutting Knowledge Date: [^\"]*)\"");
    g_autofree char *today = find(template, "set date_string = \"([^\"]*)\"");
    if (cutoff && today) {
        chat->system_start = g_strdup_printf("%sToday Date: %s\n\n", cutoff, today);
        chat->default_system = g_strdup("");
        return true;
    }
    if (strstr(template, "strftime_now"))
        return unsupported(err, "a chat template that writes the date");

    /* Templates spell out the default system turn in one string, or so it is assumed to be absent:
     * a persona that is put together in any other way is refused. */
    chat->default_system =
        find(template, "(?:<\\|im_start\\|>system|system<\\|end_header_id\\|>\\\\?\\s?n?)"
                       "(?:\\\\n|\n)((?:[^'\"<{\\\\]|\\\\.|\\{\\})+)<\\|(?:im_end|eot_id)\\|>");
    g_autofree char *persona = find(template, "(You are (?!provided))");
    return chat->default_system || !persona ||
           unsupported(err, "this chat template's default system message");
}

static bool read_thinking(struct chat *chat, const char *template, ponder_error *err)
{
    const char *opening = g_strrstr(template, "add_generation_prompt");
    if (!opening || !strstr(opening, "<think>"))
        return true;
    chat->skips_thinking = true;
    if (!strstr(opening, "enable_thinking"))
        return unsupported(err, "a chat template that always opens a think block");
    return require_control(chat, "<think>", err) && require_control(chat, "</think>", err);
}

struct chat *chat_open(const char *folder, const struct tokenizer *tokenizer, ponder_error *err)
{
    g_autofree char *path = g_build_filename(folder, "tokenizer_config.json", NULL);
    g_autoptr(json_t) settings = json_read_file(path, PONDER_ERROR_MODEL, err);
    g_autofree char *template = settings ? read_template(folder, settings, err) : NULL;
    if (!template)
        return NULL;

    g_autoptr(model_chat) chat = g_new0(struct chat, 1);
    chat->tokenizer = tokenizer;
    chat->trims = g_regex_match_simple("content'?]?\\s*\\|\\s*trim", template, 0, 0);
    bool ok = read_format(chat, template, err) && read_begin(chat, template, settings, err) &&
              read_system(chat, template, err) && read_thinking(chat, template, err);
    return ok ? g_steal_pointer(&chat) : NULL;
}

void chat_free(struct chat *chat)
{
    if (!chat)
        return;
    g_free(chat->default_system);
    g_free(chat->system_start);
    g_free(chat);
}

static void add_control(const struct chat *chat, const char *spelling, GArray *tokens)
{
    int32_t token = tokenizer_control(chat->tokenizer, spelling);
    g_array_append_val(tokens, token);
}

/* All the text between two control tokens is encoded in one piece, as the model saw it. */
static void open_turn(const struct chat *chat, enum role role, const char *start, const char *text,
                      GArray *tokens)
{
    const struct format *format = chat->format;
    add_control(chat, format->open, tokens);
    if (format->after_role) {
        tokenizer_encode(chat->tokenizer, ROLE_NAMES[role], tokens);
        add_control(chat, format->after_role, tokens);
    }
    g_autofree char *body = g_strdup(text);
    g_autofree char *piece =
        g_strconcat(format->after_role ? "" : ROLE_NAMES[role], format->gap, start ? start : "",
                    chat->trims ? g_strstrip(body) : body, NULL);
    tokenizer_encode(chat->tokenizer, piece, tokens);
}

static void add_turn(const struct chat *chat, const struct message *message, bool is_first,
                     GArray *tokens)
{
    open_turn(chat, message->role, is_first ? chat->system_start : NULL, message->text, tokens);
    add_control(chat, chat->format->close, tokens);
    tokenizer_encode(chat->tokenizer, chat->format->between, tokens);
}

size_t chat_encode(const struct chat *chat, const struct message *messages, size_t n,
                   size_t n_fixed, GArray *tokens)
{
    if (chat->begin >= 0)
        g_array_append_val(tokens, chat->begin);
    bool adds_system = chat->default_system && (n == 0 || messages[0].role != ROLE_SYSTEM);
    if (adds_system)
        add_turn(chat, &(struct message){ROLE_SYSTEM, chat->default_system}, true, tokens);

    size_t fixed = 0;
    for (size_t i = 0; i < n; i++) {
        add_turn(chat, &messages[i], i == 0 && !adds_system, tokens);
        if (i < n_fixed)
            fixed = tokens->len;
    }

    open_turn(chat, ROLE_ASSISTANT, NULL, "", tokens);
    for (int i = 0; chat->skips_thinking && i < 2; i++) {
        add_control(chat, i == 0 ? "<think>" : "</think>", tokens);
        tokenizer_encode(chat->tokenizer, "\n\n", tokens);
    }
    return fixed;
}

void chat_encode_reply(const struct chat *chat, const char *text, GArray *tokens)
{
    g_autofree char *body = g_strdup(text);
    tokenizer_encode(chat->tokenizer, chat->trims ? g_strstrip(body) : body, tokens);
    add_control(chat, chat->format->close, tokens);
}

size_t chat_fewest_tokens(const struct chat *chat, const struct message *messages, size_t n)
{
    size_t bytes = 0;
    for (size_t i = 0; i < n; i++)
        bytes += strlen(messages[i].text);
    return bytes / tokenizer_longest(chat->tokenizer);
}

int32_t chat_end_token(const struct chat *chat)
{
    return tokenizer_control(chat->tokenizer, chat->format->close);
}
