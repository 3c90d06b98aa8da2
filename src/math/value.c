#include "math/value.h"

#include <stdlib.h>
#include <string.h>

enum {
    BUDGET_STEPS = 150000,
    MAX_BITS = 65536, /* of a numerator, a denominator, or a float's magnitude */
    PRECISION_BITS = 512,
    TRUSTED_BITS = 400, /* the rest may be rounding error */
    VISIBLE_BITS = 360, /* a term must be within this of its sum, or a comparison could miss it */
    MAX_ARGUMENT_BITS = 15, /* of the argument of exp or sin */
    MAX_SHOWN_PLACES = 12,
    FLOAT_STEPS = 30,
    FUNCTION_STEPS = 600,
};

budget budget_new(void)
{
    return (budget){.left = BUDGET_STEPS};
}

bool budget_spend(budget *work, int64_t steps)
{
    work->left -= steps;
    return work->left >= 0;
}

void budget_clear(budget *work)
{
    if (work->used_floats)
        mpfr_free_cache2(MPFR_FREE_LOCAL_CACHE);
}

static bool overflow(budget *work)
{
    work->overflowed = true;
    return false;
}

value value_new(void)
{
    value v = {.exact = true};
    mpq_init(v.rational);
    return v;
}

void value_clear(value *v)
{
    mpq_clear(v->rational);
    if (v->has_float)
        mpc_clear(v->complex);
}

static void make_float(value *v)
{
    if (!v->has_float)
        mpc_init2(v->complex, PRECISION_BITS);
    if (v->exact)
        mpc_set_q(v->complex, v->rational, MPC_RNDNN);
    v->has_float = true;
    v->exact = false;
}

void value_set(value *v, const value *from)
{
    if (from->exact) {
        mpq_set(v->rational, from->rational);
        v->exact = true;
    } else {
        make_float(v);
        mpc_set(v->complex, from->complex, MPC_RNDNN);
    }
}

void value_set_fraction(value *v, long numerator, unsigned long denominator)
{
    mpq_set_si(v->rational, numerator, denominator);
    mpq_canonicalize(v->rational);
    v->exact = true;
}

bool value_is_real(const value *v)
{
    return v->exact || mpfr_zero_p(mpc_imagref(v->complex));
}

bool value_is_integer(const value *v)
{
    return v->exact && mpz_cmp_ui(mpq_denref(v->rational), 1) == 0;
}

int value_sign(const value *v)
{
    return v->exact ? mpq_sgn(v->rational) : mpfr_sgn(mpc_realref(v->complex));
}

static bool is_zero(const value *v)
{
    return v->exact && mpq_sgn(v->rational) == 0;
}

void value_negate(value *v)
{
    if (v->exact)
        mpq_neg(v->rational, v->rational);
    else
        mpc_neg(v->complex, v->complex, MPC_RNDNN);
    if (!v->exact && value_is_real(v)) /* the sign of zero would pick the other branch of a root */
        mpfr_set_zero(mpc_imagref(v->complex), 1);
}

/* ---- Exact arithmetic ---- */

static int64_t exact_bits(const value *v)
{
    return (int64_t)MAX(mpz_sizeinbase(mpq_numref(v->rational), 2),
                        mpz_sizeinbase(mpq_denref(v->rational), 2));
}

/* Pays for work on numbers of this size. Reducing a fraction costs far more than a product. */
static bool afford(budget *work, int64_t bits, bool reduces)
{
    if (bits > 2 * (int64_t)MAX_BITS)
        return overflow(work);
    int64_t words = bits / 64;
    return budget_spend(
        work, 2 + (reduces ? 4 * words + words * words / 100 : words + words * words / 2000));
}

static bool fits(budget *work, const value *v)
{
    return exact_bits(v) <= MAX_BITS || overflow(work);
}

