/* From answers of opinion to one summary.
 *
 * Each sentence of an answer is a viewpoint, and the encoder merges those that say the same. A
 * model then writes a summary of the main ones. Since a small one leaves things out, says them
 * twice, makes them up and turns them round, a sentence of its summary stays only if all of it
 * restates viewpoints that no earlier one did. Any other viewpoint is given in its own words. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/sentences.h"
#include "curate/ballot.h"
#include "curate/prompts.h"

#define SENTENCES_MAX 128
#define SENTENCE_MAX_BYTES 400
#define VIEWPOINTS_MAX 5
/* With this many answers, what only one of them says is no main viewpoint. */
#define MANY_ANSWERS 8
#define MAIN_SHARE 0.05
/* Between the answers' sentences, in the table of nearness_table(). */
#define SAME_NEARNESS 0.18
#define REPEAT_NEARNESS 0.2
#define APART_NEARNESS (-0.1)
/* Between a viewpoint and the summary: a clause of it, and a whole sentence. */
#define TOUCHES_NEARNESS 0.3
#define CLAUSE_NEARNESS 0.5
#define SENTENCE_NEARNESS 0.7
#define TOKENS_PER_VIEWPOINT 60

struct sentence {
    char *text;
    claim *claim;
    size_t source; /* the index of its answer; for a clause, of its sentence */
};

/* The question's vector comes after those of the sentences. */
typedef struct {
    const struct ballot *ballot;
    GArray *sentences; /* of the answers, and later of the summary too */
    embedded vectors;
    GPtrArray *viewpoints;
} survey;

struct viewpoint {
    GArray *members; /* the indexes of its sentences */
    uint64_t support;
    size_t typical;  /* the member that is nearest to the others */
    bool is_covered; /* by a sentence of the summary */
};

static void sentence_clear(void *data)
{
    struct sentence *sentence = data;
    g_free(sentence->text);
    claim_free(sentence->claim);
}

static void viewpoint_free(void *viewpoint)
{
    g_array_unref(((struct viewpoint *)viewpoint)->members);
    g_free(viewpoint);
}

static void survey_clear(survey *self)
{
    g_array_unref(self->sentences);
    g_ptr_array_unref(self->viewpoints);
    embedded_clear(&self->vectors);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(survey, survey_clear)

static const struct sentence *sentence_at(const survey *self, size_t index)
{
    return &g_array_index(self->sentences, struct sentence, index);
}

static size_t member_at(const struct viewpoint *viewpoint, size_t index)
{
    return g_array_index(viewpoint->members, size_t, index);
}

/* ---- Sentences ---- */

static bool holds_viewpoint(const survey *self, const char *sentence)
{
    const lexicon *known = self->ballot->context->known;
    g_auto(words) text = {0};
    lexicon_words(known, sentence, &text);
    size_t halves = 2 * text.list->len - words_count(&text, WORD_HAN);
    bool leads_on = g_str_has_suffix(sentence, ":") || g_str_has_suffix(sentence, "：") ||
                    g_str_has_suffix(sentence, "?") || g_str_has_suffix(sentence, "？");
    return halves >= 5 && strlen(sentence) <= SENTENCE_MAX_BYTES && !leads_on &&
           !lexicon_has(known, CUE_FRAMES, &text) && !lexicon_has(known, CUE_ABSTAINS, &text);
}

static void add_sentences(survey *self, const char *text, size_t answer, size_t most)
{
    g_autofree char *plain = without_list_marks(text);
    g_auto(GStrv) lines = g_strsplit(plain, "\n", -1);
    most += self->sentences->len;
    for (char **line = lines; *line; line++) {
        g_autoptr(GArray) ends = sentence_ends(*line, strlen(*line));
        for (size_t i = 0, start = 0; i < ends->len && self->sentences->len < most; i++) {
            size_t end = g_array_index(ends, size_t, i);
            g_autofree char *one = g_strstrip(g_strndup(*line + start, end - start));
            start = end;
            if (!holds_viewpoint(self, one))
                continue;
            struct sentence sentence = {one, claim_new(self->ballot->context, one), answer};
            g_array_append_val(self->sentences, sentence);
            one = NULL;
        }
    }
}

static bool embed_sentences(survey *self, ponder_error *err)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    for (size_t i = 0; i < self->sentences->len; i++)
        g_ptr_array_add(texts, sentence_at(self, i)->text);
    g_ptr_array_add(texts, (char *)self->ballot->question);
    return embedded_fill(&self->vectors, self->ballot->meaning, texts, self->ballot->cancel, err);
}

