/* docs/solve.md describes the file. */
#include "model/verifier.h"

#include <math.h>

#include "base/error.h"
#include "base/input.h"
#include "base/json.h"

#define FORMAT "ponder-verifier"
#define VERSION 1
#define MAX_FILE_BYTES (16 << 20)
#define MAX_WEIGHT 1e9
#define DIGITS 6

/* verifier.json, which the build embeds. */
extern const char BUILT_IN_VERIFIER[];

ponder_verifier *verifier_new(const ponder_model *model)
{
    ponder_verifier *verifier = g_new(ponder_verifier, 1);
    *verifier = (ponder_verifier){
        .model = g_utf8_make_valid(model_name(model), -1),
        .weights_id = g_strdup(model_weights_id(model)),
        .size = model_state_size(model),
        .weights = g_new0(double, model_state_size(model)),
    };
    return verifier;
}

void ponder_verifier_free(ponder_verifier *verifier)
{
    if (!verifier)
        return;
    g_free(verifier->model);
    g_free(verifier->weights_id);
    g_free(verifier->weights);
    g_free(verifier);
}

static bool read_weight(const json_t *number, double *weight)
{
    *weight = json_number_value(number);
    return json_is_number(number) && fabs(*weight) <= MAX_WEIGHT;
}

static ponder_verifier *verifier_parse(const char *text, ponder_error *err)
{
    g_autoptr(json_t) file = json_loads(text, 0, NULL);
    json_int_t version = json_integer_value(json_object_get(file, "version"));
    if (g_strcmp0(json_get_string(file, "format"), FORMAT) != 0) {
        error_set(err, PONDER_ERROR_INPUT,
                  "this is not a whole verifier; `ponder train verifier` makes one");
        return NULL;
    }
    if (version > VERSION) {
        error_set(err, PONDER_ERROR_INPUT, "this verifier is from a newer ponder; upgrade");
        return NULL;
    }

    const json_t *weights = json_object_get(file, "weights");
    g_autoptr(ponder_verifier) verifier = g_new(ponder_verifier, 1);
    *verifier = (ponder_verifier){
        .model = g_strdup(json_get_string(file, "model")),
        .weights_id = g_strdup(json_get_string(file, "weights_id")),
        .size = json_array_size(weights),
        .weights = g_new(double, json_array_size(weights)),
    };
    bool whole = version == VERSION && verifier->model && verifier->weights_id &&
                 verifier->size > 0 && read_weight(json_object_get(file, "bias"), &verifier->bias);
    for (size_t i = 0; whole && i < verifier->size; i++)
        whole = read_weight(json_array_get(weights, i), &verifier->weights[i]);
    if (whole)
        return g_steal_pointer(&verifier);
    error_set(err, PONDER_ERROR_INPUT, "this verifier is damaged; train it again");
    return NULL;
}

ponder_verifier *ponder_verifier_open(const char *path, ponder_error *err)
{
    g_autofree char *text = input_read_text(path, MAX_FILE_BYTES, err);
    if (!text)
        return NULL;
    ponder_verifier *verifier = verifier_parse(text, err);
    if (!verifier)
        error_prefix(err, "%s", path);
    return verifier;
}

char *ponder_verifier_json(const ponder_verifier *verifier)
{
    json_t *weights = json_array();
    for (size_t i = 0; i < verifier->size; i++)
        json_array_append_new(weights, json_real(verifier->weights[i]));
    g_autoptr(json_t) file = json_pack("{ss si ss ss sf so}", "format", FORMAT, "version", VERSION,
                                       "model", verifier->model, "weights_id", verifier->weights_id,
                                       "bias", verifier->bias, "weights", weights);
    return json_dumps(file, JSON_REAL_PRECISION(DIGITS));
}

bool verifier_check(const ponder_verifier *verifier, const ponder_model *model, ponder_error *err)
{
    if (model_state_size(model) == 0)
        return error_set(err, PONDER_ERROR_INPUT,
                         "a trained verifier reads hidden states, and only the built-in engine "
                         "shows them; for %s, name a model as the verifier",
                         model_name(model));
    if (g_strcmp0(verifier->weights_id, model_weights_id(model)) != 0 ||
        verifier->size != model_state_size(model))
        return error_set(err, PONDER_ERROR_INPUT,
                         "the verifier was trained for %s, not for the weights and adapter in use; "
                         "`ponder train verifier` makes one for them",
                         verifier->model);
    return true;
}

ponder_verifier *verifier_built_in(const ponder_model *model)
{
    if (model_state_size(model) == 0)
        return NULL;
    g_autoptr(ponder_verifier) verifier = verifier_parse(BUILT_IN_VERIFIER, NULL);
    return verifier && verifier_check(verifier, model, NULL) ? g_steal_pointer(&verifier) : NULL;
}

double verifier_score(const ponder_verifier *verifier, const float *state)
{
    double score = verifier->bias;
    for (size_t i = 0; i < verifier->size; i++)
        score += verifier->weights[i] * state[i];
    return score;
}
