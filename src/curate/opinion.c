/* From answers of opinion to one summary.
 *
 * Each sentence of an answer is a viewpoint, and the encoder merges those that say the same. A
 * model then writes a summary of the main ones. Since a small one leaves things out, says them
 * twice and makes them up, a sentence of its summary stays only if it covers a viewpoint that no
 * earlier one did, and a viewpoint that none covers is added in its own words. */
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
#define SAME_NEARNESS 0.3
#define REPEAT_NEARNESS 0.4
#define COVERS_NEARNESS 0.55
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
    size_t typical; /* the member that is nearest to the others */
    bool is_covered;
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
    bool stands_apart = answers < MANY_ANSWERS;
    for (size_t i = 0; i < index; i++) {
        if (table[all[i]->typical * self->sentences->len + all[index]->typical] >= REPEAT_NEARNESS)
            return false;
        stands_apart &= viewpoints_nearness(self, table, all[i], all[index]) < SAME_NEARNESS / 2;
    }
    return all[index]->support > 1 || stands_apart;
}

static void find_main_viewpoints(survey *self, uint64_t answers)
{
    size_t n = self->sentences->len;
    g_autofree float *table = g_new(float, n *n);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j <= i; j++)
            table[i * n + j] = table[j * n + i] = (float)nearness(self, i, j);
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

static bool invents_number(const survey *self, const char *sentence)
{
    for (const char *p = sentence; *(p += strcspn(p, "0123456789"));) {
        g_autofree char *digits = g_strndup(p, strspn(p, "0123456789"));
        bool is_given = strstr(self->ballot->question, digits) != NULL;
        for (size_t i = 0; i < self->ballot->answers->len; i++)
            is_given |= strstr(ballot_at(self->ballot, i)->text, digits) != NULL;
        if (!is_given)
            return true;
        p += strlen(digits);
    }
    return false;
}

/* A sentence that joins two viewpoints is far from both, so its clauses are compared too. */
static void add_clauses(survey *self, size_t sentence)
{
    g_auto(GStrv) clauses =
        g_regex_split_simple("[,;] | and | but |[，；]", sentence_at(self, sentence)->text, 0, 0);
    for (char **text = clauses; clauses[1] && *text; text++) {
        if (!holds_viewpoint(self, *text))
            continue;
        struct sentence clause = {g_strdup(*text), claim_new(self->ballot->context, *text),
                                  sentence};
        g_array_append_val(self->sentences, clause);
    }
}

/* Marks the viewpoints that a sentence covers, and returns their number. It is 0 if the sentence
 * touches on one that is covered already, or on one that it does not state faithfully. */
static size_t cover(const survey *self, size_t sentence, size_t first_clause)
{
    struct viewpoint **all = (struct viewpoint **)self->viewpoints->pdata;
    double near[VIEWPOINTS_MAX] = {0};
    for (size_t part = sentence; part < self->sentences->len; part++) {
        if (part != sentence &&
            (part < first_clause || sentence_at(self, part)->source != sentence))
            continue;
        size_t best = 0;
        for (size_t i = 1; i < self->viewpoints->len; i++)
            if (nearness(self, part, all[i]->typical) > nearness(self, part, all[best]->typical))
                best = i;
        for (size_t i = 0; i < self->viewpoints->len; i++) {
            double found = nearness(self, part, all[i]->typical);
            near[i] = MAX(near[i], i == best                  ? found
                                   : found >= REPEAT_NEARNESS ? REPEAT_NEARNESS
                                                              : 0);
        }
    }
    for (size_t i = 0; i < self->viewpoints->len; i++)
        if (near[i] >= SAME_NEARNESS &&
            (all[i]->is_covered || near[i] < COVERS_NEARNESS ||
             !context_keeps_subject(self->ballot->context, sentence_at(self, all[i]->typical)->text,
                                    sentence_at(self, sentence)->text)))
            return 0;
    size_t covered = 0;
    for (size_t i = 0; i < self->viewpoints->len; i++) {
        all[i]->is_covered |= near[i] >= COVERS_NEARNESS;
        covered += near[i] >= COVERS_NEARNESS;
    }
    return covered;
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
        size_t covered = invents_number(self, sentence_at(self, i)->text) ? 0 : cover(self, i, end);
        if (covered > 0)
            append_sentence(summary, sentence_at(self, i)->text);
        *by_model += covered;
    }
    for (size_t i = 0; i < self->viewpoints->len; i++) {
        const struct viewpoint *viewpoint = self->viewpoints->pdata[i];
        if (!viewpoint->is_covered)
            append_sentence(summary, sentence_at(self, viewpoint->typical)->text);
    }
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
