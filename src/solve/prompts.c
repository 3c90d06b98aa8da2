/* A small model copies the manner of its examples far better than it follows an instruction, so
 * each example is as short as we want the replies to be. */
#include "solve/prompts.h"

static const struct message SOLVING_MESSAGES[] = {
    {ROLE_SYSTEM,
     "Solve the maths problem step by step. End with \"The answer is\" and the answer."},
    {ROLE_USER, "A baker makes 7 trays of 12 rolls. She sells 59 rolls and gives 6 to a neighbour. "
                "How many rolls are left?"},
    {ROLE_ASSISTANT, "The baker makes 7 * 12 = 84 rolls.\n"
                     "She sells or gives away 59 + 6 = 65 rolls.\n"
                     "So 84 - 65 = 19 rolls are left.\n"
                     "The answer is 19."},
    {ROLE_USER, "Omar has 14 stamps. Lena has 3 times as many as Omar, and Kit has 8 fewer than "
                "Lena. How many stamps do they have together?"},
    {ROLE_ASSISTANT, "Lena has 3 times as many as Omar, so she has 3 * 14 = 42 stamps.\n"
                     "Kit has 8 fewer than Lena, so he has 42 - 8 = 34 stamps.\n"
                     "Together they have 14 + 42 + 34 = 90 stamps.\n"
                     "The answer is 90."},
    {ROLE_USER, "A coat costs $80 and a hat costs half as much. The shop takes 25% off the total. "
                "How much change does Ines get from $100 if she buys both?"},
    {ROLE_ASSISTANT, "The hat costs half as much as the coat, which is 80 / 2 = $40.\n"
                     "The coat and the hat cost 80 + 40 = $120.\n"
                     "The discount is 25% of $120, which is 120 * 0.25 = $30.\n"
                     "Ines pays 120 - 30 = $90.\n"
                     "Her change is 100 - 90 = $10.\n"
                     "The answer is 10."},
};
const struct preamble SOLVING = {SOLVING_MESSAGES, G_N_ELEMENTS(SOLVING_MESSAGES)};

#define GRADING_PROMPT(problem, solution) "Problem: " problem "\n\nSolution: " solution

static const struct message GRADING_MESSAGES[] = {
    {ROLE_SYSTEM, "Grade the solution severely. After \"" REVIEW_LABEL "\" check each step and "
                  "name every flaw. After \"" SCORE_LABEL "\" give a whole number from -100 to "
                  "100. A wrong or missing answer scores below 0. Never give full marks."},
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
const struct preamble GRADING = {GRADING_MESSAGES, G_N_ELEMENTS(GRADING_MESSAGES)};

const char DUMMY_SOLUTION[] = "I cannot solve this problem.";

const char CRITIQUE_REQUEST[] = "Criticise your last solution strictly, in a few sentences. Check "
                                "each step against the problem, and say what is wrong or missing.";

const char REWRITE_REQUEST[] = "Use that critique to solve the problem again, step by step from "
                               "the start. End with \"The answer is\" and the answer.";

char *grading_prompt(const char *problem, const char *solution)
{
    return g_strdup_printf(GRADING_PROMPT("%s", "%s"), problem, solution);
}
