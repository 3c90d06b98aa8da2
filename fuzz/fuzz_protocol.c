/* D&Q's protocol, in both directions. The first line says what the rest is:
 *
 *     turn X    what a model says each time that it is asked, with form feeds between; the
 *               character X picks what its server is and can do
 *     body      the body of a server's response
 *     quote     text on its way into a prompt
 *     question  a question to take apart */
#include "fuzz.h"

#include "ask/parts.h"
#include "ask/prompts.h"
#include "model/remote.h"
#include "model/remote_body.h"
#include "model/remote_fleet.h"
#include "model/remote_text.h"
#include "model/remote_wire.h"

#define MOST_ROUND_TRIPS 16
#define QUOTE_BYTES 64
#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"
#define ZERO_WIDTH_SPACE "\xE2\x80\x8B"

/* ---- A turn ---- */

static const char *const CALLS[] = {" ArticleRetriever" PARAM_LABEL,
                                    " PageRetriever" PARAM_LABEL " Moonfall",
                                    " PageRetriever" PARAM_LABEL " Moonfall, Part 2",
                                    " PageRetriever" PARAM_LABEL " 月落(小说)",
                                    " Finish" PARAM_LABEL " Failed",
                                    NULL};
static const bool HAS_PARAM[] = {false, true, true, true, true};

enum { ANALYSIS = 1, CALL = 3, QUERY, N_SEGMENTS };
static const struct segment SEGMENTS[N_SEGMENTS] = {
    {SEGMENT_LITERAL, .literal = ANALYSIS_LABEL},
    {SEGMENT_TEXT, .stops = (const char *const[]){"\n##", "##", NULL}, .max_tokens = 24},
    {SEGMENT_LITERAL, .literal = FUNCTION_LABEL},
    {SEGMENT_CHOICE, .choices = CALLS, .ends_reply = HAS_PARAM},
    {SEGMENT_TEXT, .stops = (const char *const[]){"\n", "##", NULL}, .max_tokens = 8},
};

/* The model says each of these in turn, and then repeats the last. */
static struct {
    char **says;
    const char *finish_reason;
    int round_trips;
} script;

/* The linker puts this in the place of http_send(), so nothing is sent. */
__typeof__(http_send) __wrap_http_send;

bool __wrap_http_send(http_client *client, const struct http_request *request,
                      http_response *response, const ponder_cancel *cancel, ponder_error *err)
{
    (void)client, (void)cancel, (void)err;
    *response = (http_response){.status = 200,
                                .body = g_string_new("{}"),
                                .headers = g_hash_table_new(g_str_hash, g_str_equal)};
    if (!request->body)
        return true;
    g_assert_true(++script.round_trips <= MOST_ROUND_TRIPS);
    g_autoptr(json_t) reply = json_pack("{s[{s{ss} ss}]}", "choices", "message", "content",
                                        *script.says, "finish_reason", script.finish_reason);
    g_autofree char *body = json_dumps(reply, JSON_COMPACT);
    g_string_assign(response->body, body);
    script.says += script.says[1] != NULL;
    return true;
}

/* One model serves every input, so its server must forget what the last one showed of it. */
static ponder_model *model_of_kind(unsigned kind)
{
    static ponder_model *model;
    if (!model) {
        ponder_model_options options = ponder_model_options_default();
        options.name = "any";
        options.urls = (const char *const[]){"http://model.invalid/v1", NULL};
        model = ponder_model_open(&options, NULL);
    }
    struct server *server = fleet_first(remote_fleet(model));
    server->quirks = 0;
    server->prefill = !(kind & 1) ? PREFILL_NONE : kind & 2 ? PREFILL_ECHOED : PREFILL_PLAIN;
    server->dialect = kind & 4 ? DIALECT_LLAMA_CPP : DIALECT_OPENAI;
    script.finish_reason = kind & 8 ? "length" : "stop";
    return model;
}

static void check_turn(const struct reply *reply, const char *said)
{
    const struct part *parts = reply->parts;
    g_assert_true(g_str_has_prefix(reply->text, ANALYSIS_LABEL));
    g_assert_null(strstr(parts[ANALYSIS].text, "##"));
    g_assert_true(parts[CALL].choice < G_N_ELEMENTS(HAS_PARAM));
    g_assert_cmpstr(parts[CALL].text, ==, CALLS[parts[CALL].choice]);

    const char *query = parts[QUERY].text;
    g_assert_true(HAS_PARAM[parts[CALL].choice] == !query);
    g_assert_true(!query || (!strchr(query, '\n') && !strstr(query, "##")));
    /* No character was cut in two. */
    g_assert_true(strstr(said, REPLACEMENT_CHARACTER) ||
                  !strstr(reply->text, REPLACEMENT_CHARACTER));
}

