#include "curate/turns.h"

#include <string.h>

#include "base/error.h"
#include "base/records.h"
#include "curate/gist.h"
#include "math/find.h"

enum { QUESTION, ANSWER, MESSAGES, ROLE, CONVERSATION, COUNT };

static const char *const COLUMNS[] = {
    "question|q|questions|query|prompt|instruction|user_message|user_input|user_query|问题|問題|"
    "提问|用户问题|问|вопрос|input|request|text|content|message|value|utterance|内容|消息|human|"
    "user",
    "answer|a|answers|response|reply|completion|output|assistant|bot|assistant_message|"
    "bot_response|choices|答案|回答|回复|答复|答|ответ",
    "messages|conversations|conversation|dialog|dialogue|turns|chat",
    "role|from|speaker|sender|角色",
    "conversation_id|session_id|dialog_id|dialogue_id|chat_id|thread_id|session|会话",
    "count|frequency|次数|频次",
    NULL,
};

enum speaker { SPEAKER_UNKNOWN, SPEAKER_USER, SPEAKER_ASSISTANT, SPEAKER_OTHER };

static enum speaker speaker_of(const char *role)
{
    static const char *const NAMES[] = {
        [SPEAKER_USER] = " user human customer client prompter q question 用户 客户 问 问题 ",
        [SPEAKER_ASSISTANT] = " assistant gpt chatgpt bot chatbot ai model agent support bard bing "
                              "a answer 助手 客服 机器人 答 回答 ",
        [SPEAKER_OTHER] = " system developer tool function function_call function_response "
                          "tool_call tool_response observation ipython 系统 ",
    };
    g_autofree char *plain = g_utf8_normalize(role ? role : "", -1, G_NORMALIZE_NFKC);
    g_autofree char *lower = g_strstrip(g_strdelimit(g_ascii_strdown(plain, -1), ".:", ' '));
    g_autofree char *spaced = g_strconcat(" ", lower, " ", NULL);
    for (enum speaker speaker = SPEAKER_USER; speaker <= SPEAKER_OTHER; speaker++)
        if (!strchr(lower, ' ') && strstr(NAMES[speaker], spaced))
            return speaker;
    return SPEAKER_UNKNOWN;
}

/* A question that may yet get its answer. */
typedef struct {
    char *question, *answer;
} exchange;

