#include "teach/plan.h"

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

bool plan_has_title(const ponder_hits *hops, const char *title)
{
    for (size_t i = 0; i < ponder_hits_count(hops); i++)
        if (strcmp(ponder_hits_get(hops, i)->title, title) == 0)
            return true;
    return false;
}

static void add_hop(ponder_hits *hops, const ponder_hit *hit)
{
    if (!plan_has_title(hops, hit->title))
        hits_add(hops, hit);
}

static ponder_hits *search(const struct lesson *lesson, const char *query, ponder_error *err)
{
    return ponder_source_search(lesson->source, query, PONDER_ANY_KIND, DEPTH, lesson->cancel, err);
}

static ponder_hits *search_with_answer(const struct lesson *lesson, ponder_error *err)
{
    const char *answer = json_string_value(json_array_get(lesson->question->answers, 0));
    g_autofree char *query = g_strdup_printf("%s %.*s", lesson->query, PAGE_BYTES, answer);
    return search(lesson, query, err);
}

static bool holds_answer(const struct lesson *lesson, const ponder_hit *hit)
{
    g_autofree char *whole = g_strconcat(hit->title, ": ", hit->text, NULL);
    return match_holds(lesson->words, lesson->question,
                       hit->kind == PONDER_PAIRS ? hit->text : whole);
}

/* ---- From the gold passages ---- */

/* Takes over `hits`, and fails if they are NULL. */
static bool add_gold(const struct lesson *lesson, ponder_hits *hits, ponder_hits *hops)
{
    for (size_t i = 0; hits && i < ponder_hits_count(hits); i++) {
        const ponder_hit *hit = ponder_hits_get(hits, i);
        if (evidence_match(lesson->question, hit->id, hit->title) >= 0)
            add_hop(hops, hit);
    }
    ponder_hits_free(hits);
    return hits != NULL;
}

static bool find_gold(const struct lesson *lesson, ponder_hits *hops, ponder_error *err)
{
    const json_t *titles = lesson->question->titles;
    size_t wanted = evidence_count(lesson->question);
    bool ok = add_gold(lesson, search(lesson, lesson->query, err), hops);
    for (size_t i = 0; ok && i < json_array_size(titles) && ponder_hits_count(hops) < wanted; i++) {
        const char *title = json_string_value(json_array_get(titles, i));
        ok =
            add_gold(lesson, source_page(lesson->source, title, NULL, lesson->cancel, err), hops) &&
            (plan_has_title(hops, title) || add_gold(lesson, search(lesson, title, err), hops));
    }
    return ok && (ponder_hits_count(hops) >= wanted ||
                  add_gold(lesson, search_with_answer(lesson, err), hops));
}

/* ---- From the answer alone ---- */

/* The share of the question's key words that stand in the hops and in `more`, which may be NULL. */
static double covered(const struct lesson *lesson, const ponder_hits *hops, const ponder_hit *more)
{
    g_autoptr(GHashTable) asked = key_terms(lesson->words, lesson->query);
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i <= ponder_hits_count(hops); i++) {
        const ponder_hit *hit = i < ponder_hits_count(hops) ? ponder_hits_get(hops, i) : more;
        if (hit)
            add_terms(add_terms(present, lesson->words, hit->title, 0), lesson->words, hit->text,
                      0);
    }
    return coverage(asked, present);
}

/* The last heading of a document's passage is the name that other text has for it. */
static bool names(const struct lesson *lesson, const char *text, const ponder_hit *hit)
{
    const char *heading = g_strrstr(hit->title, " > ");
    return hit->kind == PONDER_PASSAGES &&
           evidence_names(lesson->words, text, heading ? heading + strlen(" > ") : hit->title);
}

static bool leads_to(const struct lesson *lesson, const ponder_hit *from, const ponder_hit *to)
{
    if (to->kind == PONDER_PAIRS)
        return evidence_is_part(lesson->words, to->title, lesson->query, from->text);
    return names(lesson, from->text, to) || names(lesson, to->text, from);
}

/* The hit that leads to `holder` and adds most of the question's words to it, if one adds any. */
static const ponder_hit *find_bridge(const struct lesson *lesson, const ponder_hits *near,
                                     const ponder_hit *holder)
{
    g_autoptr(ponder_hits) alone = hits_new();
    hits_add(alone, holder);
    double most = covered(lesson, alone, NULL);
    const ponder_hit *bridge = NULL;
    for (size_t i = 0; i < MIN(ponder_hits_count(near), NEAR_HITS); i++) {
        const ponder_hit *hit = ponder_hits_get(near, i);
        bool is_needed = most < WHOLE_COVERAGE || (!bridge && names(lesson, lesson->query, hit));
        if (is_needed && covered(lesson, alone, hit) > most && leads_to(lesson, hit, holder)) {
            bridge = hit;
            most = covered(lesson, alone, hit);
        }
    }
    return bridge;
}

/* Of the hits that hold the answer, the first that is about the question, with its bridge. */
static void add_chain(const struct lesson *lesson, const ponder_hits *near,
                      const ponder_hits *candidates, ponder_hits *hops)
{
    for (size_t i = 0; i < ponder_hits_count(candidates) && ponder_hits_count(hops) == 0; i++) {
        const ponder_hit *holder = ponder_hits_get(candidates, i);
        if (!holds_answer(lesson, holder))
            continue;
        g_autoptr(ponder_hits) chain = hits_new();
        const ponder_hit *bridge = find_bridge(lesson, near, holder);
        if (bridge)
            hits_add(chain, bridge);
        bool is_top = candidates == near && i == 0;
        if (!is_top && covered(lesson, chain, holder) < LEAST_COVERAGE)
            continue;
        if (bridge)
            add_hop(hops, bridge);
        add_hop(hops, holder);
    }
}

