#include "math/vocabulary.h"

#include <string.h>

struct entry {
    const char *spellings;
    struct meaning meaning;
};

/* Spellings are separated by spaces. A Russian stem ends with '*', for up to three more letters. */
static const struct entry entries[] = {
    {"\\frac \\dfrac \\tfrac \\cfrac \\nicefrac", {T_FRACTION, 0}},
    {"\\sqrt sqrt √", {T_ROOT, 2}},
    {"\\cbrt ∛", {T_ROOT, 3}},
    {"\\binom \\dbinom \\tbinom", {T_BINOMIAL, 0}},
    {"\\sum ∑", {T_SERIES, '+'}},
    {"\\prod ∏", {T_SERIES, '*'}},
    {"\\pi pi π", {T_PI, 0}},
    {"\\infty ∞ inf infinity oo", {T_INFINITY, 0}},
    {"\\emptyset \\varnothing ∅ 无解 空集", {T_EMPTY_SET, 0}},

    {"\\sin sin", {T_FUNCTION, FN_SIN}},
    {"\\cos cos", {T_FUNCTION, FN_COS}},
    {"\\tan \\tg tan tg", {T_FUNCTION, FN_TAN}},
    {"\\cot \\ctg cot ctg", {T_FUNCTION, FN_COT}},
    {"\\sec", {T_FUNCTION, FN_SEC}},
    {"\\csc csc", {T_FUNCTION, FN_CSC}},
    {"\\arcsin arcsin asin", {T_FUNCTION, FN_ASIN}},
    {"\\arccos arccos acos", {T_FUNCTION, FN_ACOS}},
    {"\\arctan arctan atan arctg", {T_FUNCTION, FN_ATAN}},
    {"\\sinh sinh", {T_FUNCTION, FN_SINH}},
    {"\\cosh cosh", {T_FUNCTION, FN_COSH}},
    {"\\tanh tanh", {T_FUNCTION, FN_TANH}},
    {"\\exp", {T_FUNCTION, FN_EXP}},
    {"\\ln ln", {T_FUNCTION, FN_LN}},
    {"\\log \\lg log", {T_FUNCTION, FN_LOG}},
    {"\\abs", {T_FUNCTION, FN_ABS}},
    {"\\floor", {T_FUNCTION, FN_FLOOR}},
    {"\\ceil", {T_FUNCTION, FN_CEILING}},

    {"\\alpha α", {T_LETTER, 0x3B1}},
    {"\\beta β", {T_LETTER, 0x3B2}},
    {"\\gamma γ", {T_LETTER, 0x3B3}},
    {"\\delta δ", {T_LETTER, 0x3B4}},
    {"\\epsilon \\varepsilon ε", {T_LETTER, 0x3B5}},
    {"\\theta \\vartheta θ", {T_LETTER, 0x3B8}},
    {"\\lambda λ", {T_LETTER, 0x3BB}},
    {"\\mu μ", {T_LETTER, 0x3BC}},
    {"\\rho ρ", {T_LETTER, 0x3C1}},
    {"\\sigma σ", {T_LETTER, 0x3C3}},
    {"\\tau τ", {T_LETTER, 0x3C4}},
    {"\\phi \\varphi φ", {T_LETTER, 0x3C6}},
    {"\\psi ψ", {T_LETTER, 0x3C8}},
    {"\\omega ω", {T_LETTER, 0x3C9}},
    {"\\Delta Δ", {T_LETTER, 0x394}},
    {"\\ell", {T_LETTER, 'l'}},

    {"(", {T_OPEN, '('}},
    {")", {T_CLOSE, '('}},
    {"[ \\lbrack", {T_OPEN, '['}},
    {"] \\rbrack", {T_CLOSE, '['}},
    {"\\{ \\lbrace", {T_OPEN, BRACKET_SET}},
    {"\\} \\rbrace", {T_CLOSE, BRACKET_SET}},
    {"\\langle ⟨", {T_OPEN, BRACKET_ANGLE}},
    {"\\rangle ⟩", {T_CLOSE, BRACKET_ANGLE}},
    {"\\lfloor ⌊", {T_OPEN, BRACKET_FLOOR}},
    {"\\rfloor ⌋", {T_CLOSE, BRACKET_FLOOR}},
    {"\\lceil ⌈", {T_OPEN, BRACKET_CEILING}},
    {"\\rceil ⌉", {T_CLOSE, BRACKET_CEILING}},
    {"| \\vert \\lvert \\rvert \\mid", {T_BAR, 0}},

    {"+ plus плюс", {T_SIGN, '+'}},
    {"- minus negative минус 负", {T_SIGN, '-'}},
    {"\\pm ± +/-", {T_SIGN, SIGN_PLUS_MINUS}},
    {"\\mp ∓", {T_SIGN, SIGN_MINUS_PLUS}},
    {"* \\* \\cdot \\times \\ast × · ⋅ ∙ ∗ ✕ times multiplied", {T_PRODUCT, '*'}},
    {"/ \\div ÷ divided", {T_PRODUCT, '/'}},
    {"分之", {T_PRODUCT, '\\'}},
    {"\\over", {T_OVER, '/'}},
    {"\\choose", {T_OVER, 'C'}},
    {"^", {T_POWER, 0}},
    {"_", {T_SUBSCRIPT, 0}},
    {"= == equals", {T_RELATION, REL_EQ}},
    {"\\approx \\simeq ≈", {T_RELATION, REL_ABOUT}},
    {"\\in ∈", {T_RELATION, REL_IN}},
    {"\\ne \\neq ≠ !=", {T_RELATION, REL_NE}},
    {"< \\lt", {T_RELATION, REL_LT}},
    {"<= \\le \\leq \\leqslant ≤ ⩽", {T_RELATION, REL_LE}},
    {"> \\gt", {T_RELATION, REL_GT}},
    {">= \\ge \\geq \\geqslant ≥ ⩾", {T_RELATION, REL_GE}},
    {"\\cup ∪", {T_SET_OPERATOR, '|'}},
    {"\\cap ∩", {T_SET_OPERATOR, '&'}},
    {"\\setminus \\backslash ∖", {T_SET_OPERATOR, '-'}},

    {"! factorial", {T_BANG, 0}},
    {": \\colon", {T_COLON, 0}},
    {", 、", {T_COMMA, 0}},
    {";", {T_SEMICOLON, 0}},
    {"and \\land \\wedge и 和 且", {T_CONJUNCTION, '&'}},
    {"or \\lor \\vee или 或 或者", {T_CONJUNCTION, '|'}},
    {"\\Rightarrow \\Longrightarrow \\implies \\iff \\Leftrightarrow \\therefore ⇒ ⟹ ∴ =>",
     {T_IMPLIES, 0}},
    {". ? 。", {T_STOP, 0}},
    {"\\ldots \\dots \\cdots \\dotsc \\dotsb ⋯", {T_ELLIPSIS, 0}},

    {"hundred 百", {T_SCALE, 2}},
    {"thousand тыс тысяч* 千", {T_SCALE, 3}},
    {"万", {T_SCALE, 4}},
    {"million millions млн миллион*", {T_SCALE, 6}},
    {"亿", {T_SCALE, 8}},
    {"billion billions млрд миллиард*", {T_SCALE, 9}},
    {"trillion трлн триллион*", {T_SCALE, 12}},

    {"\\angle \\triangle \\max \\min \\forall ∠ △ ∀", {T_WORD, ROLE_NONE}},
    {"st nd rd th", {T_WORD, ROLE_ORDINAL}},
    {"is it to we he at by as be if my no up do an me us go", {T_WORD, ROLE_SHORT}},
    {"mr mrs ms dr approx", {T_WORD, ROLE_ABBREVIATION}},
    {"of от", {T_WORD, ROLE_OF}},
    {"per", {T_WORD, ROLE_PER}},
    {"square sq кв квадратн* 平方", {T_WORD, ROLE_SQUARE}},
    {"cubic куб кубическ* 立方", {T_WORD, ROLE_CUBIC}},
    {"squared", {T_WORD, ROLE_SQUARED}},
    {"cubed", {T_WORD, ROLE_CUBED}},
    {"in on after for over during within every за через", {T_WORD, ROLE_DURING}},
    {"the these those all his her their", {T_WORD, ROLE_KNOWN}},
    {"step question problem шаг* 步骤", {T_WORD, ROLE_PART}},
    {"cost costs weigh weighs need take стоят стоит весят весит 共 一共 总共 需要 各",
     {T_WORD, ROLE_COMES_TO}},
    {"because since although where потому поскольку 因为", {T_WORD, ROLE_BECAUSE}},
    {"so therefore thus hence then which leaving giving making значит поэтому итак 所以 因此",
     {T_WORD, ROLE_THEN}},
    {"not isn't than не больше меньше 不是 大于 小于", {T_WORD, ROLE_NOT}},
    {"when before после когда если", {T_WORD, ROLE_WHEN}},
    {"wait oops", {T_WORD, ROLE_WAIT}},
    {"check checking verify verifying verification провер* 验算 检验 验证", {T_WORD, ROLE_CHECK}},
    {"option choice вариант 选项 选", {T_WORD, ROLE_OPTION}},
    {"half twice double triple thrice halves third thirds quarter quarters fourth fourths fifth "
     "fifths root dime dimes nickel nickels",
     {T_WORD, ROLE_OPERATION}},
    {"mod modulo remainder base \\mod \\bmod \\pmod", {T_WORD, ROLE_MODULO}},
    {"contradiction impossible absurd binary octal hexadecimal противореч* неверно невозможно "
     "двоичн* 矛盾",
     {T_WORD, ROLE_UNMEANT}},

    {"\\, \\; \\: \\quad \\qquad \\enspace \\thinspace ~", {T_SPACE, 0}},
    {"\\! \\left \\right \\big \\Big \\bigg \\Bigg \\bigl \\bigr \\Bigl \\Bigr \\biggl \\biggr "
     "\\displaystyle \\textstyle \\limits \\noindent \\rm \\bf \\hline \" \\\" ` “ ” « »",
     {T_IGNORED, 0}},
    {"\\color \\textcolor \\hspace \\vspace \\phantom \\tag \\label", {T_SETTING, 0}},
    {"\\text \\textbf \\textit \\textrm \\textnormal \\textsf \\texttt \\mbox \\mathrm \\emph",
     {T_STYLE, true}},
    {"\\boxed \\fbox \\mathbf \\mathit \\mathbb \\mathsf \\boldsymbol \\bm \\operatorname "
     "\\underline",
     {T_STYLE, false}},
};