static double nearness(const survey *self, size_t a, size_t b)
{
    if (claims_contradict(sentence_at(self, a)->claim, sentence_at(self, b)->claim))
        return -1;
    return embedded_nearness_beyond(&self->vectors, a, b, self->sentences->len);
}

/* ---- Viewpoints ---- */

/* The nearness of any two sentences, once half of what they all share is taken out too. Answers to
 * one question share a manner, and more so in some languages, which one threshold could not fit. */
static float *nearness_table(const survey *self)
{
    size_t n = self->sentences->len;
    float *table = g_new(float, n *n);
    g_autofree double *mean = g_new0(double, n);
    double overall = 0;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            table[i * n + j] = (float)embedded_nearness_beyond(&self->vectors, i, j, n);
            mean[i] += table[i * n + j] / (double)n;
        }
        overall += mean[i] / (double)n;
    }
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            double lengths = (1 - mean[i] + overall / 4) * (1 - mean[j] + overall / 4);
            double product = table[i * n + j] - (mean[i] + mean[j]) / 2 + overall / 4;
            bool contradicts =
                claims_contradict(sentence_at(self, i)->claim, sentence_at(self, j)->claim);
            table[i * n + j] = contradicts ? -1 : (float)(product / sqrt(fmax(lengths, 1e-6)));
        }
    }
    return table;
}

/* The mean over their pairs of sentences; `table` has that of any two. */
static double viewpoints_nearness(const survey *self, const float *table, const struct viewpoint *a,
                                  const struct viewpoint *b)
{
    double sum = 0;
    for (size_t i = 0; i < a->members->len; i++)
        for (size_t j = 0; j < b->members->len; j++)
            sum += table[member_at(a, i) * self->sentences->len + member_at(b, j)];
    return sum / a->members->len / b->members->len;
}

static bool merge_nearest(survey *self, const float *table)
{
    struct viewpoint **all = (struct viewpoint **)self->viewpoints->pdata;
    double best = SAME_NEARNESS;
    size_t into = 0, from = 0;
    for (size_t i = 0; i < self->viewpoints->len; i++) {
        for (size_t j = i + 1; j < self->viewpoints->len; j++) {
            double near = viewpoints_nearness(self, table, all[i], all[j]);
            if (near > best)
                best = near, into = i, from = j;
        }
    }
    if (from == 0)
        return false;
    g_array_append_vals(all[into]->members, all[from]->members->data, all[from]->members->len);
    g_ptr_array_remove_index(self->viewpoints, from);
    return true;
}

/* An answer supports a viewpoint once, however often it says it. */
static void weigh(const survey *self, const float *table, struct viewpoint *viewpoint)
{
    double best = -G_MAXDOUBLE;
    for (size_t i = 0; i < viewpoint->members->len; i++) {
        size_t member = member_at(viewpoint, i), answer = sentence_at(self, member)->source;
        double near = 0;
        bool is_counted = false;
        for (size_t j = 0; j < viewpoint->members->len; j++) {
            near += table[member * self->sentences->len + member_at(viewpoint, j)];
            is_counted |= j < i && sentence_at(self, member_at(viewpoint, j))->source == answer;
        }
        const struct answer *given = ballot_at(self->ballot, answer);
        viewpoint->support += is_counted ? 0 : (uint64_t)given->logged + given->sampled;
        if (near > best + 1e-4)
            best = near, viewpoint->typical = member;
    }
}

static int compare_support(const void *a, const void *b)
{
    const struct viewpoint *first = *(struct viewpoint *const *)a;
    const struct viewpoint *second = *(struct viewpoint *const *)b;
    return (first->support < second->support) - (first->support > second->support);
}

/* Those before it are main ones. What one answer says near them is most likely one of them. */
static bool is_main(const survey *self, const float *table, size_t index, uint64_t answers)
{
    struct viewpoint **all = (struct viewpoint **)self->viewpoints->pdata;
    if (index == VIEWPOINTS_MAX || (double)all[index]->support < MAIN_SHARE * (double)answers)
        return false;
    double nearest = -1;
    for (size_t i = 0; i < index; i++) {
        double sum = 0;
        for (size_t j = 0; j < all[i]->members->len; j++)
            sum += table[all[index]->typical * self->sentences->len + member_at(all[i], j)];
        nearest = MAX(nearest, sum / all[i]->members->len);
    }
    return all[index]->support > 1 ? nearest < REPEAT_NEARNESS
                                   : answers < MANY_ANSWERS && nearest < APART_NEARNESS;
}

