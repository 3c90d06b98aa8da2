/* A small model copies the manner of its examples far better than it follows an instruction. The
 * people, places and works in them are invented, so that the model cannot take them for facts
 * about a real question. */
#include "ask/prompts.h"

#include "base/text.h"

#define ASKS(question)                                                                             \
    {                                                                                              \
        ROLE_USER, QUESTION_LABEL question                                                         \
    }
#define CALLS(analysis, tool, param)                                                               \
    {                                                                                              \
        ROLE_ASSISTANT, TURN(analysis, tool, param)                                                \
    }
#define RETURNS(result)                                                                            \
    {                                                                                              \
        ROLE_USER, RETURN_LABEL result                                                             \
    }

/* ---- The dialogue ---- */

#define INSTRUCTION(tools)                                                                         \
    {                                                                                              \
        ROLE_SYSTEM,                                                                               \
            "## Turn the target question into basic questions, and answer only from what the "     \
            "functions return, even if you believe otherwise. In each turn write one short "       \
            "##Analysis, one ##Function and its ##Param.\n" tools                                  \
            "Finish takes Success when the target question is answered, or Failed to take back "   \
            "the last call if its result is useless."                                              \
    }

#define PASSAGE_TOOLS                                                                              \
    "ArticleRetriever takes a query and returns titles.\n"                                         \
    "PageRetriever takes one of those titles and returns its page.\n"

#define PAIR_TOOLS                                                                                 \
    "QuestionRetriever takes a basic question and returns stored questions like it.\n"             \
    "AnswerRetriever takes one of those questions and returns its answer.\n"

#define BRIDGE_EXAMPLE                                                                             \
    ASKS("In which city was the director of the film Salt Harbour born?"),                         \
        CALLS("I need the director of Salt Harbour.", "ArticleRetriever",                          \
              "director of the film Salt Harbour"),                                                \
        RETURNS("[\"Salt Harbour (film)\", \"Salt mining\", \"Harbour Lights\"]"),                 \
        CALLS("I read Salt Harbour (film).", "PageRetriever", "Salt Harbour (film)"),              \
        RETURNS("Salt Harbour is a 1994 drama film directed by Mira Olvane."),                     \
        CALLS("The director is Mira Olvane. I still need her city of birth.", "ArticleRetriever",  \
              "Mira Olvane born"),                                                                 \
        RETURNS("[\"Mira Olvane\", \"Olvane Bridge\"]"),                                           \
        CALLS("I read Mira Olvane.", "PageRetriever", "Mira Olvane"),                              \
        RETURNS("Mira Olvane (born 1951 in Tarnwick) is a film director."),                        \
        CALLS("Mira Olvane was born in Tarnwick. That answers the question.", "Finish", "Success")

#define COMPARISON_EXAMPLE                                                                         \
    ASKS("Which band was formed first, Glass Otter or The Fenlarks?"),                             \
        CALLS("I need the year of each band.", "ArticleRetriever",                                 \
              "bands Glass Otter and The Fenlarks formed"),                                        \
        RETURNS("[\"Glass Otter\", \"The Fenlarks\", \"Otter\"]"),                                 \
        CALLS("I read Glass Otter.", "PageRetriever", "Glass Otter"),                              \
        RETURNS("Glass Otter is a rock band formed in 1988."),                                     \
        CALLS("Glass Otter was formed in 1988. I still need The Fenlarks.", "PageRetriever",       \
              "The Fenlarks"),                                                                     \
        RETURNS("The Fenlarks are a folk band, active since 1979."),                               \
        CALLS(                                                                                     \
            "The Fenlarks were formed in 1979. I have both bands, and that answers the question.", \
            "Finish", "Success")

#define MISSING_PAGE_EXAMPLE                                                                       \
    ASKS("How deep is Lake Orrimar?"),                                                             \
        CALLS("I need the depth of Lake Orrimar.", "ArticleRetriever", "Lake Orrimar depth"),      \
        RETURNS("[\"Deep frying\", \"Swan Lake\"]"),                                               \
        CALLS("No title is about Lake Orrimar.", "Finish", "Failed")

#define PAIR_EXAMPLE                                                                               \
    ASKS("What is the currency of the country where Mount Quell is?"),                             \
        CALLS("I need the country of Mount Quell.", "QuestionRetriever",                           \
              "In which country is Mount Quell?"),                                                 \
        RETURNS("[\"How high is Mount Quell?\", \"Where is Mount Quell?\"]"),                      \
        CALLS("The second question asks that.", "AnswerRetriever", "Where is Mount Quell?"),       \
        RETURNS("In the north of Veloria."),                                                       \
        CALLS("The country is Veloria. I still need its currency.", "QuestionRetriever",           \
              "What is the currency of Veloria?"),                                                 \
        RETURNS("[\"What money does Veloria use?\", \"How large is Veloria?\"]"),                  \
        CALLS("The first question asks that.", "AnswerRetriever", "What money does Veloria use?"), \
        RETURNS("The florin."),                                                                    \
        CALLS("Veloria uses the florin. That answers the question.", "Finish", "Success")