static void exchange_clear(exchange *self)
{
    g_clear_pointer(&self->question, g_free);
    g_clear_pointer(&self->answer, g_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(exchange, exchange_clear)

static void exchange_free(void *self)
{
    exchange_clear(self);
    g_free(self);
}

struct reading {
    turn_visitor *visit;
    void *data;
    uint64_t turns;
    const records *reader; /* while there is one */
    ponder_error *err;
};

/* Text that was pasted from a page has no-break spaces. */
static char *tidy(char *text)
{
    char *out = text;
    for (const char *p = text; *p; p++)
        *out++ = p[0] == '\xC2' && p[1] == '\xA0' ? (p++, ' ') : *p;
    *out = '\0';
    return g_strstrip(text);
}

/* Changes the texts, which must be its own. `answer` may be NULL. */
static bool give(struct reading *self, char *question, char *answer, uint32_t count)
{
    if (!question || !*tidy(question) || count == 0)
        return true;
    g_autofree char *visible =
        answer && strstr(answer, "think>") ? find_visible_text(answer) : NULL;
    answer = visible ? visible : answer;
    self->turns++;
    struct turn turn = {question, answer ? tidy(answer) : "", count};
    return self->visit(self->data, &turn, self->err);
}

static bool finish(struct reading *self, exchange *open)
{
    bool ok = give(self, open->question, open->answer, 1);
    exchange_clear(open);
    return ok;
}

/* Of an assistant's messages the last counts: those before it announce calls of tools. */
static bool hear(struct reading *self, exchange *open, enum speaker speaker, const char *text)
{
    if (speaker == SPEAKER_ASSISTANT && text[strspn(text, " \t\n")]) {
        g_free(open->answer);
        open->answer = g_strdup(text);
    } else if (speaker == SPEAKER_USER) {
        if (!finish(self, open))
            return false;
        open->question = g_strdup(text);
    }
    return true;
}

/* ---- Records ---- */

static json_t *member(const json_t *object, const char *const *keys)
{
    for (; *keys; keys++)
        if (json_object_get(object, *keys) && !json_is_null(json_object_get(object, *keys)))
            return json_object_get(object, *keys);
    return NULL;
}

static void append_text(GString *out, const json_t *value)
{
    static const char *const KEYS[] = {"choices", "message", "output", "content", "text",
                                       "value",   "parts",   "body",   NULL};
    const char *type = json_get_string(value, "type");
    if (json_is_string(value) || json_is_boolean(value)) {
        g_string_append(out, out->len ? "\n" : "");
        g_string_append(out, json_is_string(value) ? json_string_value(value)
                             : json_is_true(value) ? "true"
                                                   : "false");
    } else if (type && (strstr(type, "image") || strstr(type, "file") || strstr(type, "audio") ||
                        strstr(type, "document"))) {
        g_string_append(out, " " ATTACHMENT_MARK);
    } else if (json_is_object(value) &&
               !(type && (strstr(type, "tool") || strstr(type, "reason")))) {
        append_text(out, member(value, KEYS));
    }
    /* The members of a list are parts of one text, unless they are choices. */
    for (size_t i = 0; i < json_array_size(value); i++)
        if (i == 0 || !json_object_get(json_array_get(value, i), "message"))
            append_text(out, json_array_get(value, i));
}

static char *text_of(const json_t *value)
{
    GString *text = g_string_new(NULL);
    append_text(text, value);
    return g_string_free(text, FALSE);
}

static const char *role_in(const json_t *message)
{
    const json_t *role =
        member(message, (const char *const[]){"role", "from", "speaker", "sender", "author", NULL});
    return json_is_object(role) ? json_get_string(role, "role") : json_string_value(role);
}

/* To pass over a stranger would hand the next answer to the question before. */
static bool check_role(const struct reading *self, const char *role, const char *advice)
{
    return !role || speaker_of(role) ||
           records_fail(self->reader, self->err,
                        "the role \"%.40s\" is not known: call it user, assistant or system%s",
                        role, advice);
}

/* The list of messages that `value` is or holds, or NULL. */
static const json_t *messages_in(const json_t *value)
{
    static const char *const KEYS[] = {"messages", "conversations", "conversation", "body", NULL};
    if (json_is_object(value))
        return messages_in(member(value, KEYS));
    for (size_t i = 0; i < json_array_size(value); i++)
        if (role_in(json_array_get(value, i)) || messages_in(json_array_get(value, i)))
            return value;
    return NULL;
}

/* A request that is logged with its `response` repeats the earlier turns, each of which has a
 * record of its own. Only its last question is new. */
static bool read_messages(struct reading *self, const json_t *messages, const json_t *response)
{
    g_auto(exchange) open = {0};
    for (size_t i = 0; i < json_array_size(messages); i++) {
        const json_t *message = json_array_get(messages, i);
        g_autofree char *text = text_of(message);
        enum speaker speaker = speaker_of(role_in(message));
        /* Anthropic's API gives the result of a tool as a user's message without text. */
        if (!*text && json_array_size(json_object_get(message, "content")) > 0)
            speaker = SPEAKER_OTHER;
        if (response && speaker == SPEAKER_USER)
            exchange_clear(&open);
        if (!check_role(self, role_in(message), "") || !hear(self, &open, speaker, text) ||
            !read_messages(self, messages_in(message), NULL))
            return false;
    }
    g_autofree char *last = text_of(response);
    return hear(self, &open, SPEAKER_ASSISTANT, last) && finish(self, &open);
}

static bool read_count(const records *reader, uint32_t *count, ponder_error *err)
{
    const char *text = records_text(reader, COUNT);
    guint64 number = 1;
    if (text && *text && !g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &number, NULL))
        return records_fail(reader, err,
                            "the count \"%.40s\" is not plain digits; if that column is not how "
                            "often the question was asked, add --columns count=none",
                            text);
    *count = number;
    return true;
}

/* In a table with a message a row, conversations may be interleaved. */
static bool read_message_row(struct reading *self, const records *reader, GHashTable *open,
                             const char *text)
{
    const char *role = records_text(reader, ROLE);
    if (!check_role(self, role, "; if that column is not the role, add --columns role=none"))
        return false;
    const char *id = records_text(reader, CONVERSATION) ? records_text(reader, CONVERSATION) : "";
    exchange *own = g_hash_table_lookup(open, id);
    if (!own)
        g_hash_table_insert(open, g_strdup(id), own = g_new0(exchange, 1));
    if (!hear(self, own, speaker_of(role), text))
        return false;
    /* Nothing marks the end of a conversation, so its answer is not kept waiting for another. */
    bool ok = !own->answer || finish(self, own);
    if (!own->question)
        g_hash_table_remove(open, id);
    return ok;
}

static bool read_record(struct reading *self, records *reader, GHashTable *open)
{
    const json_t *asked = records_value(reader, QUESTION),
                 *answered = records_value(reader, ANSWER);
    /* A table exported from a database holds the messages as JSON in a cell. */
    const char *cell = records_text(reader, MESSAGES);
    g_autoptr(json_t) parsed = cell ? json_loads(cell, 0, NULL) : NULL;
    const json_t *messages = messages_in(parsed ? parsed : records_value(reader, MESSAGES));
    if (messages || messages_in(asked))
        return read_messages(self, messages ? messages : messages_in(asked), answered);

    g_autofree char *question = text_of(asked), *answer = text_of(answered);
    if (records_text(reader, ROLE) && !records_has_column(reader, ANSWER))
        return read_message_row(self, reader, open, question);

    /* Alpaca's layout has the rest of the question in "input". */
    const json_t *record = records_object(reader);
    const char *rest = json_get_string(record, "input");
    g_autofree char *whole = rest && asked == json_object_get(record, "instruction")
                                 ? g_strconcat(question, "\n", rest, NULL)
                                 : NULL;
    uint32_t count = 1;
    return read_count(reader, &count, self->err) &&
           give(self, whole ? whole : question, answer, count);
}

static bool read_records(struct reading *self, input *in, const struct records_options *options)
{
    g_autoptr(records) reader = records_open_member(in, options, self->err);
    if (!reader)
        return false;
    self->reader = reader;
    g_autoptr(GHashTable) open =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, exchange_free);
    while (records_next(reader))
        if (!read_record(self, reader, open))
            return false;
    GHashTableIter at;
    void *unanswered = NULL;
    for (g_hash_table_iter_init(&at, open); g_hash_table_iter_next(&at, NULL, &unanswered);)
        if (!finish(self, unanswered))
            return false;
    return records_finish(reader, self->err);
}

