/* A small model copies the manner of its examples far better than it follows an instruction. The
 * people, places and works in them are invented, so that the model cannot take them for facts
 * about a real question. */
#include "ask/prompts.h"

#include "base/text.h"

#define PREAMBLE(messages)                                                                         \
    {                                                                                              \
        messages, G_N_ELEMENTS(messages)                                                           \
    }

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

/* ---- The short answer ---- */

#define NO_ANSWER "unknown"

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
    READS(READING_PAGE("Sunna Lind", "Sunna Lind is a novelist.")
              READING_PAGE("Berin Holt", "Berin Holt was a rower."),
          "Are Sunna Lind and Berin Holt both writers?", "no",
          "Sunna Lind is a novelist, but Berin Holt was a rower."),
    READS(
        READING_PAGE("Edda Brool",
                     "Edda Brool (2 June 1901, Harn - 9 April 1980, Kelmouth) was a Danish poet."),
        "When did Edda Brool die?", "9 April 1980", "She lived until 9 April 1980."),
    READS(READING_PAGE("Low Tide",
                       "Low Tide is a 1971 song written by Otto Marn and recorded by Ilse Varn.")
              READING_PAGE("Ilse Varn", "Ilse Varn is a Dutch singer who tours Veloria."),
          "Which country is the singer of Low Tide from?", "Dutch",
          "Ilse Varn sang it, and she is Dutch."),
    READS(READING_PAGE("Piet Hallam",
                       "Piet Hallam (born 1950) is a cyclist who rode for Team Corvid."),
          "Who is the wife of Piet Hallam?", NO_ANSWER, "The passage names no wife."),
    READS(READING_PAGE("Mount Quell",
                       "Mount Quell is a peak of the Tessim Range, in the north of Veloria."),
          PART_QUESTION("the country where Mount Quell is"), "Veloria",
          "Mount Quell is in the north of Veloria."),
    READS(READING_PAGE("Salt Harbour (film)", "Salt Harbour is a 1994 drama film directed by Mira "
                                              "Olvane and shot in Kelmouth.")
              READING_PAGE("Mira Olvane", "Mira Olvane (born 3 May 1951 in Tarnwick) is a film "
                                          "director."),
          "In which city was the director of the film Salt Harbour born?", "Tarnwick",
          "Mira Olvane directed Salt Harbour, and she was born in Tarnwick."),
};

/* ---- A yes or no ---- */

#define JUDGES(pages, question, reason, answer)                                                    \
    {ROLE_USER, READING_PROMPT(pages, question)},                                                  \
    {                                                                                              \
        ROLE_ASSISTANT, FACTS_LABEL " " reason "\n" ANSWER_LABEL " " answer                        \
    }

static const struct message JUDGING_MESSAGES[] = {
    {ROLE_SYSTEM, "Answer the question from the passages alone, even if you believe otherwise. "
                  "First state the facts that it needs, briefly. Then copy the answer from the "
                  "passages in as few words as possible, or say yes or no. If they "
                  "do not hold it, say " NO_ANSWER "."},
    JUDGES(READING_PAGE("Lake Orrimar", "Lake Orrimar is a lake in Veloria, known for its trout."),
           "Does Lake Orrimar freeze in winter?", "The passage says nothing of ice or winter.",
           NO_ANSWER),
    JUDGES(READING_PAGE("Otto Marn", "Otto Marn is a Swiss actor, singer, painter and farmer.")
               READING_PAGE("Ilse Varn", "Ilse Varn was a Dutch portrait painter."),
           "Are Otto Marn and Ilse Varn both painters?",
           "Otto Marn is a painter. Ilse Varn was a painter. So both are painters.", "yes"),
    JUDGES(READING_PAGE("Edda Brool", "Edda Brool is a Danish poet and translator.")
               READING_PAGE("Piet Hallam", "Piet Hallam was a Dutch racing cyclist."),
           "Do Edda Brool and Piet Hallam have the same nationality?",
           "Edda Brool is Danish. Piet Hallam is Dutch. So they are different.", "no"),
    JUDGES(READING_PAGE("Salt Harbour (film)", "Salt Harbour is a 1994 Irish drama film.")
               READING_PAGE("The Weir", "The Weir is a 1931 Irish silent comedy."),
           "Are the films Salt Harbour and The Weir from the same country?",
           "Salt Harbour is Irish. The Weir is Irish. So they are the same.", "yes"),
    JUDGES(READING_PAGE("Glass Otter", "Glass Otter is a rock band of four, formed in 1988.")
               READING_PAGE("The Fenlarks", "The Fenlarks are a folk duo."),
           "Are Glass Otter and The Fenlarks both rock bands?",
           "Glass Otter is a rock band. The Fenlarks are a folk duo. So only one is a rock band.",
           "no"),
    JUDGES(READING_PAGE("Kelmouth", "Kelmouth is a port in Fife, Scotland.")
               READING_PAGE("Tarnwick", "Tarnwick is a Scottish village in Angus."),
           "Are Kelmouth and Tarnwick both in the same country?",
           "Kelmouth is in Scotland. Tarnwick is in Scotland. So they are the same.", "yes"),
    JUDGES(READING_PAGE("Mount Quell", "Mount Quell is a peak in Jura, France.")
               READING_PAGE("Tessim", "Tessim is a village in Bern, Switzerland."),
           "Are Mount Quell and Tessim located in the same country?",
           "Mount Quell is in France. Tessim is in Switzerland. So they are different.", "no"),
};
const struct preamble JUDGING = PREAMBLE(JUDGING_MESSAGES);

