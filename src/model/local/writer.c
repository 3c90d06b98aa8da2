/* Forced text is held back until the model has to choose, and is then encoded together with what
 * may follow it. The model so sees the tokens that it would have written itself: " Paris" as one,
 * not a space and then "Paris". */
#include "model/local/writer.h"

#include <math.h>

#include "base/error.h"
#include "base/random.h"
#include "model/backend.h"
#include "model/local/sampler.h"
#include "model/local/states.h"

/* A choice or a label that is still possible. */
struct option {
    size_t index;
    GArray *tokens;
};

struct writer {
    const struct vocabulary *vocabulary;
    const struct request *request;
    struct reply *reply;
    GArray *tokens;
    size_t segment;
    GString *held; /* written, but not yet encoded */

    /* In a choice, or among labels. */
    GArray *options;
    size_t depth;       /* how many tokens of the options have been written */
    GArray *candidates; /* the different tokens that come next in them */
    bool may_end;       /* one of them has no more tokens */

    /* In free text. */
    GString *text; /* the bytes of its tokens */
    size_t lead;   /* 1 if the first of them is the space that ended the text before */
    size_t n_drawn;

    /* In the last segment, if its states are wanted. */
    struct states *states;
    size_t text_start; /* the position of its first token */
    size_t n_heard;    /* the positions before this one have been through the model */
};

static void begin_segment(struct writer *w);

static const struct segment *current(const struct writer *w)
{
    return &w->request->segments[w->segment];
}

static void force(struct writer *w, const int32_t *tokens, size_t n)
{
    g_array_append_vals(w->tokens, tokens, n);
    w->reply->usage.prompt_tokens += n;
}

static size_t draw(struct writer *w, float *logits, size_t n)
{
    const struct request *request = w->request;
    w->reply->usage.completion_tokens++;
    return sampler_draw(w->vocabulary->kernel, logits, n,
                        (struct draw){request->temperature, request->top_p,
                                      random_bits(request->seed, w->tokens->len)});
}

/* A space belongs to the word after it. Takes one off the end, and tells if there was one. */
static bool take_space(GString *text)
{
    bool has_space = g_str_has_suffix(text->str, " ");
    g_string_truncate(text, text->len - has_space);
    return has_space;
}

static void end_segment(struct writer *w, char *text)
{
    w->reply->parts[w->segment++].text = text;
    begin_segment(w);
}

/* ---- Choices and labels ---- */

static struct option *option_at(const struct writer *w, size_t i)
{
    return &g_array_index(w->options, struct option, i);
}

static void option_clear(void *option)
{
    g_array_unref(((struct option *)option)->tokens);
}

/* The option's next token, or -1 at its end. */
static int32_t next_of(const struct writer *w, const struct option *option)
{
    return w->depth < option->tokens->len ? tokens_data(option->tokens)[w->depth] : -1;
}

static void list_candidates(struct writer *w)
{
    g_array_set_size(w->candidates, 0);
    w->may_end = false;
    for (size_t i = 0; i < w->options->len; i++) {
        int32_t token = next_of(w, option_at(w, i));
        w->may_end |= token < 0;
        if (token >= 0 && tokens_find(w->candidates, token) == w->candidates->len)
            g_array_append_val(w->candidates, token);
    }
}

/* Writes the tokens that the options agree on. Returns whether they then part. */
static bool reach_fork(struct writer *w)
{
    for (list_candidates(w); w->candidates->len == 1 && !w->may_end; list_candidates(w)) {
        force(w, tokens_data(w->candidates), 1);
        w->depth++;
    }
    return w->candidates->len > 0;
}

static bool offer(struct writer *w, const char *const *texts)
{
    g_array_set_size(w->options, 0);
    w->depth = 0;
    for (size_t i = 0; texts[i]; i++) {
        g_autoptr(GString) text = g_string_append(g_string_new(w->held->str), texts[i]);
        take_space(text);
        struct option option = {i, tokens_new()};
        tokenizer_encode(w->vocabulary->tokenizer, text->str, option.tokens);
        g_array_append_val(w->options, option);
    }
    return reach_fork(w);
}

static void end_choice(struct writer *w)
{
    const struct segment *segment = current(w);
    size_t choice = w->reply->parts[w->segment].choice = option_at(w, 0)->index;
    g_string_append(w->held, segment->choices[choice]);
    g_string_assign(w->held, take_space(w->held) ? " " : "");
    if (segment->ends_reply && segment->ends_reply[choice]) {
        w->reply->parts[w->segment].text = g_strdup(segment->choices[choice]);
        reply_finish(w->reply);
        return;
    }
    end_segment(w, g_strdup(segment->choices[choice]));
}