bool value_set_numeral(budget *work, value *v, const char *numeral)
{
    g_autofree char *digits = g_malloc(strlen(numeral) + 1);
    long count = 0, point = -1, repeats_from = -1;
    const char *p = numeral;
    for (; *p && *p != 'e'; p++) {
        if (*p == '.')
            point = count;
        else if (*p == '(')
            repeats_from = count;
        else if (*p != ')')
            digits[count++] = *p;
    }
    digits[count] = '\0';
    long exponent = *p ? CLAMP(strtol(p + 1, NULL, 10), -MAX_BITS, MAX_BITS) : 0;
    exponent -= point < 0 ? 0 : (repeats_from < 0 ? count : repeats_from) - point;
    if (!afford(work, 4 * (count + labs(exponent)), exponent < 0 || repeats_from >= 0))
        return false;

    mpz_ptr top = mpq_numref(v->rational), bottom = mpq_denref(v->rational);
    v->exact = true;
    mpz_set_str(top, digits, 10);
    mpz_set_ui(bottom, 1);
    if (exponent == 0 && repeats_from < 0)
        return fits(work, v);

    mpz_t part;
    mpz_init(part);
    if (repeats_from >= 0) { /* 0.1(6) is (16 - 1) / 9 tenths */
        mpz_ui_pow_ui(bottom, 10, count - repeats_from);
        mpz_tdiv_q(part, top, bottom);
        mpz_sub(top, top, part);
        mpz_sub_ui(bottom, bottom, 1);
    }
    mpz_ui_pow_ui(part, 10, labs(exponent));
    mpz_mul(exponent < 0 ? bottom : top, exponent < 0 ? bottom : top, part);
    mpz_clear(part);
    mpq_canonicalize(v->rational);
    return fits(work, v);
}

static bool combine_exact(budget *work, value *v, int op, const value *other)
{
    bool reduces = op == '/' || !value_is_integer(v) || !value_is_integer(other);
    if (!afford(work, exact_bits(v) + exact_bits(other), reduces))
        return false;
    (op == '+'   ? mpq_add
     : op == '-' ? mpq_sub
     : op == '*' ? mpq_mul
                 : mpq_div)(v->rational, v->rational, other->rational);
    return fits(work, v);
}

static bool is_small_count(const value *v)
{
    return value_is_integer(v) && value_sign(v) >= 0 && exact_bits(v) < 31;
}

static bool factorial(budget *work, value *v)
{
    if (!value_is_integer(v) || value_sign(v) < 0)
        return false;
    if (!is_small_count(v))
        return overflow(work);
    int64_t n = mpz_get_si(mpq_numref(v->rational));
    if (!afford(work, n * exact_bits(v), false))
        return false;
    mpz_fac_ui(mpq_numref(v->rational), n);
    return fits(work, v);
}

static bool binomial(budget *work, value *v, const value *choose)
{
    if (!is_small_count(v) || !is_small_count(choose))
        return false;
    int64_t n = mpz_get_si(mpq_numref(v->rational)), k = mpz_get_si(mpq_numref(choose->rational));
    if (!afford(work, MAX(MIN(k, n - k), 1) * exact_bits(v), true))
        return false;
    mpz_bin_uiui(mpq_numref(v->rational), n, k);
    return fits(work, v);
}

static bool integer_power(budget *work, value *v, mpz_srcptr exponent)
{
    if (exact_bits(v) == 1) { /* 1 or -1, to any power at all */
        if (mpz_even_p(exponent))
            mpq_abs(v->rational, v->rational);
        return true;
    }
    if (mpz_sizeinbase(exponent, 2) > 30)
        return overflow(work);
    unsigned long magnitude = mpz_get_ui(exponent);
    if (!afford(work, exact_bits(v) * (int64_t)magnitude, false))
        return false;
    mpz_pow_ui(mpq_numref(v->rational), mpq_numref(v->rational), magnitude);
    mpz_pow_ui(mpq_denref(v->rational), mpq_denref(v->rational), magnitude);
    if (mpz_sgn(exponent) < 0)
        mpq_inv(v->rational, v->rational);
    return fits(work, v);
}

