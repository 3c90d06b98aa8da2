#include "solve/branch.h"

#include <string.h>

#include "math/steps.h"

/* A loop is the same bytes this many times over, and in all no shorter than a line of zeros or of
 * dashes might be. */
#define LOOP_TURNS 3
#define LEAST_LOOP_BYTES 160
#define MAX_TURN_BYTES 600

/* Inserting a stop is how a branch is ended. */
#define LOOP_STOP "\x03"

bool branch_loops(const char *text)
{
    size_t length = strlen(text);
    for (size_t turn = 1; turn <= MAX_TURN_BYTES; turn++) {
        size_t span = MAX(LOOP_TURNS * turn, LEAST_LOOP_BYTES);
        if (span > length)
            break;
        const char *tail = text + length - span;
        if (memcmp(tail, tail + turn, span - turn) == 0)
            return true;
    }
    return false;
}

static char *steer(void *data, const char *text)
{
    (void)data;
    return branch_loops(text) ? g_strdup(LOOP_STOP) : steps_calculate(text);
}

bool branches_write(solve_search *search, const struct branch *branches, bool with_states,
                    struct reply *replies, size_t n)
{
    /* A server would need a new request for each sum. Its false steps are mended afterwards. */
    bool steers = model_state_size(search->meter.model) > 0;
    const char *const stops[] = {LOOP_STOP, NULL};
    g_auto(model_prompt) prompt = search_prompt(search);
    g_autofree struct segment *segments = g_new(struct segment, 2 * n);
    g_autofree struct request *requests = g_new(struct request, n);
    for (size_t i = 0; i < n; i++) {
        struct segment *shape = segments + 2 * i;
        shape[0] = (struct segment){.kind = SEGMENT_LITERAL, .literal = branches[i].start};
        shape[1] = (struct segment){.kind = SEGMENT_TEXT,
                                    .stops = steers ? stops : NULL,
                                    .max_tokens = search->solution_tokens};
        requests[i] = search_sampled(prompt_request(&prompt, shape, 2), SOLVE_TEMPERATURE);
        requests[i].insert = steers ? steer : NULL;
        requests[i].wants_states = with_states;
        requests[i].seed = meter_seed(&search->meter, branches[i].number);
    }

    bool ok = meter_run(&search->meter, requests, replies, n);
    for (size_t i = 0; i < n; i++)
        if (replies[i].text)
            replies[i].parts[1].cut_off |= branch_loops(replies[i].parts[1].text);
    return ok;
}
