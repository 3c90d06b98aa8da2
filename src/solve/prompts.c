/* A small model copies the manner of its examples far better than it follows an instruction, so
 * each example is as short as we want the replies to be: one step to a line, with its sum. */
#include "solve/prompts.h"

static const ponder_example ENGLISH_EXAMPLES[] = {
    {"A baker makes 7 trays of 12 rolls. She sells 59 rolls and gives 6 to a neighbour. "
     "How many rolls are left?",
     "The baker makes 7 * 12 = 84 rolls.\n"
     "She sells or gives away 59 + 6 = 65 rolls.\n"
     "So 84 - 65 = 19 rolls are left.\n"
     "The answer is 19."},
    {"Omar has 14 stamps. Lena has 3 times as many as Omar, and Kit has 8 fewer than Lena. "
     "How many stamps do they have together?",
     "Lena has 3 times as many as Omar, so she has 3 * 14 = 42 stamps.\n"
     "Kit has 8 fewer than Lena, so he has 42 - 8 = 34 stamps.\n"
     "Together they have 14 + 42 + 34 = 90 stamps.\n"
     "The answer is 90."},
    {"A coat costs $80 and a hat costs half as much. The shop takes 25% off the total. "
     "How much change does Ines get from $100 if she buys both?",
     "The hat costs half as much as the coat, which is 80 / 2 = $40.\n"
     "The coat and the hat cost 80 + 40 = $120.\n"
     "The discount is 25% of $120, which is 120 * 0.25 = $30.\n"
     "Ines pays 120 - 30 = $90.\n"
     "Her change is 100 - 90 = $10.\n"
     "The answer is 10."},
};

static const ponder_prompts ENGLISH = {
    .instruction =
        "Solve the maths problem step by step. End with \"The answer is\" and the answer.",
    .examples = ENGLISH_EXAMPLES,
    .n_examples = G_N_ELEMENTS(ENGLISH_EXAMPLES),
    .critique = "Criticise your last solution strictly, in a few sentences. Check each step "
                "against the problem, and say what is wrong or missing.",
    .rewrite = "Use that critique to solve the problem again, step by step from the start. End "
               "with \"The answer is\" and the answer.",
};

static const ponder_example RUSSIAN_EXAMPLES[] = {
    {"Пекарь испёк 7 противней по 12 булочек. Он продал 59 булочек и 6 отдал соседу. "
     "Сколько булочек осталось?",
     "Пекарь испёк 7 * 12 = 84 булочки.\n"
     "Он продал и отдал 59 + 6 = 65 булочек.\n"
     "Осталось 84 - 65 = 19 булочек.\n"
     "Ответ: 19."},
    {"У Омара 14 марок. У Лены в 3 раза больше, чем у Омара, а у Кирилла на 8 меньше, чем у Лены. "
     "Сколько марок у них вместе?",
     "У Лены 3 * 14 = 42 марки.\n"
     "У Кирилла 42 - 8 = 34 марки.\n"
     "Вместе у них 14 + 42 + 34 = 90 марок.\n"
     "Ответ: 90."},
};

static const ponder_prompts RUSSIAN = {
    .instruction = "Реши задачу по шагам, на русском языке. В конце напиши «Ответ:» и ответ.",
    .examples = RUSSIAN_EXAMPLES,
    .n_examples = G_N_ELEMENTS(RUSSIAN_EXAMPLES),
    .critique = "Строго разбери своё последнее решение в нескольких предложениях. Сверь каждый "
                "шаг с условием и скажи, что неверно или пропущено.",
    .rewrite = "Учти этот разбор и реши задачу заново, по шагам. В конце напиши «Ответ:» и ответ.",
};

static const ponder_example CHINESE_EXAMPLES[] = {
    {"面包师烤了7盘面包，每盘12个。她卖出59个，又送给邻居6个。还剩多少个面包？",
     "面包师一共烤了 7 * 12 = 84 个。\n"
     "卖出和送出的共有 59 + 6 = 65 个。\n"
     "还剩 84 - 65 = 19 个。\n"
     "答案是 19。"},
    {"小明有14张邮票。小红的邮票是小明的3倍，小刚比小红少8张。他们一共有多少张邮票？",
     "小红有 3 * 14 = 42 张。\n"
     "小刚有 42 - 8 = 34 张。\n"
     "他们一共有 14 + 42 + 34 = 90 张。\n"
     "答案是 90。"},
};

static const ponder_prompts CHINESE = {
    .instruction = "请用中文一步一步地解答这道数学题。最后写“答案是”和答案。",
    .examples = CHINESE_EXAMPLES,
    .n_examples = G_N_ELEMENTS(CHINESE_EXAMPLES),
    .critique = "请用几句话严格评析你上一次的解答。对照题目检查每一步，指出错误或遗漏。",
    .rewrite = "请根据评析，从头一步一步地重新解答。最后写“答案是”和答案。",
};

/* No user reads a grade or a verdict, so these two serve every language. */
static const char GRADING[] =
    "Grade the solution severely. After \"" REVIEW_LABEL "\" check each step and name every flaw. "
    "After \"" SCORE_LABEL "\" give a whole number from -100 to 100. A wrong or missing answer "
    "scores below 0. Never give full marks.";

