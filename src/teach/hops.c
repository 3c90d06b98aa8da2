#include "teach/hops.h"

#include <string.h>

#include "ask/compute.h"
#include "ask/term_sets.h"
#include "jobs/evidence.h"

#define DEPTH 10
/* Only this many of the question's own hits are taken to be about it. */
#define NEAR_HITS 5
#define MOST_HOPS 4
/* A page with this share of the question's key words needs no other to lead to it. */
#define WHOLE_COVERAGE 0.75
/* One that only a search for the answer finds must have this share, with the pages that lead to it.
 */
#define LEAST_COVERAGE 0.5

bool hops_have(const ponder_hits *hops, const char *title)
{
    for (size_t i = 0; i < ponder_hits_count(hops); i++)
        if (strcmp(ponder_hits_get(hops, i)->title, title) == 0)
            return true;
    return false;
}

static void add_hop(ponder_hits *hops, const ponder_hit *hit)
{
    if (!hops_have(hops, hit->title))
        hits_add(hops, hit);
}

static ponder_hits *search(const struct exercise *exercise, const char *query, ponder_error *err)
{
    return ponder_source_search(exercise->source, query, PONDER_ANY_KIND, DEPTH, exercise->cancel,
                                err);
}

static ponder_hits *search_with_answer(const struct exercise *exercise, ponder_error *err)
{
    const char *answer = json_string_value(json_array_get(exercise->question->answers, 0));
    g_autofree char *query = g_strdup_printf("%s %.*s", exercise->query, PAGE_BYTES, answer);
    return search(exercise, query, err);
}

static bool holds_answer(const struct exercise *exercise, const ponder_hit *hit)
{
    g_autofree char *whole = g_strconcat(hit->title, ": ", hit->text, NULL);
    return match_holds(exercise->words, exercise->question,
                       hit->kind == PONDER_PAIRS ? hit->text : whole);
}

/* ---- From the gold passages ---- */

/* Takes over `hits`, and fails if they are NULL. */
static bool add_gold(const struct exercise *exercise, ponder_hits *hits, ponder_hits *hops)
{
    for (size_t i = 0; hits && i < ponder_hits_count(hits); i++) {
        const ponder_hit *hit = ponder_hits_get(hits, i);
        if (evidence_match(exercise->question, hit->id, hit->title) >= 0)
            add_hop(hops, hit);
    }
    ponder_hits_free(hits);
    return hits != NULL;
}

static bool find_gold(const struct exercise *exercise, ponder_hits *hops, ponder_error *err)
{
    const json_t *titles = exercise->question->titles;
    size_t wanted = evidence_count(exercise->question);
    bool ok = add_gold(exercise, search(exercise, exercise->query, err), hops);
    for (size_t i = 0; ok && i < json_array_size(titles) && ponder_hits_count(hops) < wanted; i++) {
        const char *title = json_string_value(json_array_get(titles, i));
        ok = add_gold(exercise, source_page(exercise->source, title, NULL, exercise->cancel, err),
                      hops) &&
             (hops_have(hops, title) || add_gold(exercise, search(exercise, title, err), hops));
    }
    return ok && (ponder_hits_count(hops) >= wanted ||
                  add_gold(exercise, search_with_answer(exercise, err), hops));
}

/* ---- From the answer alone ---- */

/* The share of the question's key words that stand in the hops and in `more`, which may be NULL. */
static double covered(const struct exercise *exercise, const ponder_hits *hops,
                      const ponder_hit *more)
{
    g_autoptr(GHashTable) asked = key_terms(exercise->words, exercise->query);
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i <= ponder_hits_count(hops); i++) {
        const ponder_hit *hit = i < ponder_hits_count(hops) ? ponder_hits_get(hops, i) : more;
        if (hit)
            add_terms(add_terms(present, exercise->words, hit->title, 0), exercise->words,
                      hit->text, 0);
    }
    return coverage(asked, present);
}