/* Where one option is the start of another, it is chosen by any token that goes on to no other. */
static float logit_of_the_rest(const struct writer *w, float *logits)
{
    float peak = -INFINITY;
    for (size_t i = 0; i < w->candidates->len; i++)
        logits[tokens_data(w->candidates)[i]] = -INFINITY;
    for (size_t i = 0; i < w->vocabulary->size; i++)
        peak = MAX(peak, logits[i]);
    return peak + logf(w->vocabulary->kernel->softmax(logits, w->vocabulary->size, 1));
}

/* The logit of each candidate, and after them that of ending here. */
static float *candidate_logits(const struct writer *w, float *logits)
{
    size_t n = w->candidates->len;
    float *few = g_new(float, n + 1);
    for (size_t i = 0; i < n; i++)
        few[i] = logits[tokens_data(w->candidates)[i]];
    few[n] = w->may_end ? logit_of_the_rest(w, logits) : -INFINITY;
    return few;
}

static void step_choice(struct writer *w, float *logits)
{
    g_autofree float *few = candidate_logits(w, logits);
    size_t drawn = draw(w, few, w->candidates->len + 1);
    int32_t token = drawn < w->candidates->len ? tokens_data(w->candidates)[drawn] : -1;
    for (size_t i = w->options->len; i-- > 0;)
        if (next_of(w, option_at(w, i)) != token)
            g_array_remove_index(w->options, i);
    if (token >= 0) {
        g_array_append_val(w->tokens, token);
        w->depth++;
    }
    if (!reach_fork(w))
        end_choice(w);
}

/* Labels that do not part at this token share its probability equally. */
static void step_labels(struct writer *w, float *logits)
{
    size_t n = w->candidates->len + 1;
    g_autofree float *few = candidate_logits(w, logits);
    g_autofree size_t *sharers = g_new0(size_t, n);
    w->vocabulary->kernel->softmax(few, n, 1);
    double total = 0;
    for (size_t i = 0; i < n; i++)
        total += few[i];
    for (size_t i = 0; i < w->options->len; i++)
        sharers[tokens_find(w->candidates, next_of(w, option_at(w, i)))]++;
    for (size_t i = 0; i < w->options->len; i++) {
        size_t next = tokens_find(w->candidates, next_of(w, option_at(w, i)));
        w->reply->probabilities[i] = few[next] / total / (double)sharers[next];
    }
    reply_finish(w->reply);
}

/* ---- Free text ---- */

static const char *text_of(const struct writer *w, int32_t token)
{
    return tokenizer_text(w->vocabulary->tokenizer, token);
}

static void pool_states(const struct writer *w)
{
    size_t n = MIN(w->n_heard, w->tokens->len) - w->text_start;
    g_autofree const char **texts = g_new(const char *, n);
    for (size_t i = 0; i < n; i++)
        texts[i] = text_of(w, tokens_data(w->tokens)[w->text_start + i]);
    states_pool(w->states, texts, n, w->lead, w->reply);
}

/* Ends the text after `length` bytes. The tokens that reach past that, or that end inside a
 * character, are taken back, and what they had of the text is held again. */
static void end_text(struct writer *w, size_t length, bool cut_off)
{
    size_t encoded = w->text->len;
    while (encoded > length || !g_utf8_validate(w->text->str, (gssize)encoded, NULL)) {
        encoded -= strlen(text_of(w, tokens_data(w->tokens)[w->tokens->len - 1]));
        g_array_set_size(w->tokens, w->tokens->len - 1);
    }
    g_autofree char *rest = g_utf8_make_valid(w->text->str + encoded, (gssize)(length - encoded));
    g_string_assign(w->held, length < w->lead ? " " : rest);

    if (w->states)
        pool_states(w);
    size_t start = MIN(w->lead, length);
    w->reply->parts[w->segment].cut_off = cut_off;
    end_segment(w, g_strndup(w->text->str + start, length - start));
}

/* Ends the text at the first stop in it, if the bytes from `news` on have completed one. */
static bool end_at_stop(struct writer *w, size_t news)
{
    const char *first = NULL;
    for (const char *const *stop = current(w)->stops; stop && *stop; stop++) {
        size_t from = MAX(news - MIN(news, strlen(*stop)), w->lead);
        const char *found = **stop ? strstr(w->text->str + from, *stop) : NULL;
        if (found && (!first || found < first))
            first = found;
    }
    if (first)
        end_text(w, first - w->text->str, false);
    return first != NULL;
}

static void force_text(struct writer *w, const char *text)
{
    g_autoptr(GArray) tokens = tokens_new();
    tokenizer_encode(w->vocabulary->tokenizer, text, tokens);
    force(w, tokens_data(tokens), tokens->len);
}

