/* What the two halves of the lexer share: token.c reads notation, and words.c letters and words. */
#pragma once

#include "math/numeral.h"
#include "math/vocabulary.h"

enum { MAX_BRACES = 128 };

/* What a closing brace must restore. */
struct brace {
    bool is_style; /* its braces are dropped */
    bool quoted;
    int arguments;
};

struct lexer {
    token_list *list;
    const char *text, *p;
    struct numeral_context numerals;
    const char *lead; /* where the markup that belongs to the next token starts, or NULL */
    bool spaced, bold, quoted;
    bool has_semicolon; /* so that commas need not part items */
    int formula, formulas;
    int brackets, matrices;
    int arguments; /* how many \frac still wants: without braces each is one character */
    int depth;
    struct brace braces[MAX_BRACES];
};

/* Adds a token of the next `length` bytes, and moves past them. */
struct token *lexer_emit(struct lexer *lexer, enum token_kind kind, int code, size_t length);

/* The same for an entry of the vocabulary, which may be markup that gives no token, or NULL. */
void lexer_emit_meaning(struct lexer *lexer, const struct meaning *meaning, size_t length);

/* Each reads the word or letter that comes next. */
void lexer_read_latin(struct lexer *lexer);
void lexer_read_foreign(struct lexer *lexer);

static inline struct token *previous(const struct lexer *lexer)
{
    return &g_array_index(lexer->list->store, struct token, lexer->list->store->len - 1);
}

static inline bool looking_at(const struct lexer *lexer, const char *prefix)
{
    return strncmp(lexer->p, prefix, strlen(prefix)) == 0;
}

static inline const char *after_blanks(const char *p)
{
    while (*p == ' ' || *p == '\t')
        p++;
    return p;
}

static inline size_t letters_at(const char *p)
{
    size_t count = 0;
    while (g_ascii_isalpha(p[count]))
        count++;
    return count;
}