/* ---- The part to look up first ---- */

#define NEEDS(question, part)                                                                      \
    {ROLE_USER, DECOMPOSING_PROMPT(question)},                                                     \
    {                                                                                              \
        ROLE_ASSISTANT, PART_LABEL " " part                                                        \
    }

static const struct message DECOMPOSING_MESSAGES[] = {
    {ROLE_SYSTEM,
     "Copy the words of the question that describe a person, place or thing whose name must "
     "be looked up first. If there are none, say " NO_PART "."},
    NEEDS("In which city was the director of the film Salt Harbour born?",
          "the director of the film Salt Harbour"),
    NEEDS("What is the currency of the country where Mount Quell is located?",
          "the country where Mount Quell is located"),
    NEEDS("How long does the warranty of the Corvid 200 last?", NO_PART),
    NEEDS("When did Edda Brool's husband die?", "Edda Brool's husband"),
    NEEDS("Which river flows through the city where the performer of Low Tide was formed?",
          "the performer of Low Tide"),
    NEEDS("Are founder of Team Corvid and founder of Glass Otter of the same age?",
          "founder of Team Corvid"),
    NEEDS("Who founded the company that publishes Fenlark Weekly?",
          "the company that publishes Fenlark Weekly"),
    NEEDS("Which actor in the film Salt Harbour was born in the town of Tarnwick?", NO_PART),
    NEEDS("How many people live in the capital of the state containing Piet Hallam's birthplace?",
          "Piet Hallam's birthplace"),
    NEEDS("When did the team that Otto Marn plays for last win the Corvid Cup?",
          "the team that Otto Marn plays for"),
};

const struct preamble DECOMPOSING = PREAMBLE(DECOMPOSING_MESSAGES);

/* ---- The values of a subtraction ---- */

#define PICKS(pages, question, first, second)                                                      \
    {ROLE_USER, READING_PROMPT(pages, question)},                                                  \
    {                                                                                              \
        ROLE_ASSISTANT, FIRST_VALUE_LABEL " " first SECOND_VALUE_LABEL " " second                  \
    }

static const struct message SUBTRACTING_MESSAGES[] = {
    {ROLE_SYSTEM, "The answer to the question is the difference of two values in the passages. "
                  "Copy the two values. If one is missing, say " NO_VALUE "."},
    PICKS(READING_PAGE("Edda Brool",
                       "Edda Brool (2 June 1901 - 9 April 1980) was a poet. She married in 1925."),
          "How old was Edda Brool when she married?", "2 June 1901", "1925"),
    PICKS(READING_PAGE("Mount Quell", "Mount Quell has 3 peaks, and is 2,410 metres high.")
              READING_PAGE("Tessim Hill", "Tessim Hill, 12 km from the sea, rises to 380 metres."),
          "How much higher is Mount Quell than Tessim Hill?", "2,410 metres", "380 metres"),
    PICKS(READING_PAGE("Piet Hallam",
                       "Piet Hallam (born 1950) is a cyclist. He turned professional in 1971."),
          "At what age did Piet Hallam retire?", "1950", NO_VALUE),
    PICKS(READING_PAGE("Glass Otter", "Glass Otter was a band formed in 1988. It split in 1999.")
              READING_PAGE("The Fenlarks", "The Fenlarks, who had a hit in 1984, began in 1979."),
          "How many years after The Fenlarks was Glass Otter formed?", "1979", "1988"),
};