static bool names(const struct exercise *exercise, const char *text, const ponder_hit *hit)
{
    return hit->kind == PONDER_PASSAGES && evidence_names(exercise->words, text, hit->title);
}

static bool leads_to(const struct exercise *exercise, const ponder_hit *from, const ponder_hit *to)
{
    if (to->kind == PONDER_PAIRS)
        return evidence_is_part(exercise->words, to->title, exercise->query, from->text);
    return names(exercise, from->text, to) || names(exercise, to->text, from);
}

/* The hit that leads to `holder` and adds most of the question's words to it, if one adds any. */
static const ponder_hit *find_bridge(const struct exercise *exercise, const ponder_hits *near,
                                     const ponder_hit *holder)
{
    g_autoptr(ponder_hits) alone = hits_new();
    hits_add(alone, holder);
    double most = covered(exercise, alone, NULL);
    const ponder_hit *bridge = NULL;
    for (size_t i = 0; i < MIN(ponder_hits_count(near), NEAR_HITS); i++) {
        const ponder_hit *hit = ponder_hits_get(near, i);
        bool is_needed =
            most < WHOLE_COVERAGE || (!bridge && names(exercise, exercise->query, hit));
        if (is_needed && covered(exercise, alone, hit) > most && leads_to(exercise, hit, holder)) {
            bridge = hit;
            most = covered(exercise, alone, hit);
        }
    }
    return bridge;
}

/* Of the hits that hold the answer, the first that is about the question, with its bridge. */
static void add_chain(const struct exercise *exercise, const ponder_hits *near,
                      const ponder_hits *candidates, ponder_hits *hops)
{
    for (size_t i = 0; i < ponder_hits_count(candidates) && ponder_hits_count(hops) == 0; i++) {
        const ponder_hit *holder = ponder_hits_get(candidates, i);
        if (!holds_answer(exercise, holder))
            continue;
        g_autoptr(ponder_hits) chain = hits_new();
        const ponder_hit *bridge = find_bridge(exercise, near, holder);
        if (bridge)
            hits_add(chain, bridge);
        bool is_top = candidates == near && i == 0;
        if (!is_top && covered(exercise, chain, holder) < LEAST_COVERAGE)
            continue;
        if (bridge)
            add_hop(hops, bridge);
        add_hop(hops, holder);
    }
}

static bool has_namesake(const struct exercise *exercise, const ponder_hits *hops,
                         const ponder_hit *hit)
{
    for (size_t i = 0; i < ponder_hits_count(hops); i++)
        if (names(exercise, ponder_hits_get(hops, i)->title, hit))
            return true;
    return false;
}

/* Adds the pages that the question names: those that bring more of its words, and others until
 * there are `wanted`. */
static void add_named(const struct exercise *exercise, const ponder_hits *near, size_t wanted,
                      ponder_hits *hops)
{
    for (size_t i = 0; i < MIN(ponder_hits_count(near), NEAR_HITS); i++) {
        const ponder_hit *hit = ponder_hits_get(near, i);
        size_t n = ponder_hits_count(hops);
        if (n < MOST_HOPS && names(exercise, exercise->query, hit) &&
            !has_namesake(exercise, hops, hit) &&
            (n < wanted || covered(exercise, hops, hit) > covered(exercise, hops, NULL)))
            add_hop(hops, hit);
    }
}

/* A comparison, a verdict or a difference stands in no page. It rests on those that the question
 * names, or else on the best hit. */
static void add_subjects(const struct exercise *exercise, const ponder_hits *near,
                         ponder_hits *hops)
{
    add_named(exercise, near, 2, hops);
    const ponder_hit *top = ponder_hits_get(near, 0);
    if (top && ponder_hits_count(hops) < 2 &&
        covered(exercise, hops, top) > MAX(covered(exercise, hops, NULL), LEAST_COVERAGE))
        add_hop(hops, top);
}