/* One phrase to an entry. Of two that start alike, the longer comes first. */
static const struct entry phrases[] = {
    {"all real numbers", {T_LETTER, 'R'}},   {"all reals", {T_LETTER, 'R'}},
    {"no real solutions", {T_EMPTY_SET, 0}}, {"no real solution", {T_EMPTY_SET, 0}},
    {"no real roots", {T_EMPTY_SET, 0}},     {"no solutions", {T_EMPTY_SET, 0}},
    {"no solution", {T_EMPTY_SET, 0}},       {"корней нет", {T_EMPTY_SET, 0}},
    {"нет корней", {T_EMPTY_SET, 0}},        {"решений нет", {T_EMPTY_SET, 0}},
    {"нет решений", {T_EMPTY_SET, 0}},       {"square root of", {T_ROOT, 2}},
    {"cube root of", {T_ROOT, 3}},           {"корень из", {T_ROOT, 2}},
    {"multiplied by", {T_PRODUCT, '*'}},     {"divided by", {T_PRODUCT, '/'}},
    {"total of", {T_WORD, ROLE_TOTAL}},      {"end of", {T_WORD, ROLE_DURING}},
    {"course of", {T_WORD, ROLE_DURING}},    {"is false", {T_WORD, ROLE_UNMEANT}},
    {"is wrong", {T_WORD, ROLE_UNMEANT}},    {"is incorrect", {T_WORD, ROLE_UNMEANT}},
    {"is not true", {T_WORD, ROLE_UNMEANT}},
};