const struct preamble SUBTRACTING = PREAMBLE(SUBTRACTING_MESSAGES);

/* ---- In Chinese ---- */

#define ZH_QUESTION_LABEL "## 目标问题："
#define ZH_NO_ANSWER "不知道"

#define ZH_ASKS(question)                                                                          \
    {                                                                                              \
        ROLE_USER, ZH_QUESTION_LABEL question                                                      \
    }

#define ZH_INSTRUCTION(tools)                                                                                                    \
    {                                                                                                                            \
        ROLE_SYSTEM, "## 把目标问题拆成基础问题，只根据函数返回的内容作答，即使与你所知不同。" \
                     "每轮写一句 ##Analysis、一个 ##Function 和它的 ##Param。\n" tools                                           \
                     "Finish：已能回答时用 Success；上一次调用没有用时用 Failed 撤回。"                     \
    }

#define ZH_PASSAGE_TOOLS                                                                           \
    "ArticleRetriever：输入查询，返回标题。\n"                                          \
    "PageRetriever：输入其中一个标题，返回页面。\n"

#define ZH_PAIR_TOOLS                                                                              \
    "QuestionRetriever：输入基础问题，返回相似的问题。\n"                          \
    "AnswerRetriever：输入其中一个问题，返回答案。\n"

#define ZH_MISSING_EXAMPLE(tool, list)                                                             \
    ZH_ASKS("青苇湖有多深？"), CALLS("查青苇湖。", tool, "青苇湖有多深"), RETURNS(list),           \
        CALLS("都与青苇湖无关。", "Finish", "Failed")

#define ZH_BRIDGE_EXAMPLE                                                                          \
    ZH_ASKS("《盐港》的导演生在哪里？"), CALLS("先查导演。", "ArticleRetriever", "盐港 导演"),     \
        RETURNS("[\"盐港\", \"海盐\"]"), CALLS("读盐港。", "PageRetriever", "盐港"),               \
        RETURNS("《盐港》是米若岚导演的电影。"),                                                   \
        CALLS("再查米若岚。", "ArticleRetriever", "米若岚"), RETURNS("[\"米若岚\"]"),              \
        CALLS("读米若岚。", "PageRetriever", "米若岚"), RETURNS("米若岚，1951年生于潭威市。"),     \
        CALLS("她生在潭威市，可以回答了。", "Finish", "Success")

#define ZH_PAIR_EXAMPLE                                                                            \
    ZH_ASKS("奎尔山在什么地方？"),                                                                 \
        CALLS("这是基础问题。", "QuestionRetriever", "奎尔山在什么地方？"),                        \
        RETURNS("[\"奎尔山有多高？\", \"奎尔山在哪里？\"]"),                                       \
        CALLS("第二个问题相同。", "AnswerRetriever", "奎尔山在哪里？"), RETURNS("在维洛国北部。"), \
        CALLS("在维洛国北部，可以回答了。", "Finish", "Success")

static const struct message ZH_FOR_PASSAGES[] = {
    ZH_INSTRUCTION(ZH_PASSAGE_TOOLS), ZH_MISSING_EXAMPLE("ArticleRetriever", "[\"天鹅湖\"]"),
    ZH_BRIDGE_EXAMPLE};
static const struct message ZH_FOR_PAIRS[] = {
    ZH_INSTRUCTION(ZH_PAIR_TOOLS), ZH_MISSING_EXAMPLE("QuestionRetriever", "[\"花要种多深？\"]"),
    ZH_PAIR_EXAMPLE};
static const struct message ZH_FOR_BOTH[] = {ZH_INSTRUCTION(ZH_PAIR_TOOLS ZH_PASSAGE_TOOLS),
                                             ZH_MISSING_EXAMPLE("ArticleRetriever", "[\"天鹅湖\"]"),
                                             ZH_PAIR_EXAMPLE, ZH_BRIDGE_EXAMPLE};

