/* The vote on a fact.
 *
 * Each logged answer is one vote. The model's samples are not independent, since a model that is
 * wrong is often wrong every time, so all of them together have MODEL_VOTES. They may always
 * confirm the log's leading answer. For any other they count only if nearly all of them agree. */
#include "curate/ballot.h"
#include "curate/gist.h"

#define MODEL_VOTES 1.5
#define MODEL_SURE_SHARE 0.8
/* One or two samples cannot show that a model is sure. */
#define MODEL_MIN_SAMPLES 3
#define MAJORITY 0.6
#define SAME_NEARNESS 0.65

/* Answers of which any two agree. */
struct side {
    GArray *members; /* their indexes; the first stands for them all */
    uint64_t logged, sampled;
    double votes;
};

static void side_clear(void *side)
{
    g_array_unref(((struct side *)side)->members);
}

struct count {
    const struct ballot *ballot;
    GArray *sides;
    embedded *vectors; /* filled when first needed */
    ponder_error *err;
};

static bool embed_claims(struct count *self)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (size_t i = 0; i < self->ballot->answers->len; i++)
        g_ptr_array_add(texts, (char *)claim_text(ballot_at(self->ballot, i)->claim));
    return embedded_fill(self->vectors, self->ballot->meaning, texts, self->ballot->cancel,
                         self->err);
}

/* "Smith" agrees with "Ann Smith" and with "Bob Smith", so every member is asked. */
static bool fits(struct count *self, size_t answer, const struct side *side, bool *agrees)
{
    *agrees = true;
    for (size_t i = 0; *agrees && i < side->members->len; i++) {
        size_t member = g_array_index(side->members, size_t, i);
        enum agreement found =
            claims_compare(self->ballot->context, ballot_at(self->ballot, answer)->claim,
                           ballot_at(self->ballot, member)->claim);
        if (found == CLAIMS_UNDECIDED && !self->vectors->count && !embed_claims(self))
            return false;
        *agrees = found == CLAIMS_AGREE ||
                  (found == CLAIMS_UNDECIDED &&
                   embedded_nearness(self->vectors, answer, member) >= SAME_NEARNESS);
    }
    return true;
}

static bool take_sides(struct count *self)
{
    for (size_t answer = 0; answer < self->ballot->answers->len; answer++) {
        size_t at = 0;
        for (bool agrees = false; at < self->sides->len; at++) {
            if (!fits(self, answer, &g_array_index(self->sides, struct side, at), &agrees))
                return false;
            if (agrees)
                break;
        }
        if (at == self->sides->len)
            g_array_append_vals(
                self->sides, &(struct side){.members = g_array_new(FALSE, FALSE, sizeof(size_t))},
                1);
        struct side *side = &g_array_index(self->sides, struct side, at);
        g_array_append_val(side->members, answer);
        side->logged += ballot_at(self->ballot, answer)->logged;
        side->sampled += ballot_at(self->ballot, answer)->sampled;
    }
    return true;
}

static bool leads_log(const GArray *sides, const struct side *side)
{
    for (const struct side *other = (const struct side *)sides->data;
         other < (const struct side *)sides->data + sides->len; other++)
        if (other != side && other->logged >= side->logged)
            return false;
    return side->logged > 0;
}

static double model_votes(const struct ballot *ballot, const GArray *sides, const struct side *side)
{
    double share = (double)side->sampled / (double)MAX(ballot->samples, MODEL_MIN_SAMPLES);
    if (leads_log(sides, side))
        return MODEL_VOTES * share;
    /* Asked how long your delivery takes, a model says "3 to 5 days" every time. */
    const context *question = ballot->context;
    if (share < MODEL_SURE_SHARE || lexicon_has(question->known, CUE_OWN_AFFAIRS, &question->text))
        return 0;
    /* Its own answer never beats one from the log. Nor does it prove much by picking one of two
     * each time: a model that knows nothing says yes. */
    bool is_weak = (side->logged == 0 && ballot_at(ballot, 0)->logged > 0) ||
                   gist_asks(question->gist, "whether") ||
                   lexicon_has(question->known, CUE_CHOICE, &question->text);
    return is_weak ? 1 : MODEL_VOTES * share;
}

static int compare_sides(const void *a, const void *b)
{
    const struct side *first = a, *second = b;
    if (first->votes != second->votes)
        return first->votes > second->votes ? -1 : 1;
    return (first->sampled < second->sampled) - (first->sampled > second->sampled);
}

static const char *text_of(const struct ballot *ballot, const struct side *side)
{
    return ballot_at(ballot, g_array_index(side->members, size_t, 0))->text;
}

/* NULL if the first side has a clear majority. */
static const char *reason_to_hold(const GArray *sides, double margin)
{
    const struct side *side = (const struct side *)sides->data;
    if (sides->len == 0)
        return "there is no answer";
    double total = 0, logged = 0, next = sides->len > 1 ? side[1].votes : 0;
    for (size_t i = 0; i < sides->len; i++) {
        total += side[i].votes;
        logged += (double)side[i].logged;
    }
    double share = MAX(side->votes / MAX(total, 1e-9), (double)side->logged / MAX(logged, 1));
    if (side->votes - next >= margin - 1e-9 && share >= MAJORITY - 1e-9)
        return NULL;
    return next > 0           ? HELD_FOR_CONFLICT
           : side->logged > 0 ? "nothing confirms the answer"
                              : "the model does not know";
}

bool vote_count(const struct ballot *ballot, double margin, json_t *result, ponder_error *err)
{
    g_autoptr(GArray) sides = g_array_new(FALSE, FALSE, sizeof(struct side));
    g_array_set_clear_func(sides, side_clear);
    g_auto(embedded) vectors = {0};
    if (!take_sides(&(struct count){ballot, sides, &vectors, err}))
        return false;
    struct side *side = (struct side *)sides->data;
    uint64_t cast = ballot->samples;
    for (size_t i = 0; i < sides->len; i++) {
        side[i].votes = (double)side[i].logged + model_votes(ballot, sides, &side[i]);
        cast += side[i].logged;
    }
    g_array_sort(sides, compare_sides);

    json_t *candidates = json_array();
    for (size_t i = 0; i < MIN(sides->len, CANDIDATES_LISTED); i++)
        json_array_append_new(
            candidates, candidate_new(text_of(ballot, &side[i]), side[i].logged, side[i].sampled));
    const char *reason = reason_to_hold(sides, margin);
    json_object_update_new(
        result,
        json_pack("{ss* ss* sI sI so}", "answer", reason ? NULL : text_of(ballot, side), "reason",
                  reason, "votes", (json_int_t)(sides->len ? side->logged + side->sampled : 0),
                  "samples", (json_int_t)cast, "candidates", candidates));
    return true;
}