static void find_main_viewpoints(survey *self, uint64_t answers)
{
    g_autofree float *table = nearness_table(self);
    for (size_t i = 0; i < self->sentences->len; i++) {
        struct viewpoint *own = g_new0(struct viewpoint, 1);
        own->members = g_array_append_val(g_array_new(FALSE, FALSE, sizeof(size_t)), i);
        g_ptr_array_add(self->viewpoints, own);
    }
    while (merge_nearest(self, table))
        continue;
    for (size_t i = 0; i < self->viewpoints->len; i++)
        weigh(self, table, self->viewpoints->pdata[i]);
    g_ptr_array_sort(self->viewpoints, compare_support);

    for (size_t i = 0; i < self->viewpoints->len;) {
        if (is_main(self, table, i, answers))
            i++;
        else
            g_ptr_array_remove_index(self->viewpoints, i);
    }
}

static json_t *list_viewpoints(const survey *self)
{
    json_t *list = json_array();
    for (size_t i = 0; i < self->viewpoints->len; i++) {
        const struct viewpoint *viewpoint = self->viewpoints->pdata[i];
        json_array_append_new(list, json_pack("{ss sI}", "text",
                                              sentence_at(self, viewpoint->typical)->text,
                                              "answers", (json_int_t)viewpoint->support));
    }
    return list;
}

/* ---- The summary ---- */

/* Returns "" if there is no model. */
static char *draft_summary(const survey *self, const json_t *viewpoints, struct meter *meter)
{
    if (!meter->model)
        return g_strdup("");
    g_auto(model_prompt) prompt = prompts_summary(self->ballot->question, viewpoints);
    struct segment text = {.kind = SEGMENT_TEXT,
                           .max_tokens = TOKENS_PER_VIEWPOINT * (1 + json_array_size(viewpoints))};
    struct request request = prompt_request(&prompt, &text, 1);
    struct reply reply;
    bool ok = meter_run(meter, &request, &reply, 1);
    char *draft = ok ? g_strstrip(g_strdup(reply.parts[0].cut_off ? "" : reply.text)) : NULL;
    reply_clear(&reply);
    return draft;
}

/* A sentence that joins two viewpoints is far from both, so its clauses are compared too. */
static void add_clauses(survey *self, size_t sentence)
{
    g_auto(GStrv) clauses = g_regex_split_simple("[,;] | and | but | because |[，；]|因为",
                                                 sentence_at(self, sentence)->text, 0, 0);
    for (char **text = clauses; clauses[1] && *text; text++) {
        /* Such as "However". */
        if (g_str_is_ascii(*text) ? !strchr(*text, ' ') : g_utf8_strlen(*text, -1) < 4)
            continue;
        struct sentence clause = {g_strdup(*text), claim_new(self->ballot->context, *text),
                                  sentence};
        g_array_append_val(self->sentences, clause);
    }
}

static struct viewpoint *nearest_viewpoint(const survey *self, size_t sentence, double *near)
{
    struct viewpoint *best = NULL;
    for (size_t i = 0; i < self->viewpoints->len; i++) {
        struct viewpoint *viewpoint = self->viewpoints->pdata[i];
        double found = nearness(self, sentence, viewpoint->typical);
        if (!best || found > *near)
            best = viewpoint, *near = found;
    }
    return best;
}

/* The viewpoints that a sentence restates; none if any part of it says something else. */
static GPtrArray *restated_by(const survey *self, size_t sentence, size_t first_clause)
{
    GPtrArray *found = g_ptr_array_new();
    double whole = 0, near = 0;
    struct viewpoint *chief = nearest_viewpoint(self, sentence, &whole);
    bool has_stray = false, is_single = whole >= SENTENCE_NEARNESS;
    size_t clauses = 0;
    for (size_t i = first_clause; i < self->sentences->len; i++) {
        if (sentence_at(self, i)->source != sentence)
            continue;
        struct viewpoint *own = nearest_viewpoint(self, i, &near);
        clauses++;
        has_stray |= near < CLAUSE_NEARNESS;
        is_single &= own == chief || near < TOUCHES_NEARNESS;
        if (!g_ptr_array_find(found, own, NULL))
            g_ptr_array_add(found, own);
    }
    is_single |= clauses == 0 && whole >= CLAUSE_NEARNESS;
    if (is_single || has_stray)
        g_ptr_array_set_size(found, 0);
    if (is_single)
        g_ptr_array_add(found, chief);
    return found;
}