static const char JUDGING[] = "Is that solution correct? Say Yes or No.";

#define GRADING_PROMPT(problem, solution) "Problem: " problem "\n\nSolution: " solution

const struct message GRADING_EXAMPLES[N_GRADING_EXAMPLES] = {
    {ROLE_USER, GRADING_PROMPT("Tom has 5 bags of 6 apples and eats 4 apples. How many are left?",
                               "Tom has 5 + 6 = 11 apples.\nHe has 11 - 4 = 7 left.\n"
                               "The answer is 7.")},
    {ROLE_ASSISTANT, REVIEW_LABEL " 5 bags of 6 apples are 5 * 6 = 30 apples, not 11. That leaves "
                                  "26, so the answer 7 is wrong.\n" SCORE_LABEL " -70"},
    {ROLE_USER, GRADING_PROMPT("A train goes 60 km an hour. How far does it go in 150 minutes?",
                               "150 minutes are 150 / 60 = 2.5 hours.\n"
                               "It goes 60 * 2.5 = 150 km.\nThe answer is 150.")},
    {ROLE_ASSISTANT, REVIEW_LABEL " 150 minutes are 2.5 hours, and 60 * 2.5 = 150. Each step is "
                                  "right, but the answer lacks its unit.\n" SCORE_LABEL " 80"},
    {ROLE_USER, GRADING_PROMPT("What is a third of 48?", "I do not know.")},
    {ROLE_ASSISTANT, REVIEW_LABEL " It gives no steps and no answer.\n" SCORE_LABEL " -100"},
};

const char DUMMY_SOLUTION[] = "I cannot solve this problem.";

char *grading_prompt(const char *problem, const char *solution)
{
    return g_strdup_printf(GRADING_PROMPT("%s", "%s"), problem, solution);
}

/* By words, so that a name in another script does not decide, nor the Latin letters of formulas.
 * A Han character counts as a word, and kana make the text Japanese. */
static const ponder_prompts *language_of(const char *problem)
{
    size_t latin = 0, cyrillic = 0, han = 0, run = 0;
    GUnicodeScript last = G_UNICODE_SCRIPT_COMMON;
    bool is_command = false;
    for (const char *p = problem; *p; p = g_utf8_next_char(p)) {
        GUnicodeScript script = g_unichar_get_script(g_utf8_get_char(p));
        if (script == G_UNICODE_SCRIPT_HIRAGANA || script == G_UNICODE_SCRIPT_KATAKANA)
            return &ENGLISH;
        is_command = script == last ? is_command : p > problem && p[-1] == '\\';
        run = script == last ? run + 1 : 1;
        last = script;
        latin += script == G_UNICODE_SCRIPT_LATIN && run == 4 && !is_command;
        cyrillic += script == G_UNICODE_SCRIPT_CYRILLIC && run == 2;
        han += script == G_UNICODE_SCRIPT_HAN;
    }
    if (MAX(cyrillic, han) <= latin)
        return &ENGLISH;
    return cyrillic > han ? &RUSSIAN : &CHINESE;
}

ponder_prompts prompts_for(const char *problem, const ponder_prompts *own)
{
    const ponder_prompts *usual = language_of(problem);
    own = own ? own : usual;
    return (ponder_prompts){
        .instruction = own->instruction ? own->instruction : usual->instruction,
        .examples = own->examples ? own->examples : usual->examples,
        .n_examples = own->examples ? own->n_examples : usual->n_examples,
        .critique = own->critique ? own->critique : usual->critique,
        .rewrite = own->rewrite ? own->rewrite : usual->rewrite,
        .grading = own->grading ? own->grading : GRADING,
        .judging = own->judging ? own->judging : JUDGING,
    };
}

model_prompt solving_prompt(const ponder_prompts *prompts, bool examples, const char *problem)
{
    size_t n = 1 + 2 * prompts->n_examples;
    g_autofree struct message *messages = g_new(struct message, n);
    messages[0] = (struct message){ROLE_SYSTEM, prompts->instruction};
    for (size_t i = 0; i < prompts->n_examples; i++) {
        messages[1 + 2 * i] = (struct message){ROLE_USER, prompts->examples[i].problem};
        messages[2 + 2 * i] = (struct message){ROLE_ASSISTANT, prompts->examples[i].solution};
    }
    model_prompt prompt = prompt_start(&(struct preamble){messages, n}, examples);
    prompt_add(&prompt, ROLE_USER, "%s", problem);
    return prompt;
}

/* "Find x. Explain why." still has a short answer, so any request for one rules. */
bool prompts_is_open(const char *problem)
{
    const char *open = "(^|[.,:;!?$\\n]\\s*)(prove|show that|explain|why|докажи|доказать|объясни|"
                       "почему)|证明|求证|解释|为什么";
    const char *closed = "\\b(find|what|which|how (many|much|long|far|old)|compute|calculate|"
                         "determine|solve|evaluate)\\b|найд|найти|сколько|вычисл|чему равн|多少|"
                         "求(?!证)|计算";
    return g_regex_match_simple(open, problem, G_REGEX_CASELESS, 0) &&
           !g_regex_match_simple(closed, problem, G_REGEX_CASELESS, 0);
}