/* Takes the root of a positive rational if that is rational too. */
static bool exact_root(budget *work, value *v, mpz_srcptr degree)
{
    if (mpz_cmp_ui(degree, 1) == 0)
        return true;
    if (value_sign(v) < 0 || mpz_cmp_ui(degree, MAX_BITS) > 0 || !afford(work, exact_bits(v), true))
        return false;
    g_auto(value) root = value_new();
    if (!mpz_root(mpq_numref(root.rational), mpq_numref(v->rational), mpz_get_ui(degree)) ||
        !mpz_root(mpq_denref(root.rational), mpq_denref(v->rational), mpz_get_ui(degree)))
        return false;
    value_set(v, &root);
    return true;
}

/* ---- Floats ---- */

static long part_magnitude(mpfr_srcptr x)
{
    return mpfr_zero_p(x) ? -4L * MAX_BITS : mpfr_get_exp(x);
}

/* About log2 of the absolute value. */
static long magnitude(const value *v)
{
    return MAX(part_magnitude(mpc_realref(v->complex)), part_magnitude(mpc_imagref(v->complex)));
}

static bool use_floats(budget *work, value *v, int64_t steps)
{
    work->used_floats = true;
    if (!budget_spend(work, steps + (v->exact ? exact_bits(v) / 64 : 0)))
        return false;
    make_float(v);
    return true;
}

/* Ends a float operation. A part that is only rounding error, beside the other part or beside
 * operands of the given magnitude, becomes zero: so sin(pi) is exactly 0, and e^(i pi) is real. */
static bool settle(budget *work, value *v, long operand_magnitude)
{
    mpfr_ptr parts[] = {mpc_realref(v->complex), mpc_imagref(v->complex)};
    if (!mpfr_number_p(parts[0]) || !mpfr_number_p(parts[1]))
        return false;
    long noise = MAX(magnitude(v), operand_magnitude) - TRUSTED_BITS;
    for (int i = 0; i < 2; i++)
        if (mpfr_zero_p(parts[i]) || part_magnitude(parts[i]) < noise)
            mpfr_set_zero(parts[i], 1);
    if (mpfr_zero_p(parts[0]) && mpfr_zero_p(parts[1])) {
        value_set_fraction(v, 0, 1);
        return true;
    }
    return labs(magnitude(v)) <= MAX_BITS || overflow(work);
}

#define NO_CANCELLATION (-4L * MAX_BITS)

/* Unless `comparing`, a sum that would lose one of its terms is refused. */
static bool combine_floats(budget *work, value *v, int op, const value *other, bool comparing)
{
    g_auto(value) right = value_new();
    value_set(&right, other);
    bool has_zero = is_zero(v) || is_zero(other);
    if (!use_floats(work, v, FLOAT_STEPS) || !use_floats(work, &right, op == '/' ? FLOAT_STEPS : 0))
        return false;
    bool adds = op == '+' || op == '-';
    if (adds && !comparing && !has_zero && labs(magnitude(v) - magnitude(&right)) > VISIBLE_BITS)
        return overflow(work);
    long larger = MAX(magnitude(v), magnitude(&right));
    (op == '+'   ? mpc_add
     : op == '-' ? mpc_sub
     : op == '*' ? mpc_mul
                 : mpc_div)(v->complex, v->complex, right.complex, MPC_RNDNN);
    return settle(work, v, adds ? larger : NO_CANCELLATION);
}

bool value_set_constant(budget *work, value *v, char name)
{
    value_set_fraction(v, 1, 1);
    if (name == 'e')
        return value_apply(work, v, FN_EXP);
    if (!use_floats(work, v, FLOAT_STEPS))
        return false;
    if (name == 'i')
        mpc_set_ui_ui(v->complex, 0, 1, MPC_RNDNN);
    else
        mpfr_const_pi(mpc_realref(v->complex), MPFR_RNDN);
    return true;
}

/* By repeated squaring. */
static bool small_power(budget *work, value *v, long exponent)
{
    g_auto(value) square = value_new();
    value_set(&square, v);
    value_set_fraction(v, 1, 1);
    for (long left = labs(exponent); left > 0; left /= 2) {
        if (left % 2 && !value_combine(work, v, exponent < 0 ? '/' : '*', &square))
            return false;
        if (left > 1 && !value_combine(work, &square, '*', &square))
            return false;
    }
    return true;
}

