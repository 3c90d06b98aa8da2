#include "teach/sft_read.h"

#include <string.h>

#include "base/error.h"
#include "base/names.h"
#include "base/records.h"

/* Rows that merely open alike, say with "Hello", must not make one huge step. */
#define MOST_INFERRED_EXAMPLES 16
/* Of all the examples together: 2 GB. */
#define MOST_TOKENS ((size_t)1 << 29)

enum { MESSAGES, PROMPT, COMPLETION, GROUP, TOOLS };
static const char *const COLUMNS[] = {"messages", "prompt", "completion", "group", "tools", NULL};

/* An example while its dialogue is not yet known. */
struct draft {
    struct example example;
    size_t n_history; /* the tokens of the messages before it */
    size_t index;     /* in the file */
    size_t dialogue;  /* the index of one of its examples */
    bool may_join;    /* it is alone in its row, and that has no group */
};

struct reading {
    const struct local_files *files;
    const ponder_train_options *options;
    records *reader;
    struct sft_data *data;
    GArray *drafts;
    size_t n_tokens;
    GHashTable *groups; /* a name to its dialogue */

    /* The row under way. */
    GArray *messages;
    GArray *taught; /* the indexes of the messages with a loss */
};

/* ---- The messages of a row ---- */

static bool is_filled(const json_t *value)
{
    return value && !json_is_null(value) && !(json_is_array(value) && json_array_size(value) == 0);
}

/* Content is text, or a list of parts that are. */
static char *read_content(const json_t *content)
{
    if (!json_is_array(content))
        return g_strdup(json_string_value(content));
    g_autoptr(GString) text = g_string_new(NULL);
    size_t i;
    const json_t *part;
    json_array_foreach (content, i, part) {
        if (!json_get_string(part, "text"))
            return NULL;
        g_string_append(text, json_get_string(part, "text"));
    }
    return g_strdup(text->str);
}

static void message_clear(void *message)
{
    g_free((char *)((struct message *)message)->text);
}

static void add_message(struct reading *r, struct message message, bool may_teach)
{
    if (may_teach && message.role == ROLE_ASSISTANT && r->messages->len > 0)
        g_array_append_val(r->taught, r->messages->len);
    g_array_append_val(r->messages, message);
}

static bool read_message(struct reading *r, const json_t *message, bool may_teach,
                         ponder_error *err)
{
    const char *name = json_get_string(message, "role");
    size_t role;
    ponder_error problem;
    if (!name)
        return records_fail(r->reader, err, "a message has no \"role\"");
    if (!names_find(ROLE_NAMES, name, "role", &role, &problem))
        return records_fail(r->reader, err, "%s", problem.message);
    if (is_filled(json_object_get(message, "tool_calls")))
        return records_fail(r->reader, err, "write a message's tool_calls as text in its content");
    char *text = read_content(json_object_get(message, "content"));
    if (!text)
        return records_fail(r->reader, err, "the \"content\" of a message is not text");

    /* OpenAI's format leaves a turn out of the loss with a weight of 0. */
    const char *weight = json_get_string(message, "weight");
    add_message(r, (struct message){(enum role)role, text},
                may_teach && !(weight && g_ascii_strtod(weight, NULL) == 0));
    return true;
}

static bool read_column(struct reading *r, size_t column, ponder_error *err)
{
    const json_t *value = records_value(r->reader, column), *message;
    const char *text = records_text(r->reader, column);
    if (text && column != MESSAGES) {
        if (!*text)
            return records_fail(r->reader, err, "\"%s\" is empty", COLUMNS[column]);
        add_message(r,
                    (struct message){column == PROMPT ? ROLE_USER : ROLE_ASSISTANT, g_strdup(text)},
                    column == COMPLETION);
        return true;
    }
    if (json_array_size(value) == 0)
        return records_fail(r->reader, err, "\"%s\" is not a list of messages", COLUMNS[column]);
    size_t i;
    json_array_foreach (value, i, message)
        if (!read_message(r, message, column != PROMPT, err))
            return false;
    return true;
}