/* Lets the caller add to the text. Returns whether that ended it. */
static bool insert(struct writer *w)
{
    const struct request *request = w->request;
    if (!request->insert)
        return false;
    g_autofree char *so_far = g_utf8_make_valid(w->text->str + w->lead, -1);
    g_autofree char *more = request->insert(request->insert_data, so_far);
    if (!more)
        return false;

    size_t first = w->tokens->len, news = w->text->len;
    g_autofree char *valid = g_utf8_make_valid(more, -1);
    force_text(w, valid);
    for (size_t i = first; i < w->tokens->len; i++)
        g_string_append(w->text, text_of(w, tokens_data(w->tokens)[i]));
    return end_at_stop(w, news);
}

static void step_text(struct writer *w, float *logits)
{
    const struct vocabulary *v = w->vocabulary;
    for (size_t i = 0; i < v->banned->len; i++)
        logits[tokens_data(v->banned)[i]] = -INFINITY;
    for (int32_t token = 0; w->text->len < w->lead && (size_t)token < v->size; token++)
        if (text_of(w, token) && text_of(w, token)[0] != ' ')
            logits[token] = -INFINITY;

    w->n_heard = w->tokens->len;
    int32_t token = (int32_t)draw(w, logits, v->size);
    if (!text_of(w, token) || tokens_find(v->ends, token) < v->ends->len) {
        end_text(w, w->text->len, false);
        return;
    }

    size_t news = w->text->len;
    g_array_append_val(w->tokens, token);
    g_string_append(w->text, text_of(w, token));
    if (end_at_stop(w, news) || insert(w))
        return;
    if (++w->n_drawn == current(w)->max_tokens || w->tokens->len >= v->context)
        end_text(w, w->text->len, true);
}

/* ---- The row of segments ---- */

static void begin_segment(struct writer *w)
{
    const struct request *request = w->request;
    for (; w->segment < request->n_segments && current(w)->kind == SEGMENT_LITERAL; w->segment++) {
        w->reply->parts[w->segment].text = g_strdup(current(w)->literal);
        g_string_append(w->held, current(w)->literal);
    }

    if (request->labels) {
        offer(w, request->labels);
    } else if (w->segment == request->n_segments) {
        reply_finish(w->reply);
    } else if (current(w)->kind == SEGMENT_CHOICE) {
        if (!offer(w, current(w)->choices))
            end_choice(w);
    } else {
        w->lead = take_space(w->held);
        w->n_drawn = 0;
        force_text(w, w->held->str);
        g_string_truncate(w->text, 0);
        w->text_start = w->n_heard = w->tokens->len;
        if (request->wants_states && w->segment + 1 == request->n_segments)
            w->states = states_new(w->vocabulary->config);
    }
}

struct writer *writer_new(const struct vocabulary *vocabulary, const struct request *request,
                          struct reply *reply, GArray *prompt)
{
    struct writer *w = g_new(struct writer, 1);
    *w = (struct writer){
        .vocabulary = vocabulary,
        .request = request,
        .reply = reply,
        .tokens = prompt,
        .held = g_string_new(NULL),
        .options = g_array_new(FALSE, FALSE, sizeof(struct option)),
        .candidates = tokens_new(),
        .text = g_string_new(NULL),
    };
    g_array_set_clear_func(w->options, option_clear);
    reply->usage.prompt_tokens = prompt->len;
    begin_segment(w);
    return w;
}

void writer_free(struct writer *w)
{
    if (!w)
        return;
    g_array_unref(w->tokens);
    g_array_unref(w->options);
    g_array_unref(w->candidates);
    g_string_free(w->held, TRUE);
    g_string_free(w->text, TRUE);
    states_free(w->states);
    g_free(w);
}

const GArray *writer_tokens(const struct writer *w)
{
    return w->tokens;
}

size_t writer_may_skip(const struct writer *w)
{
    return MIN(w->states ? w->n_heard : SIZE_MAX, w->tokens->len - 1);
}

void writer_hear(struct writer *w, size_t position, size_t layer, const float *stream)
{
    if (w->states && position >= w->text_start)
        states_hear(w->states, position - w->text_start, layer, stream);
}

bool writer_is_done(const struct writer *w)
{
    return w->reply->text != NULL;
}

bool writer_check_room(const struct writer *w, ponder_error *err)
{
    if (writer_is_done(w) || w->tokens->len < w->vocabulary->context)
        return true;
    return error_set(
        err, PONDER_ERROR_CONTEXT,
        "a prompt of %u tokens leaves no room for a reply in the model's context of %zu",
        w->tokens->len, w->vocabulary->context);
}

bool writer_is_free(const struct writer *w)
{
    return !w->request->labels && current(w)->kind == SEGMENT_TEXT;
}

const GArray *writer_candidates(const struct writer *w)
{
    return writer_is_free(w) || w->may_end ? NULL : w->candidates;
}

void writer_step(struct writer *w, float *logits)
{
    if (w->request->labels)
        step_labels(w, logits);
    else if (writer_is_free(w))
        step_text(w, logits);
    else
        step_choice(w, logits);
}