/* Returns the number of viewpoints that the sentence now covers. */
static size_t cover(const survey *self, size_t sentence, size_t first_clause)
{
    const char *text = sentence_at(self, sentence)->text;
    g_autoptr(GPtrArray) restated = restated_by(self, sentence, first_clause);
    g_autoptr(GString) original = g_string_new(NULL);
    for (size_t i = 0; i < restated->len; i++) {
        const struct viewpoint *viewpoint = restated->pdata[i];
        if (viewpoint->is_covered)
            return 0;
        g_string_append_printf(original, "%s\n", sentence_at(self, viewpoint->typical)->text);
    }
    if (!context_keeps_sense(self->ballot->context, original->str, text))
        return 0;
    for (size_t i = 0; i < restated->len; i++)
        ((struct viewpoint *)restated->pdata[i])->is_covered = true;
    return restated->len;
}

static void append_sentence(GString *summary, const char *sentence)
{
    gunichar last = g_utf8_get_char(g_utf8_prev_char(sentence + strlen(sentence)));
    bool is_wide = g_unichar_iswide(last);
    g_string_append_printf(summary, "%s%s%s", summary->len && !is_wide ? " " : "", sentence,
                           g_unichar_ispunct(last) ? ""
                           : is_wide               ? "。"
                                                   : ".");
}

static void append_own_words(const survey *self, struct viewpoint *viewpoint, GString *summary)
{
    if (!viewpoint->is_covered)
        append_sentence(summary, sentence_at(self, viewpoint->typical)->text);
    viewpoint->is_covered = true;
}

/* `*by_model` gets the number of viewpoints that the draft's own sentences cover. */
static char *check_summary(survey *self, const char *draft, size_t *by_model, ponder_error *err)
{
    size_t first = self->sentences->len;
    add_sentences(self, draft, 0, 3 * VIEWPOINTS_MAX);
    size_t end = self->sentences->len;
    for (size_t i = first; i < end; i++)
        add_clauses(self, i);
    if (end > first && !embed_sentences(self, err))
        return NULL;
    GString *summary = g_string_new(NULL);
    for (size_t i = first; i < end; i++) {
        size_t covered = cover(self, i, end);
        *by_model += covered;
        if (covered > 0)
            append_sentence(summary, sentence_at(self, i)->text);
        else if (i == first) /* or the summary would start with "Others say" */
            append_own_words(self, self->viewpoints->pdata[0], summary);
    }
    for (size_t i = 0; i < self->viewpoints->len; i++)
        append_own_words(self, self->viewpoints->pdata[i], summary);
    return g_string_free(summary, FALSE);
}

static bool hold(const survey *self, const char *reason, json_t *result)
{
    json_t *candidates = json_array();
    for (size_t i = 0; i < MIN(self->ballot->answers->len, CANDIDATES_LISTED); i++) {
        const struct answer *answer = ballot_at(self->ballot, i);
        json_array_append_new(candidates,
                              candidate_new(answer->text, answer->logged, answer->sampled));
    }
    json_object_update_new(result,
                           json_pack("{ss so}", "reason", reason, "candidates", candidates));
    return true;
}

bool opinion_summarise(const struct ballot *ballot, struct meter *meter, json_t *result,
                       ponder_error *err)
{
    g_auto(survey) self = {ballot,
                           g_array_new(FALSE, FALSE, sizeof(struct sentence)),
                           {0},
                           g_ptr_array_new_with_free_func(viewpoint_free)};
    g_array_set_clear_func(self.sentences, sentence_clear);
    uint64_t answers = 0;
    for (size_t i = 0; i < ballot->answers->len; i++) {
        add_sentences(&self, ballot_at(ballot, i)->text, i, SENTENCES_MAX / ballot->answers->len);
        answers += (uint64_t)ballot_at(ballot, i)->logged + ballot_at(ballot, i)->sampled;
    }
    if (answers < OPINION_MIN_ANSWERS)
        return hold(&self, "too few answers for a matter of opinion", result);
    if (!embed_sentences(&self, err))
        return false;
    find_main_viewpoints(&self, answers);
    if (self.viewpoints->len == 0)
        return hold(&self, "the answers share no viewpoint", result);

    g_autoptr(json_t) viewpoints = list_viewpoints(&self);
    g_autofree char *draft = draft_summary(&self, viewpoints, meter);
    size_t by_model = 0;
    g_autofree char *summary = draft ? check_summary(&self, draft, &by_model, err) : NULL;
    if (!summary)
        return false;
    uint64_t support = ((struct viewpoint *)self.viewpoints->pdata[0])->support;
    json_object_update_new(result, json_pack("{ss sI sI sO ss sI}", "answer", summary, "votes",
                                             (json_int_t)support, "samples", (json_int_t)answers,
                                             "viewpoints", viewpoints, "draft", draft,
                                             "covered_by_draft", (json_int_t)by_model));
    return true;
}
