/* The probabilities of labels: from the server's logprobs, or else from the one that it names. */
#include "model/remote_reply.h"

#include <math.h>
#include <string.h>

#include "base/list.h"
#include "model/remote_form.h"
#include "model/remote_text.h"

/* All that is known of a label that was merely named is that it is the likeliest. */
#define NAMED_PROBABILITY 0.9
/* Enough to get past a space or some markup to the label. */
#define LEAD_IN_TOKENS 6
#define NO_LABEL SIZE_MAX

struct scoring {
    const struct request *request;
    double *probabilities;
    GString *written; /* the literals, and the words that all labels start with */
    GStrv labels;     /* what is left of each, trimmed */
    size_t n_labels;
};

/* The one label that `token` is a start of. Case counts only if the labels need it to. */
static size_t label_of(const struct scoring *scoring, const char *token)
{
    g_autofree char *word = g_strstrip(g_strdup(token ? token : ""));
    size_t length = strlen(word);
    for (int exact = 0; length > 0 && exact <= 1; exact++) {
        size_t found = NO_LABEL;
        size_t matches = 0;
        for (size_t i = 0; i < scoring->n_labels; i++) {
            if ((exact ? strncmp : g_ascii_strncasecmp)(scoring->labels[i], word, length) == 0) {
                found = i;
                matches++;
            }
        }
        if (matches <= 1)
            return found;
    }
    return NO_LABEL;
}

/* Returns false if no label is among the likeliest tokens at this position. */
static bool read_position(const struct scoring *scoring, const json_t *position)
{
    double *probabilities = scoring->probabilities;
    memset(probabilities, 0, scoring->n_labels * sizeof *probabilities);
    const json_t *top = json_object_get(position, "top_logprobs");
    double least = 1;
    double listed = 0;
    bool any = false;
    for (size_t i = 0; i < json_array_size(top); i++) {
        const json_t *logprob = json_object_get(json_array_get(top, i), "logprob");
        if (!json_is_number(logprob))
            continue;
        double probability = exp(CLAMP(json_number_value(logprob), -100, 0));
        size_t label = label_of(scoring, json_get_string(json_array_get(top, i), "token"));
        least = fmin(least, probability);
        listed += probability;
        if (label != NO_LABEL) {
            probabilities[label] += probability;
            any = true;
        }
    }
    /* A label that is not listed has less than any that is, and than what they leave over. */
    double unlisted = fmin(least, fmax(1 - listed, 1e-9)) / 2;
    double sum = 0;
    for (size_t i = 0; i < scoring->n_labels; i++) {
        probabilities[i] = probabilities[i] > 0 ? probabilities[i] : unlisted;
        sum += probabilities[i];
    }
    for (size_t i = 0; i < scoring->n_labels; i++)
        probabilities[i] /= sum;
    return any;
}

/* After a prefill, the label is due at once, whatever the model would rather write. In a new
 * message it is due only where the model does come to one. */
static bool read_logprobs(const struct scoring *scoring, const json_t *positions, bool native)
{
    for (size_t i = 0; i < json_array_size(positions); i++) {
        const json_t *position = json_array_get(positions, i);
        const char *token = json_get_string(position, "token");
        bool is_lead_in = token && !token[strspn(token, " \n*`\"")];
        if (label_of(scoring, token) != NO_LABEL || (native && !is_lead_in))
            return read_position(scoring, position);
    }
    return false;
}

/* With NO_LABEL, the model has told nothing, and all are equally likely. */
static void favour(const struct scoring *scoring, size_t named)
{
    double n = (double)scoring->n_labels;
    for (size_t i = 0; i < scoring->n_labels; i++)
        scoring->probabilities[i] = named == NO_LABEL ? 1 / n
                                    : i == named      ? NAMED_PROBABILITY
                                                      : (1 - NAMED_PROBABILITY) / (n - 1);
}

static bool score(struct server *server, void *data, struct call *call)
{
    const struct scoring *scoring = data;
    const struct request *request = scoring->request;
    const char *const *labels = (const char *const *)scoring->labels;
    const char *written = scoring->written->str;
    g_autofree char *prefill = remote_prefill(written);
    bool native = false;
    if (!server_can_prefill(server, &native, call))
        return false;

    g_auto(instructed) prompt = instruct_choice(request, written, labels, false);
    bool at_once = native && g_ascii_isalpha(*labels[0]) && !server->omits_logprobs;
    struct query query = {.messages = native ? request->messages : prompt.messages,
                          .n_messages = native ? request->n_messages : prompt.n_messages,
                          .prefill = native ? prefill : NULL,
                          .max_tokens = at_once ? 1 : LEAD_IN_TOKENS,
                          .seed = request->seed,
                          .logprobs = true};
    query.max_tokens += native ? 0 : remote_estimate_text(written); /* it may be repeated */
    g_auto(completion) result = {0};
    if (!server_complete(server, &query, &result, call))
        return false;
    server->omits_logprobs = !result.logprobs;
    if (!result.thought && read_logprobs(scoring, result.logprobs, native))
        return true;

    size_t named = NO_LABEL;
    if (!remote_skip_choice(result.text, labels, false, &named) &&
        !remote_pick(server, request, written, labels, &named, call))
        return false;
    favour(scoring, named);
    return true;
}

/* The length of the whole words that all the labels start with. */
static size_t shared_words(const char *const *labels)
{
    size_t shared = 0;
    for (size_t n = 0; labels[0][n]; n++) {
        for (size_t i = 1; labels[i]; i++)
            if (labels[i][n] != labels[0][n])
                return shared;
        shared = g_ascii_isspace(labels[0][n]) ? n + 1 : shared;
    }
    return shared;
}

bool remote_score(struct fleet *fleet, const struct request *request, struct reply *reply,
                  const ponder_cancel *cancel, ponder_error *err)
{
    g_autoptr(GString) written = g_string_new(NULL);
    for (size_t i = 0; i < request->n_segments; i++) {
        reply->parts[i].text = g_strdup(request->segments[i].literal);
        g_string_append(written, request->segments[i].literal);
    }
    size_t shared = shared_words(request->labels);
    g_string_append_len(written, request->labels[0], (gssize)shared);

    size_t n_labels = list_length(request->labels);
    g_auto(GStrv) labels = g_new0(char *, n_labels + 1);
    for (size_t i = 0; i < n_labels; i++)
        labels[i] = g_strstrip(g_strdup(request->labels[i] + shared));
    struct scoring scoring = {request, reply->probabilities, written, labels, n_labels};
    return fleet_run(fleet, request->affinity, score, &scoring, &reply->usage, cancel, err);
}