static bool read_messages(struct reading *r, ponder_error *err)
{
    g_array_set_size(r->messages, 0);
    g_array_set_size(r->taught, 0);
    if (is_filled(records_value(r->reader, TOOLS)))
        return records_fail(r->reader, err, "write the \"tools\" as text in a system message");
    if (records_value(r->reader, PROMPT) && records_value(r->reader, COMPLETION)) {
        if (!read_column(r, PROMPT, err) || !read_column(r, COMPLETION, err))
            return false;
    } else if (!records_value(r->reader, MESSAGES)) {
        return records_fail(r->reader, err,
                            "a row needs \"messages\", or \"prompt\" and \"completion\"");
    } else if (!read_column(r, MESSAGES, err)) {
        return false;
    }
    return r->taught->len > 0 ||
           records_fail(r->reader, err, "there is no reply of the assistant to learn from");
}

/* ---- Its examples ---- */

static const struct message *messages_of(const struct reading *r)
{
    return (const struct message *)(const void *)r->messages->data;
}

static struct draft encode(const struct reading *r, size_t turn)
{
    GArray *tokens = tokens_new();
    struct draft draft = {.n_history =
                              chat_encode(r->files->chat, messages_of(r), turn, turn, tokens)};
    draft.example.n_prompt = tokens->len;
    chat_encode_reply(r->files->chat, messages_of(r)[turn].text, tokens);
    draft.example.n = tokens->len;
    draft.example.tokens =
        g_realloc_n(g_array_free(tokens, FALSE), draft.example.n, sizeof(int32_t));
    return draft;
}

/* The row's last example is its longest. One that is far too long is not even encoded. */
static size_t row_tokens_at_least(const struct reading *r, size_t limit, struct draft *last)
{
    size_t turn = g_array_index(r->taught, guint, r->taught->len - 1);
    size_t fewest = chat_fewest_tokens(r->files->chat, messages_of(r), turn + 1);
    if (fewest > limit)
        return fewest;
    *last = encode(r, turn);
    return last->example.n;
}

static bool leave_out(struct reading *r, size_t n_tokens, size_t limit, ponder_error *err)
{
    if (r->data->too_long++ == 0)
        r->data->first_too_long = records_line(r->reader);
    return r->options->skip_long ||
           records_fail(r->reader, err,
                        "the example has at least %zu tokens, and %s is %zu; shorten it, or leave "
                        "such rows out with --skip-long",
                        n_tokens,
                        limit == r->files->config.context ? "the model's context" : "--max-tokens",
                        limit);
}

/* The dialogue of a row that starts at this index: its own, unless it names an earlier group. */
static size_t named_dialogue(struct reading *r, const char *group, size_t row)
{
    if (!g_hash_table_contains(r->groups, group))
        g_hash_table_insert(r->groups, g_strdup(group), g_memdup2(&row, sizeof row));
    return *(size_t *)g_hash_table_lookup(r->groups, group);
}

static bool add_row(struct reading *r, ponder_error *err)
{
    size_t limit = MIN((size_t)r->options->max_tokens, r->files->config.context);
    struct draft last = {0};
    size_t n_tokens = row_tokens_at_least(r, limit, &last), row = r->drafts->len;
    if (n_tokens > limit) {
        g_free(last.example.tokens);
        return leave_out(r, n_tokens, limit, err);
    }

    const char *group = records_text(r->reader, GROUP);
    bool is_named = group && *group;
    for (guint i = 0; i < r->taught->len; i++) {
        struct draft draft =
            i + 1 < r->taught->len ? encode(r, g_array_index(r->taught, guint, i)) : last;
        draft.index = r->drafts->len;
        draft.dialogue = is_named ? named_dialogue(r, group, row) : row;
        draft.may_join = !is_named && r->taught->len == 1;
        r->n_tokens += draft.example.n;
        r->data->longest = MAX(r->data->longest, draft.example.n);
        g_array_append_val(r->drafts, draft);
    }
    return r->n_tokens <= MOST_TOKENS ||
           records_fail(r->reader, err, "the examples have over %zu tokens in all", MOST_TOKENS);
}

/* ---- Dialogues ---- */

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int by_history(const void *first, const void *second)
{
    const struct draft *a = first, *b = second;
    int order = tokens_compare(a->example.tokens, a->n_history, b->example.tokens, b->n_history);
    return order ? order : compare_sizes(a->index, b->index);
}

