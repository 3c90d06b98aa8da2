/* ---- Checking answers ---- */

/* These need no model. They are safe to call from several threads at once, accept any bytes, and
 * do a bounded amount of work. Text inside a think block never counts. */

/* The longest text that is read. */
#define PONDER_CHECK_MAX_BYTES (1 << 20)

typedef enum {
    PONDER_DIFFERENT, /* also when there is no answer */
    PONDER_EQUAL,
    PONDER_UNDECIDED, /* past a limit on size or work; count it as not equal */
} ponder_verdict;

/* Grades the final answer of `text` against `gold`. Each may be a bare answer or a whole solution.
 * For PONDER_UNDECIDED, `err` names the limit. */
PONDER_API ponder_verdict ponder_check(const char *gold, const char *text, ponder_error *err);

/* The final answer of a solution, or NULL if it has none. Release it with ponder_string_free(). */
PONDER_API char *ponder_answer_find(const char *text);

/* Whether two bare answers are the same. Unlike ponder_check(), it is symmetric and allows for no
 * rounding, which suits counting votes. NULL is the same as nothing. */
PONDER_API bool ponder_answer_same(const char *a, const char *b);

/* A sum in a solution whose stated result is wrong. The offsets are in bytes. */
typedef struct {
    size_t start;        /* of the whole step, such as "9 eggs * $2 = $17" */
    size_t result_start; /* of its stated result, "$17" */
    size_t end;          /* of both */
    char *value;         /* the right result, "18" */
} ponder_false_step;

typedef struct {
    ponder_false_step *items; /* in the order of the text */
    size_t count;
} ponder_false_steps;

/* Works out the solution's own arithmetic. Roundings, conversions of units and equations in
 * unknowns are not false steps. Returns NULL and fills `err` past a limit on size or work. */
PONDER_API ponder_false_steps *ponder_false_steps_find(const char *solution, ponder_error *err);
PONDER_API void ponder_false_steps_free(ponder_false_steps *steps);