static const struct unit units[] = {
    {"% \\% percent percentage pct процент*", DIM_PERCENT, "0.01"},
    {"° \\degree \\circ degree degrees deg градус* 度", DIM_ANGLE, "1"},

    {"dozen dozens дюжин*", 0, "12"},

    {"mm millimeter millimeters millimetre millimetres мм миллиметр* 毫米", DIM_LENGTH, "0.001"},
    {"cm centimeter centimeters centimetre centimetres см сантиметр* 厘米", DIM_LENGTH, "0.01"},
    {"dm дм дециметр* 分米", DIM_LENGTH, "0.1"},
    {"m meter meters metre metres м метр* 米", DIM_LENGTH, "1"},
    {"km kilometer kilometers kilometre kilometres км километр* 千米 公里", DIM_LENGTH, "1000"},
    {"inch inches дюйм* 英寸", DIM_LENGTH, "0.0254"},
    {"ft foot feet фут* 英尺", DIM_LENGTH, "0.3048"},
    {"yd yard yards", DIM_LENGTH, "0.9144"},
    {"mi mile miles миля мили миль 英里", DIM_LENGTH, "1609.344"},
    {"hectare hectares га гектар* 公顷", 2 * DIM_LENGTH, "10000"},
    {"ml milliliter milliliters millilitre millilitres мл 毫升", 3 * DIM_LENGTH, "0.000001"},
    {"l liter liters litre litres л литр* 升", 3 * DIM_LENGTH, "0.001"},
    {"cup cups", 3 * DIM_LENGTH, "0.0002365882365"},
    {"pint pints", 3 * DIM_LENGTH, "0.000473176473"},
    {"quart quarts", 3 * DIM_LENGTH, "0.000946352946"},
    {"gal gallon gallons", 3 * DIM_LENGTH, "0.003785411784"},

    {"mg milligram milligrams мг 毫克", DIM_MASS, "0.001"},
    {"g gram grams г грамм* 克", DIM_MASS, "1"},
    {"kg kgs kilogram kilograms кг килограмм* 千克 公斤", DIM_MASS, "1000"},
    {"tonne tonnes т тонн* 吨", DIM_MASS, "1000000"},
    {"oz ounce ounces", DIM_MASS, "28.349523125"},
    {"lb lbs pound pounds", DIM_MASS, "453.59237"},

    {"s sec secs second seconds сек секунд* 秒", DIM_TIME, "1"},
    {"min mins minute minutes мин минут* 分钟", DIM_TIME, "60"},
    {"h hr hrs hour hours ч час часа часов 小时", DIM_TIME, "3600"},
    {"day days день дня дней 天", DIM_TIME, "86400"},
    {"week weeks недел* 周", DIM_TIME, "604800"},
    {"month months месяц* 个月", DIM_MONTHS, "1"},
    {"year years год года лет 年", DIM_MONTHS, "12"},
    {"mph", DIM_LENGTH - DIM_TIME, "0.44704"},
    {"kph kmh", DIM_LENGTH - DIM_TIME, "0.2(7)"},

    {"$ \\$ dollar dollars usd доллар* 美元", DIM_DOLLARS, "1"},
    {"¢ cent cents цент цента центов 美分", DIM_DOLLARS, "0.01"},
    {"€ \\euro euro euros eur евро 欧元", DIM_OTHER(2), "1"},
    {"₽ ruble rubles rouble roubles руб рубл*", DIM_OTHER(3), "1"},
    {"коп копе*", DIM_OTHER(3), "0.01"},
    {"¥ yuan yen 元", DIM_OTHER(4), "1"},
    {"₹ rupee rupees", DIM_OTHER(5), "1"},
    {"£ \\pounds", DIM_MASS, "453.59237"}, /* so that £5 is "5 pounds" */
    {"am a.m", DIM_BEFORE_NOON, "1"},
    {"pm p.m", DIM_AFTER_NOON, "1"},
    {"c celsius", DIM_OTHER(8), "1"},
    {"f fahrenheit", DIM_OTHER(9), "1"},
    {"rad radian radians", DIM_OTHER(10), "1"},
    {"j joule joules дж", DIM_OTHER(11), "1"},
    {"kj kilojoule kilojoules кдж", DIM_OTHER(11), "1000"},
    {"w watt watts вт", DIM_OTHER(12), "1"},
    {"\\Omega ohm ohms ом", DIM_OTHER(13), "1"},
    {"kw kilowatt kilowatts квт", DIM_OTHER(12), "1000"},
};