static const struct message ZH_READING[] = {
    {ROLE_SYSTEM,
     "只根据资料回答问题，即使与你所知不同。用最少的字从资料中抄出答案，或回答是、不是。"
     "资料中没有就回答" ZH_NO_ANSWER "。再用一句话说明理由。"},
    READS(READING_PAGE("青苇湖", "青苇湖在维洛国。"), "白石坝是谁建的？", ZH_NO_ANSWER,
          "资料没有提到白石坝。"),
    READS(READING_PAGE("艾布", "艾布是诗人。") READING_PAGE("皮海", "皮海是车手。"),
          "艾布和皮海都是诗人吗？", "不是", "皮海是车手。"),
    READS(READING_PAGE("奎尔山", "奎尔山在维洛国北部，高2410米。"), "奎尔山有多高？", "2410米",
          "奎尔山高2410米。"),
    READS(READING_PAGE("盐港", "《盐港》是米若岚导演的电影。")
              READING_PAGE("米若岚", "米若岚，1951年生于潭威市。"),
          "《盐港》的导演生在哪里？", "潭威市", "导演米若岚生于潭威市。"),
};

/* ---- Choosing a language ---- */

static const struct protocol ENGLISH = {
    .for_passages = PREAMBLE(FOR_PASSAGES),
    .for_pairs = PREAMBLE(FOR_PAIRS),
    .for_both = PREAMBLE(FOR_BOTH),
    .reading = PREAMBLE(READING_MESSAGES),
    .question_label = QUESTION_LABEL,
    .notice = {"Calling ", " with ", " found nothing useful."},
    .looks_up = "I look it up.",
    .no_answer = NO_ANSWER,
    .stored = "The base holds this very question.",
    .not_found = "No answer was found in the base.",
    .stopped = "The search stopped before it found an answer.",
    .absent = " It has no mention of ",
    .read_as = " is not in the base, and was taken for ",
    .tried = " Tried: ",
};

static const struct protocol CHINESE = {
    .for_passages = PREAMBLE(ZH_FOR_PASSAGES),
    .for_pairs = PREAMBLE(ZH_FOR_PAIRS),
    .for_both = PREAMBLE(ZH_FOR_BOTH),
    .reading = PREAMBLE(ZH_READING),
    .question_label = ZH_QUESTION_LABEL,
    .notice = {"调用", "查询", "没有有效信息"},
    .looks_up = "查一下。",
    .no_answer = ZH_NO_ANSWER,
    .stored = "知识库中存有这个问题。",
    .not_found = "知识库中没有找到答案。",
    .stopped = "搜索在找到答案之前停止了。",
    .absent = "其中没有提到",
    .read_as = "不在知识库中，已当作",
    .tried = "已尝试：",
};

/* Two characters of Chinese weigh as much as a word in lower case, since either language may quote
 * a name from the other. Japanese and Korean use those characters too. */
const struct protocol *protocol_for(const char *question)
{
    int balance = 0;
    gunichar previous = ' ';
    for (const char *p = question; *p; p = g_utf8_next_char(p)) {
        gunichar c = g_utf8_get_char(p);
        GUnicodeScript script = g_unichar_get_script(c);
        if (script == G_UNICODE_SCRIPT_HIRAGANA || script == G_UNICODE_SCRIPT_HANGUL)
            return &ENGLISH;
        balance += script == G_UNICODE_SCRIPT_HAN;
        balance -= 2 * (g_unichar_islower(c) && previous == ' ');
        previous = c;
    }
    return balance > 0 ? &CHINESE : &ENGLISH;
}

const struct preamble *dialogue_preamble(const struct protocol *protocol, ponder_kind kinds)
{
    if (kinds == PONDER_ANY_KIND)
        return &protocol->for_both;
    return kinds == PONDER_PAIRS ? &protocol->for_pairs : &protocol->for_passages;
}

GStrv prompt_choices(char **texts, const char *last)
{
    size_t n = g_strv_length(texts);
    char **choices = g_new0(char *, n + 2);
    for (size_t i = 0; i <= n; i++)
        choices[i] = g_strconcat(" ", i < n ? texts[i] : last, NULL);
    return choices;
}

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
