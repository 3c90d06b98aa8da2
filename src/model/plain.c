/* One reply with no search, which the caller may hear as it grows. */
#include <string.h>

#include "base/error.h"
#include "model/model.h"

#define REPLACEMENT "\uFFFD"

struct listening {
    const ponder_chat_options *options;
    size_t told_bytes;
};

static void tell(struct listening *listening, const char *news, size_t length)
{
    if (length == 0)
        return;
    g_autofree char *piece = g_strndup(news, length);
    listening->told_bytes += length;
    listening->options->piece(listening->options->piece_data, piece);
}

static bool may_begin_stop(const char *text, const char *const *stops)
{
    for (; stops && *stops; stops++)
        if (g_str_has_prefix(*stops, text))
            return true;
    return false;
}

/* A request's `insert` that only listens. It holds back an end that may yet become a stop, and
 * the bytes of an unfinished character, which it is shown as replacement characters. */
static char *overhear(void *data, const char *text)
{
    struct listening *listening = data;
    g_autofree char *news = g_strdup(text + listening->told_bytes);
    while (g_str_has_suffix(news, REPLACEMENT))
        news[strlen(news) - strlen(REPLACEMENT)] = '\0';
    const char *end = news;
    while (*end && !may_begin_stop(end, listening->options->stops))
        end = g_utf8_next_char(end);
    tell(listening, news, end - news);
    return NULL;
}

/* A conversation keeps its first user message, and so stays on the server that has it cached. */
static uint64_t affinity_of(const ponder_message *messages, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (messages[i].role == PONDER_ROLE_USER)
            return g_str_hash(messages[i].text);
    return 0;
}

static bool check_options(const ponder_chat_options *options, ponder_error *err)
{
    if (options->max_tokens >= 1 && options->temperature >= 0 && options->top_p > 0 &&
        options->top_p <= 1)
        return true;
    return error_set(err, PONDER_ERROR_INPUT,
                     "a reply needs a positive max_tokens, a temperature from 0 and a top_p over 0 "
                     "and up to 1; start from ponder_chat_options_default()");
}

const char *ponder_model_name(const ponder_model *model)
{
    return model_name(model);
}

ponder_chat_options ponder_chat_options_default(void)
{
    return (ponder_chat_options){.max_tokens = 1024, .temperature = 0.7, .top_p = 1};
}

ponder_chat_result *ponder_chat(ponder_model *model, const ponder_message *messages,
                                size_t n_messages, const ponder_chat_options *options,
                                ponder_error *err)
{
    static const enum role ROLES[] = {[PONDER_ROLE_SYSTEM] = ROLE_SYSTEM,
                                      [PONDER_ROLE_USER] = ROLE_USER,
                                      [PONDER_ROLE_ASSISTANT] = ROLE_ASSISTANT};
    const ponder_chat_options chosen = options ? *options : ponder_chat_options_default();
    if (!check_options(&chosen, err))
        return NULL;
    g_autofree struct message *turns = g_new(struct message, n_messages);
    for (size_t i = 0; i < n_messages; i++)
        turns[i] = (struct message){ROLES[messages[i].role], messages[i].text};

    struct listening listening = {.options = &chosen};
    const struct request request = {
        .messages = turns,
        .n_messages = n_messages,
        .segments = &(struct segment){.kind = SEGMENT_TEXT,
                                      .stops = chosen.stops,
                                      .max_tokens = (size_t)chosen.max_tokens},
        .n_segments = 1,
        .temperature = chosen.temperature,
        .top_p = chosen.top_p,
        .seed = chosen.seed,
        .affinity = affinity_of(messages, n_messages),
        .insert = chosen.piece ? overhear : NULL,
        .insert_data = &listening,
    };
    struct reply reply;
    ponder_chat_result *result = NULL;
    if (model_run(model, &request, &reply, 1, chosen.cancel, err)) {
        result = g_new(ponder_chat_result, 1);
        *result =
            (ponder_chat_result){g_steal_pointer(&reply.text), reply.parts[0].cut_off, reply.usage};
        const char *rest = result->text + listening.told_bytes;
        if (chosen.piece)
            tell(&listening, rest, strlen(rest));
    }
    reply_clear(&reply);
    return result;
}

void ponder_chat_result_free(ponder_chat_result *result)
{
    if (!result)
        return;
    g_free(result->text);
    g_free(result);
}