/* Whatever the model says, a few round trips give a call from the menu, or the one failure. */
static void read_turn(unsigned kind, const char *said)
{
    g_auto(GStrv) says = g_strsplit(said, "\f", -1);
    if (!*says)
        return;
    script.says = says;
    script.round_trips = 0;
    const struct request request = {&(struct message){ROLE_USER, "Whose is it?"}, 1,
                                    .segments = SEGMENTS, .n_segments = N_SEGMENTS};
    struct reply reply;
    ponder_error err;
    if (model_run(model_of_kind(kind), &request, &reply, 1, NULL, &err))
        check_turn(&reply, said);
    else
        g_assert_nonnull(strstr(err.message, "names none of the choices"));
    reply_clear(&reply);
}

/* ---- The rest ---- */

static void read_body(const uint8_t *data, size_t size)
{
    g_autoptr(GString) body = g_string_new_len((const char *)data, (gssize)size);
    g_autoptr(json_t) reply = remote_parse_body(&(http_response){.body = body});
    const struct query query = {.prefill = ANALYSIS_LABEL, .max_tokens = 8};
    for (int ollama = 0; ollama <= 1 && !remote_find_error(reply); ollama++) {
        const struct server server = {.dialect = ollama ? DIALECT_OLLAMA : DIALECT_OPENAI,
                                      .prefill = PREFILL_ECHOED};
        g_auto(completion) result = {0};
        ponder_usage usage = {0};
        if (!wire_read(&server, &query, reply, &result, &usage))
            continue;
        g_assert_true(g_utf8_validate(result.text, -1, NULL));
        g_assert_true(usage.prompt_tokens > 0 && usage.cached_tokens <= usage.prompt_tokens);
    }
}

/* Nothing in a quote can pass for a label or a control token. */
static void quote(const char *bytes)
{
    g_autofree char *whole = prompt_quote(bytes, SIZE_MAX), *cut = prompt_quote(bytes, QUOTE_BYTES);
    const char *const quotes[] = {whole, cut};
    for (size_t i = 0; i < G_N_ELEMENTS(quotes); i++) {
        g_assert_true(g_utf8_validate(quotes[i], -1, NULL));
        g_assert_true(!strpbrk(quotes[i], "\n\r\f\v\x1b") && !strstr(quotes[i], "##") &&
                      !strstr(quotes[i], "<|"));
    }
    /* The spaces that break up labels come on top. */
    g_assert_true(strlen(cut) <= 2 * QUOTE_BYTES);

    g_autofree char *defused = remote_defuse(bytes);
    g_assert_true(!strstr(defused, "<|") && !strstr(defused, "[INST]") && !strstr(defused, "</s>"));
    remote_restore(defused);
    g_assert_true(strstr(bytes, ZERO_WIDTH_SPACE) || g_str_equal(defused, bytes));
}

/* The parts are different stretches of the question, and none is all of it. */
static void take_apart(const char *asked)
{
    g_autofree char *question = parts_unfold(asked);
    g_auto(GStrv) parts = parts_find(fuzz_analyzer(), question, "Ada Venn");
    for (char **part = parts; *part; part++) {
        g_assert_true(**part && g_utf8_validate(*part, -1, NULL));
        g_assert_true(strstr(question, *part) && strlen(*part) < strlen(question));
        g_assert_false(g_strv_contains((const char *const *)part + 1, *part));
        g_autofree char *simpler = parts_replace(question, *part, "Bo Orr");
        g_assert_nonnull(strstr(simpler, "Bo Orr"));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *kind = fuzz_take_line(&data, &size);
    g_autofree char *bytes = g_strndup((const char *)data, size);
    g_autofree char *text = g_utf8_make_valid(bytes, -1);
    if (g_str_has_prefix(kind, "turn "))
        read_turn((guchar)kind[strlen("turn ")], text);
    else if (g_str_equal(kind, "body"))
        read_body(data, size);
    else if (g_str_equal(kind, "quote"))
        quote(bytes);
    else if (g_str_equal(kind, "question"))
        take_apart(text);
    return 0;
}