static bool power(budget *work, value *v, const value *exponent)
{
    if (is_zero(v))
        return value_is_real(exponent) && value_sign(exponent) > 0;
    if (exponent->exact) {
        mpz_srcptr top = mpq_numref(exponent->rational), bottom = mpq_denref(exponent->rational);
        /* An odd root of a negative number is the real one: the cube root of -8 is -2. */
        if (value_is_real(v) && value_sign(v) < 0 && mpz_odd_p(bottom)) {
            value_negate(v);
            bool ok = power(work, v, exponent);
            if (ok && mpz_odd_p(top))
                value_negate(v);
            return ok;
        }
        if (v->exact && exact_root(work, v, bottom))
            return integer_power(work, v, top);
        if (value_is_integer(exponent) && exact_bits(exponent) <= MAX_ARGUMENT_BITS)
            return small_power(work, v, mpz_get_si(top));
        if (mpq_cmp_ui(exponent->rational, 1, 2) == 0) {
            if (!use_floats(work, v, 4 * FLOAT_STEPS))
                return false;
            mpc_sqrt(v->complex, v->complex, MPC_RNDNN);
            return settle(work, v, NO_CANCELLATION);
        }
    }
    /* MPC's own power rounds correctly, at a cost that has no bound. */
    return value_apply(work, v, FN_LN) && value_combine(work, v, '*', exponent) &&
           value_apply(work, v, FN_EXP);
}

bool value_combine(budget *work, value *v, int op, const value *other)
{
    if (op == '^')
        return power(work, v, other);
    if (op == 'C')
        return binomial(work, v, other);
    if (op == '/' && is_zero(other))
        return false;
    if (v->exact && other->exact)
        return combine_exact(work, v, op, other);
    return combine_floats(work, v, op, other, false);
}

bool value_compare(budget *work, const value *a, const value *b, int *order)
{
    if (a->exact && b->exact) {
        if (!afford(work, exact_bits(a) + exact_bits(b), false))
            return false;
        int difference = mpq_cmp(a->rational, b->rational);
        *order = (difference > 0) - (difference < 0);
        return true;
    }
    g_auto(value) difference = value_new();
    value_set(&difference, a);
    if (!combine_floats(work, &difference, '-', b, true))
        return false;
    *order = value_is_real(&difference) ? value_sign(&difference) : 1;
    return true;
}

/* ---- Functions ---- */

static bool round_to_integer(budget *work, value *v, bool up)
{
    if (!value_is_real(v))
        return false;
    if (v->exact) {
        if (!afford(work, exact_bits(v), true))
            return false;
        (up ? mpz_cdiv_q : mpz_fdiv_q)(mpq_numref(v->rational), mpq_numref(v->rational),
                                       mpq_denref(v->rational));
        mpz_set_ui(mpq_denref(v->rational), 1);
        return true;
    }
    if (magnitude(v) > VISIBLE_BITS)
        return overflow(work);
    /* The nearest integer first, since log_2(8) may have come out just under 3. */
    g_auto(value) nearest = value_new();
    mpz_ptr whole = mpq_numref(nearest.rational);
    mpfr_get_z(whole, mpc_realref(v->complex), MPFR_RNDN);
    int order;
    if (!value_compare(work, v, &nearest, &order))
        return false;
    if (order == (up ? 1 : -1))
        (up ? mpz_add_ui : mpz_sub_ui)(whole, whole, 1);
    value_set(v, &nearest);
    return true;
}

static bool absolute(budget *work, value *v)
{
    if (value_is_real(v)) {
        if (value_sign(v) < 0)
            value_negate(v);
        return true;
    }
    mpfr_hypot(mpc_realref(v->complex), mpc_realref(v->complex), mpc_imagref(v->complex),
               MPFR_RNDN);
    mpfr_set_zero(mpc_imagref(v->complex), 1);
    return budget_spend(work, 4 * FLOAT_STEPS);
}