static bool infer(const struct exercise *exercise, ponder_hits *hops, ponder_error *err)
{
    g_autoptr(ponder_hits) near = search(exercise, exercise->query, err);
    if (!near)
        return false;
    if (match_is_choice(exercise->words, exercise->question)) {
        add_subjects(exercise, near, hops);
        return true;
    }
    add_chain(exercise, near, near, hops);
    if (ponder_hits_count(hops) == 0) {
        g_autoptr(ponder_hits) far = search_with_answer(exercise, err);
        if (!far)
            return false;
        add_chain(exercise, near, far, hops);
    }
    g_autofree char *topic = compute_topic(exercise->query);
    if (ponder_hits_count(hops) > 0)
        add_named(exercise, near, 0, hops);
    else if (strcmp(topic, exercise->query) != 0)
        add_subjects(exercise, near, hops);
    return true;
}

ponder_hits *hops_find(const struct exercise *exercise, ponder_error *err)
{
    g_autoptr(ponder_hits) hops = hits_new();
    if (exercise->question->unanswerable)
        return g_steal_pointer(&hops);
    bool ok = evidence_count(exercise->question) == 0 || find_gold(exercise, hops, err);
    ok = ok && (ponder_hits_count(hops) > 0 || infer(exercise, hops, err));
    return ok ? g_steal_pointer(&hops) : NULL;
}

/* ---- A source without the evidence ---- */

struct hiding {
    ponder_source source;
    const struct exercise *exercise;
    ponder_hits *hops; /* those that are hidden */
};

/* Takes over `hits`, which may be NULL. */
static ponder_hits *without_evidence(const struct hiding *self, ponder_hits *hits, size_t limit)
{
    const struct exercise *exercise = self->exercise;
    bool is_choice = match_is_choice(exercise->words, exercise->question);
    ponder_hits *rest = hits ? hits_new() : NULL;
    for (size_t i = 0; hits && i < ponder_hits_count(hits) && ponder_hits_count(rest) < limit;
         i++) {
        const ponder_hit *hit = ponder_hits_get(hits, i);
        if (!hops_have(self->hops, hit->title) && (is_choice || !holds_answer(exercise, hit)))
            hits_add(rest, hit);
    }
    ponder_hits_free(hits);
    return rest;
}

static ponder_kind hiding_kinds(ponder_source *source)
{
    return source_kinds(((struct hiding *)source)->exercise->source);
}

static ponder_hits *hiding_search(ponder_source *source, const char *query, ponder_kind kinds,
                                  size_t limit, const ponder_cancel *cancel, ponder_error *err)
{
    const struct hiding *self = (struct hiding *)source;
    return without_evidence(
        self,
        ponder_source_search(self->exercise->source, query, kinds, limit + DEPTH, cancel, err),
        limit);
}

static ponder_hits *hiding_page(ponder_source *source, const char *title, const char *near_id,
                                const ponder_cancel *cancel, ponder_error *err)
{
    const struct hiding *self = (struct hiding *)source;
    return without_evidence(self, source_page(self->exercise->source, title, near_id, cancel, err),
                            SIZE_MAX);
}

static void hiding_close(ponder_source *source)
{
    ponder_hits_free(((struct hiding *)source)->hops);
    g_free(source);
}

ponder_source *hops_hide(const struct exercise *exercise, const ponder_hits *hops,
                         bool leave_bridges)
{
    static const struct source_methods METHODS = {
        .kinds = hiding_kinds, .search = hiding_search, .page = hiding_page, .close = hiding_close};
    struct hiding *self = g_new(struct hiding, 1);
    *self = (struct hiding){{&METHODS}, exercise, hits_new()};
    bool has_bridges = leave_bridges && !match_is_choice(exercise->words, exercise->question);
    for (size_t i = 0; has_bridges && i < ponder_hits_count(hops); i++)
        if (holds_answer(exercise, ponder_hits_get(hops, i)))
            hits_add(self->hops, ponder_hits_get(hops, i));
    bool hides_all = ponder_hits_count(self->hops) == 0;
    for (size_t i = 0; hides_all && i < ponder_hits_count(hops); i++)
        hits_add(self->hops, ponder_hits_get(hops, i));
    return &self->source;
}