static int by_dialogue(const void *first, const void *second)
{
    const struct draft *a = first, *b = second;
    return a->dialogue != b->dialogue ? compare_sizes(a->dialogue, b->dialogue)
                                      : compare_sizes(a->index, b->index);
}

/* A lone example joins the dialogue of one whose whole prompt its own starts with. */
static void infer_dialogues(GArray *list)
{
    g_array_sort(list, by_history);
    struct draft *drafts = (struct draft *)(void *)list->data;
    const struct draft *root = NULL;
    size_t n_joined = 0;
    for (struct draft *d = drafts; d < drafts + list->len; d++) {
        if (!d->may_join)
            continue;
        if (!root || ++n_joined == MOST_INFERRED_EXAMPLES ||
            tokens_in_common(root->example.tokens, root->n_history, d->example.tokens,
                             d->n_history) < root->n_history) {
            root = d;
            n_joined = 0;
        }
        d->dialogue = root->index;
    }
}

/* Moves the examples from the drafts to the data. */
static void gather_dialogues(struct sft_data *data, GArray *list)
{
    g_array_sort(list, by_dialogue);
    const struct draft *drafts = (const struct draft *)(void *)list->data;
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_array_set_size(data->examples, list->len);
    for (size_t i = 0; i < list->len; i++) {
        struct example *example = &g_array_index(data->examples, struct example, i);
        *example = drafts[i].example;
        if (i == 0 || drafts[i].dialogue != drafts[i - 1].dialogue)
            g_array_append_vals(data->dialogues, &(struct dialogue){example, 0}, 1);
        g_array_index(data->dialogues, struct dialogue, data->dialogues->len - 1).n++;

        const uint64_t sizes[] = {data->dialogues->len, example->n, example->n_prompt};
        g_checksum_update(hash, (const guchar *)sizes, sizeof sizes);
        g_checksum_update(hash, (const guchar *)example->tokens,
                          (gssize)(example->n * sizeof *example->tokens));
    }
    data->digest = g_strndup(g_checksum_get_string(hash), 32);
}

static bool read_rows(struct reading *r, const char *path, ponder_error *err)
{
    while (records_next(r->reader))
        if (!read_messages(r, err) || !add_row(r, err))
            return false;
    return records_finish(r->reader, err) &&
           (r->drafts->len > 0 || error_set(err, PONDER_ERROR_INPUT, "%s has no examples%s", path,
                                            r->data->too_long ? " that are short enough" : ""));
}

struct sft_data *sft_read(const char *path, const struct local_files *files,
                          const ponder_train_options *options, const ponder_model_options *model,
                          ponder_error *err)
{
    const struct records_options format = {.columns = COLUMNS,
                                           .encoding = options->encoding,
                                           .progress = model->progress,
                                           .cancel = model->cancel};
    g_autoptr(records) reader = records_open(path, &format, err);
    if (!reader)
        return NULL;

    g_autoptr(sft_data) data = g_new0(struct sft_data, 1);
    data->examples = g_array_new(FALSE, FALSE, sizeof(struct example));
    data->dialogues = g_array_new(FALSE, FALSE, sizeof(struct dialogue));
    g_autoptr(GArray) drafts = g_array_new(FALSE, FALSE, sizeof(struct draft));
    g_autoptr(GHashTable) groups = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GArray) messages = g_array_new(FALSE, FALSE, sizeof(struct message));
    g_autoptr(GArray) taught = g_array_new(FALSE, FALSE, sizeof(guint));
    g_array_set_clear_func(messages, message_clear);
    bool ok = read_rows(
        &(struct reading){files, options, reader, data, drafts, 0, groups, messages, taught}, path,
        err);
    if (ok)
        infer_dialogues(drafts);
    gather_dialogues(data, drafts);
    return ok ? g_steal_pointer(&data) : NULL;
}

void sft_free(struct sft_data *data)
{
    if (!data)
        return;
    for (guint i = 0; i < data->examples->len; i++)
        g_free(g_array_index(data->examples, struct example, i).tokens);
    g_array_unref(data->examples);
    g_array_unref(data->dialogues);
    g_free(data->digest);
    g_free(data);
}