#define MISSING_PAIR_EXAMPLE                                                                       \
    ASKS("How deep is Lake Orrimar?"),                                                             \
        CALLS("It is a basic question.", "QuestionRetriever", "How deep is Lake Orrimar?"),        \
        RETURNS("[\"How deep should I plant bulbs?\"]"),                                           \
        CALLS("No question is about Lake Orrimar.", "Finish", "Failed")

static const struct message FOR_PASSAGES[] = {INSTRUCTION(PASSAGE_TOOLS), MISSING_PAGE_EXAMPLE,
                                              COMPARISON_EXAMPLE, BRIDGE_EXAMPLE};
static const struct message FOR_PAIRS[] = {INSTRUCTION(PAIR_TOOLS), MISSING_PAIR_EXAMPLE,
                                           PAIR_EXAMPLE};
static const struct message FOR_BOTH[] = {INSTRUCTION(PAIR_TOOLS PASSAGE_TOOLS),
                                          MISSING_PAGE_EXAMPLE, PAIR_EXAMPLE, COMPARISON_EXAMPLE,
                                          BRIDGE_EXAMPLE};

const struct preamble *dialogue_preamble(ponder_kind kinds)
{
    static const struct preamble PASSAGES = {FOR_PASSAGES, G_N_ELEMENTS(FOR_PASSAGES)};
    static const struct preamble PAIRS = {FOR_PAIRS, G_N_ELEMENTS(FOR_PAIRS)};
    static const struct preamble BOTH = {FOR_BOTH, G_N_ELEMENTS(FOR_BOTH)};
    return kinds == PONDER_ANY_KIND ? &BOTH : kinds == PONDER_PAIRS ? &PAIRS : &PASSAGES;
}

/* ---- The short answer ---- */

#define READS(pages, question, answer, reason)                                                     \
    {ROLE_USER, READING_PROMPT(pages, question)},                                                  \
    {                                                                                              \
        ROLE_ASSISTANT, ANSWER_LABEL " " answer REASON_LABEL " " reason                            \
    }

static const struct message READING_MESSAGES[] = {
    {ROLE_SYSTEM,
     "Answer the question from the passages alone, even if you believe otherwise. "
     "Copy the answer from them in as few words as possible, or say yes or no. If they "
     "do not hold it, say " NO_ANSWER ". Then give the reason in one sentence."},
    READS(READING_PAGE("Lake Orrimar", "Lake Orrimar is a lake in Veloria, known for its trout."),
          "Who built the dam of Lake Tessim?", NO_ANSWER, "No passage is about Lake Tessim."),
    READS(READING_PAGE("Glass Otter", "Glass Otter is a rock band formed in 1988.")
              READING_PAGE("The Fenlarks", "The Fenlarks are a folk band, active since 1979."),
          "Which band was formed first, Glass Otter or The Fenlarks?", "The Fenlarks",
          "The Fenlarks began in 1979 and Glass Otter in 1988."),
    READS(READING_PAGE("Edda Brool", "Edda Brool is a Danish poet and translator.")
              READING_PAGE("Piet Hallam", "Piet Hallam was a Dutch racing cyclist."),
          "Are Edda Brool and Piet Hallam both writers?", "no",
          "Edda Brool is a poet, but Piet Hallam was a cyclist."),
    READS(READING_PAGE("Salt Harbour (film)", "Salt Harbour is a 1994 drama film directed by Mira "
                                              "Olvane and shot in Kelmouth.")
              READING_PAGE("Mira Olvane", "Mira Olvane (born 3 May 1951 in Tarnwick) is a film "
                                          "director."),
          "In which city was the director of the film Salt Harbour born?", "Tarnwick",
          "Mira Olvane directed Salt Harbour, and she was born in Tarnwick."),
};
const struct preamble READING = {READING_MESSAGES, G_N_ELEMENTS(READING_MESSAGES)};

/* ---- Other people's text ---- */

/* Every label of the protocol starts with two hashes, and a chat format's turns with "<|". A space
 * between the two characters leaves the text readable. The engine never makes a control token of
 * text, but a server may. */
char *prompt_quote(const char *text, size_t max_bytes)
{
    g_autofree char *line = text_one_line(text, max_bytes);
    GString *out = g_string_new(NULL);
    gunichar previous = 0;
    for (const char *p = line; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        gunichar plain[G_UNICHAR_MAX_DECOMPOSITION_LENGTH];
        g_unichar_fully_decompose(c, TRUE, plain, G_N_ELEMENTS(plain));
        if ((previous == '#' && plain[0] == '#') || (previous == '<' && plain[0] == '|'))
            g_string_append_c(out, ' ');
        g_string_append_unichar(out, g_unichar_isspace(c) ? ' ' : c);
        previous = g_unichar_iszerowidth(c) ? previous : plain[0];
    }
    return g_string_free(out, FALSE);
}