static bool has_namesake(const struct lesson *lesson, const ponder_hits *hops,
                         const ponder_hit *hit)
{
    for (size_t i = 0; i < ponder_hits_count(hops); i++)
        if (names(lesson, ponder_hits_get(hops, i)->title, hit))
            return true;
    return false;
}

/* Adds the pages that the question names: those that bring more of its words, and others until
 * there are `wanted`. */
static void add_named(const struct lesson *lesson, const ponder_hits *near, size_t wanted,
                      ponder_hits *hops)
{
    for (size_t i = 0; i < MIN(ponder_hits_count(near), NEAR_HITS); i++) {
        const ponder_hit *hit = ponder_hits_get(near, i);
        size_t n = ponder_hits_count(hops);
        if (n < MOST_HOPS && names(lesson, lesson->query, hit) &&
            !has_namesake(lesson, hops, hit) &&
            (n < wanted || covered(lesson, hops, hit) > covered(lesson, hops, NULL)))
            add_hop(hops, hit);
    }
}

/* A comparison, a verdict or a difference stands in no page. It rests on those that the question
 * names, or else on the best hit. */
static void add_subjects(const struct lesson *lesson, const ponder_hits *near, ponder_hits *hops)
{
    add_named(lesson, near, 2, hops);
    const ponder_hit *top = ponder_hits_get(near, 0);
    if (top && ponder_hits_count(hops) < 2 &&
        covered(lesson, hops, top) > MAX(covered(lesson, hops, NULL), LEAST_COVERAGE))
        add_hop(hops, top);
}

static bool infer(const struct lesson *lesson, ponder_hits *hops, ponder_error *err)
{
    g_autoptr(ponder_hits) near = search(lesson, lesson->query, err);
    if (!near)
        return false;
    if (match_is_choice(lesson->words, lesson->question)) {
        add_subjects(lesson, near, hops);
        return true;
    }
    add_chain(lesson, near, near, hops);
    if (ponder_hits_count(hops) == 0) {
        g_autoptr(ponder_hits) far = search_with_answer(lesson, err);
        if (!far)
            return false;
        add_chain(lesson, near, far, hops);
    }
    g_autofree char *topic = compute_topic(lesson->query);
    if (ponder_hits_count(hops) > 0)
        add_named(lesson, near, 0, hops);
    else if (strcmp(topic, lesson->query) != 0)
        add_subjects(lesson, near, hops);
    return true;
}

ponder_hits *plan_hops(const struct lesson *lesson, ponder_error *err)
{
    g_autoptr(ponder_hits) hops = hits_new();
    if (lesson->question->unanswerable)
        return g_steal_pointer(&hops);
    bool ok = evidence_count(lesson->question) == 0 || find_gold(lesson, hops, err);
    ok = ok && (ponder_hits_count(hops) > 0 || infer(lesson, hops, err));
    return ok ? g_steal_pointer(&hops) : NULL;
}

/* ---- A source without the evidence ---- */

struct hiding {
    ponder_source source;
    const struct lesson *lesson;
    ponder_hits *hops; /* those that are hidden */
};

/* Takes over `hits`, which may be NULL. */
static ponder_hits *without_evidence(const struct hiding *self, ponder_hits *hits, size_t limit)
{
    const struct lesson *lesson = self->lesson;
    bool is_choice = match_is_choice(lesson->words, lesson->question);
    ponder_hits *rest = hits ? hits_new() : NULL;
    for (size_t i = 0; hits && i < ponder_hits_count(hits) && ponder_hits_count(rest) < limit;
         i++) {
        const ponder_hit *hit = ponder_hits_get(hits, i);
        if (!plan_has_title(self->hops, hit->title) && (is_choice || !holds_answer(lesson, hit)))
            hits_add(rest, hit);
    }
    ponder_hits_free(hits);
    return rest;
}

static ponder_kind hiding_kinds(ponder_source *source)
{
    return source_kinds(((struct hiding *)source)->lesson->source);
}

static ponder_hits *hiding_search(ponder_source *source, const char *query, ponder_kind kinds,
                                  size_t limit, const ponder_cancel *cancel, ponder_error *err)
{
    const struct hiding *self = (struct hiding *)source;
    return without_evidence(
        self, ponder_source_search(self->lesson->source, query, kinds, limit + DEPTH, cancel, err),
        limit);
}

static ponder_hits *hiding_page(ponder_source *source, const char *title, const char *near_id,
                                const ponder_cancel *cancel, ponder_error *err)
{
    const struct hiding *self = (struct hiding *)source;
    return without_evidence(self, source_page(self->lesson->source, title, near_id, cancel, err),
                            SIZE_MAX);
}

static void hiding_close(ponder_source *source)
{
    ponder_hits_free(((struct hiding *)source)->hops);
    g_free(source);
}

ponder_source *plan_hide(const struct lesson *lesson, const ponder_hits *hops, bool leave_bridges)
{
    static const struct source_methods METHODS = {
        .kinds = hiding_kinds, .search = hiding_search, .page = hiding_page, .close = hiding_close};
    struct hiding *self = g_new(struct hiding, 1);
    *self = (struct hiding){{&METHODS}, lesson, hits_new()};
    bool has_bridges = leave_bridges && !match_is_choice(lesson->words, lesson->question);
    for (size_t i = 0; has_bridges && i < ponder_hits_count(hops); i++)
        if (holds_answer(lesson, ponder_hits_get(hops, i)))
            hits_add(self->hops, ponder_hits_get(hops, i));
    bool hides_all = ponder_hits_count(self->hops) == 0;
    for (size_t i = 0; hides_all && i < ponder_hits_count(hops); i++)
        hits_add(self->hops, ponder_hits_get(hops, i));
    return &self->source;
}