enum { LONGEST_SPELLING = 40, LONGEST_ENDING = 3, CYRILLIC_BYTES = 2 };

static void index_spellings(GHashTable *index, const char *spellings, struct meaning meaning)
{
    g_autofree char **list = g_strsplit(spellings, " ", -1);
    for (char **spelling = list; *spelling; spelling++)
        g_hash_table_insert(index, *spelling, g_memdup2(&meaning, sizeof meaning));
}

/* Built once, and only read after that. */
static GHashTable *spelling_index(void)
{
    static GHashTable *index;
    if (g_once_init_enter(&index)) {
        GHashTable *built = g_hash_table_new(g_str_hash, g_str_equal);
        for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
            index_spellings(built, entries[i].spellings, entries[i].meaning);
        for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
            index_spellings(built, units[i].spellings, (struct meaning){T_UNIT, (int)i});
        g_once_init_leave(&index, built);
    }
    return index;
}

static bool is_cyrillic(const char *text)
{
    return text[0] == '\xD0' || text[0] == '\xD1';
}

static const struct meaning *find_russian(char *key, size_t length)
{
    g_unichar_to_utf8(g_unichar_tolower(g_utf8_get_char(key)), key);
    const struct meaning *found = g_hash_table_lookup(spelling_index(), key);
    for (size_t cut = 0; !found && cut <= LONGEST_ENDING && cut * CYRILLIC_BYTES < length; cut++) {
        memcpy(key + length - cut * CYRILLIC_BYTES, "*", sizeof "*");
        found = g_hash_table_lookup(spelling_index(), key);
    }
    return found;
}

