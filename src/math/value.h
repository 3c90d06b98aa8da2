/* Numbers: exact rationals for as long as possible, then complex floats of 512 bits.
 *
 * An operation returns false if its result is undefined, too large, or more work than the budget
 * has left. Work is counted, never timed, so a verdict is the same on every machine. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <gmp.h>
#include <mpc.h>

#include "math/token.h"

typedef struct {
    int64_t left;    /* in steps of about a tenth of a microsecond */
    bool overflowed; /* some value was too large or too fine to hold */
    bool used_floats;
} budget;

budget budget_new(void);
bool budget_spend(budget *work, int64_t steps);
/* Releases the constants that MPFR keeps for this thread, which would outlive it. */
void budget_clear(budget *work);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(budget, budget_clear)

typedef struct {
    bool exact;
    bool has_float;
    mpq_t rational; /* if exact */
    mpc_t complex;  /* if not */
} value;

/* Zero. */
value value_new(void);
void value_clear(value *v);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(value, value_clear)

void value_set(value *v, const value *from);
void value_set_fraction(value *v, long numerator, unsigned long denominator);
/* From the spelling of numeral_scan(). */
bool value_set_numeral(budget *work, value *v, const char *numeral);
/* 'p' for pi, 'e' or 'i'. */
bool value_set_constant(budget *work, value *v, char name);

/* v = v op other, for an operator of N_ARITHMETIC. */
bool value_combine(budget *work, value *v, int op, const value *other);
bool value_apply(budget *work, value *v, enum function function);
void value_negate(value *v);

bool value_is_real(const value *v);
bool value_is_integer(const value *v);
/* The sign of the real part. */
int value_sign(const value *v);

/* A whole number or a short decimal if that is exact, else a fraction, else ten digits. NULL if
 * the value is not real. */
char *value_format(budget *work, const value *v);

/* Sets `order` to the sign of a - b, or for complex values to whether they differ. Floats are equal
 * if their first 120 digits are. */
bool value_compare(budget *work, const value *a, const value *b, int *order);