/* ---- Text ---- */

/* The speaker of a line such as "User: …" or "答：…", and where the rest of it starts. */
static enum speaker speaker_before(const char *line, const char **rest)
{
    for (const char *p = line; *p && *p != '\n' && p < line + 12; p = g_utf8_next_char(p)) {
        if (*p == ':' || g_str_has_prefix(p, "：")) {
            g_autofree char *role = g_strndup(line, p - line);
            *rest = g_utf8_next_char(p);
            return speaker_of(role);
        }
    }
    return SPEAKER_UNKNOWN;
}

/* A transcript names its speakers, and a message in it runs until the next name. */
static bool read_transcript(struct reading *self, input *in)
{
    g_auto(exchange) open = {0};
    g_autoptr(GString) message = g_string_new(NULL);
    for (enum speaker speaker = SPEAKER_UNKNOWN;;) {
        g_autofree char *line = NULL;
        const char *rest = NULL;
        if (!input_line(in, RECORD_MAX_BYTES, &line, self->err))
            return false;
        enum speaker next = line ? speaker_before(line, &rest) : SPEAKER_OTHER;
        if (!next) {
            g_string_append(g_string_append_c(message, '\n'), line);
            continue;
        }
        if (!hear(self, &open, speaker, message->str))
            return false;
        if (!line)
            return finish(self, &open);
        speaker = next;
        g_string_assign(message, rest);
    }
}

static bool read_lines(struct reading *self, input *in)
{
    for (;;) {
        g_autofree char *line = NULL;
        if (!input_line(in, RECORD_MAX_BYTES, &line, self->err) || !give(self, line, NULL, 1))
            return false;
        if (!line)
            return true;
    }
}

/* Counts the lines near the start of a text that have some sign of a layout. */
struct survey {
    size_t lines, tabbed, answers;
};

static struct survey survey_text(const char *text)
{
    struct survey found = {0};
    for (const char *line = text, *rest; *(line += strspn(line, " \t\n")) && found.lines < 200;) {
        size_t length = strcspn(line, "\n");
        const char *tab = memchr(line, '\t', length);
        found.lines++;
        found.tabbed += tab && tab + strspn(tab, " \t") < line + length;
        found.answers += speaker_before(line, &rest) == SPEAKER_ASSISTANT;
        line += length;
    }
    return found;
}

static bool read_member(struct reading *self, input *in, const ponder_log_options *options)
{
    static const char *const TABLES[] = {"csv",  "tsv", "tab", "json",    "jsonl",   "ndjson",
                                         "xlsx", "xls", "ods", "numbers", "parquet", NULL};
    struct records_options table = {.columns = COLUMNS,
                                    .headerless_columns = 2,
                                    .mapping = options->columns ? options->columns : ""};
    bool is_table = options->columns || g_strv_contains(TABLES, input_extension(in));
    if (!is_table && !records_detect(in, &table, &is_table, self->err))
        return false;
    if (is_table)
        return read_records(self, in, &table);
    const char *text = input_window(in)->text, *rest = NULL;
    struct survey found = survey_text(text);
    if (found.answers > 1 || speaker_before(text + strspn(text, " \t\n"), &rest))
        return read_transcript(self, in);
    return 2 * found.tabbed > found.lines ? read_records(self, in, &table) : read_lines(self, in);
}

bool turns_read(const char *path, const ponder_log_options *options, turn_visitor *visit,
                void *data, ponder_error *err)
{
    struct input_options how = {
        .encoding = options->encoding, .progress = options->progress, .cancel = options->cancel};
    g_autoptr(input) in = input_open(path, &how, err);
    struct reading self = {visit, data, 0, NULL, err};
    for (bool found = true; found;)
        if (!in || !input_next(in, &found, err) || (found && !read_member(&self, in, options)))
            return false;
    return self.turns > 0 ||
           error_set(err, PONDER_ERROR_INPUT,
                     "%s holds no question: a log has `messages` or `conversations`, a column "
                     "called question, or one question a line; name other columns with --columns "
                     "question=NAME,answer=NAME",
                     strcmp(path, "-") == 0 ? "standard input" : path);
}