const struct meaning *vocabulary_find(const char *text, size_t length)
{
    if (length > LONGEST_SPELLING)
        return NULL;
    char key[LONGEST_SPELLING + sizeof "*"];
    for (size_t i = 0; i < length; i++)
        key[i] = text[0] == '\\' ? text[i] : g_ascii_tolower(text[i]);
    key[length] = '\0';
    if (length >= CYRILLIC_BYTES && is_cyrillic(key))
        return find_russian(key, length);
    return g_hash_table_lookup(spelling_index(), key);
}

const struct meaning *vocabulary_find_phrase(const char *text, size_t *length)
{
    gunichar initial = g_unichar_tolower(g_utf8_get_char(text));
    size_t skip = g_utf8_next_char(text) - text;
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        const char *phrase = phrases[i].spellings;
        if (phrase[skip] != text[skip] || g_utf8_get_char(phrase) != initial)
            continue;
        size_t size = strlen(phrase);
        if (strncmp(phrase + skip, text + skip, size - skip) == 0 &&
            !g_unichar_isalpha(g_utf8_get_char(text + size))) {
            *length = size;
            return &phrases[i].meaning;
        }
    }
    return NULL;
}

const struct unit *vocabulary_unit(int code)
{
    return &units[code];
}

int64_t vocabulary_dimension(const struct token *token)
{
    return token->kind == T_UNIT ? units[token->code].dimension : 0;
}

bool vocabulary_is_smaller_part(const struct token *unit, const struct token *next)
{
    if (unit->kind != T_UNIT || next->kind != T_NUMBER || next[1].kind != T_UNIT)
        return false;
    const struct unit *large = &units[unit->code], *small = &units[next[1].code];
    return large->dimension == small->dimension &&
           g_ascii_strtod(large->size, NULL) > g_ascii_strtod(small->size, NULL);
}