/* MPC's own is slow near the unit circle, where it rounds correctly a real part that we drop. */
static bool logarithm(budget *work, value *v)
{
    mpfr_t angle;
    mpfr_init2(angle, PRECISION_BITS);
    mpc_arg(angle, v->complex, MPFR_RNDN);
    mpfr_ptr real = mpc_realref(v->complex);
    mpfr_hypot(real, real, mpc_imagref(v->complex), MPFR_RNDN);
    mpfr_log(real, real, MPFR_RNDN);
    mpfr_set(mpc_imagref(v->complex), angle, MPFR_RNDN);
    mpfr_clear(angle);
    return settle(work, v, 0);
}

static bool transcendental(budget *work, value *v, enum function function)
{
    static int (*const real[])(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t) = {
        [FN_SIN] = mpfr_sin,   [FN_COS] = mpfr_cos,   [FN_TAN] = mpfr_tan,   [FN_COT] = mpfr_cot,
        [FN_SEC] = mpfr_sec,   [FN_CSC] = mpfr_csc,   [FN_ASIN] = mpfr_asin, [FN_ACOS] = mpfr_acos,
        [FN_ATAN] = mpfr_atan, [FN_SINH] = mpfr_sinh, [FN_COSH] = mpfr_cosh, [FN_TANH] = mpfr_tanh,
    };
    bool was_zero = is_zero(v);
    if (!use_floats(work, v, value_is_real(v) ? FUNCTION_STEPS : 4 * FUNCTION_STEPS))
        return false;
    if (function == FN_LN)
        return logarithm(work, v);
    long size = magnitude(v);
    if (size > MAX_ARGUMENT_BITS || (size < -VISIBLE_BITS && !was_zero))
        return overflow(work);
    if (function == FN_EXP) {
        mpc_exp(v->complex, v->complex, MPC_RNDNN);
        return settle(work, v, NO_CANCELLATION);
    }
    if (!value_is_real(v))
        return false;
    real[function](mpc_realref(v->complex), mpc_realref(v->complex), MPFR_RNDN);
    bool at_pole =
        function <= FN_CSC && mpfr_number_p(mpc_realref(v->complex)) && magnitude(v) > TRUSTED_BITS;
    return !at_pole && settle(work, v, size);
}

bool value_apply(budget *work, value *v, enum function function)
{
    switch (function) {
    case FN_FACTORIAL:
        return factorial(work, v);
    case FN_FLOOR:
    case FN_CEILING:
        return round_to_integer(work, v, function == FN_CEILING);
    case FN_ABS:
        return absolute(work, v);
    default:
        return transcendental(work, v, function);
    }
}

char *value_format(budget *work, const value *v)
{
    if (!value_is_real(v) || (v->exact && !afford(work, exact_bits(v), true)))
        return NULL;
    if (!v->exact)
        return g_ascii_formatd(g_malloc(G_ASCII_DTOSTR_BUF_SIZE), G_ASCII_DTOSTR_BUF_SIZE, "%.10g",
                               mpfr_get_d(mpc_realref(v->complex), MPFR_RNDN));

    g_auto(value) shifted = value_new();
    g_auto(value) ten = value_new();
    value_set(&shifted, v);
    value_set_fraction(&ten, 10, 1);
    size_t places = 0;
    for (; !value_is_integer(&shifted) && places < MAX_SHOWN_PLACES; places++)
        mpq_mul(shifted.rational, shifted.rational, ten.rational);
    bool is_decimal = value_is_integer(&shifted);
    mpq_srcptr shown = is_decimal ? shifted.rational : v->rational;
    g_autofree char *digits =
        g_malloc(mpz_sizeinbase(mpq_numref(shown), 10) + mpz_sizeinbase(mpq_denref(shown), 10) + 3);
    GString *text = g_string_new(mpq_get_str(digits, 10, shown));
    if (is_decimal && places > 0) {
        size_t sign = value_sign(v) < 0;
        while (text->len - sign <= places)
            g_string_insert_c(text, sign, '0');
        g_string_insert_c(text, text->len - places, '.');
    }
    return g_string_free(text, FALSE);
}
