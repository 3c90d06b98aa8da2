/* A small model copies the manner of its examples far better than it follows an instruction. The
 * firms and products in them are invented. */
#include "curate/prompts.h"

#include "base/text.h"

#define PREAMBLE(messages)                                                                         \
    {                                                                                              \
        messages, G_N_ELEMENTS(messages)                                                           \
    }
#define EXAMPLE(question, reply)                                                                   \
    {ROLE_USER, question},                                                                         \
    {                                                                                              \
        ROLE_ASSISTANT, reply                                                                      \
    }

const char *const KIND_LABELS[] = {" fact", " opinion", " nonsense", NULL};

#define NAME_THE_KIND                                                                              \
    "Name the kind of each question: fact if it has one right answer, opinion if people "          \
    "disagree about it, nonsense if it is garbled."

static const struct message KINDS[] = {
    {ROLE_SYSTEM, NAME_THE_KIND},
    EXAMPLE("How many legs does a crab have?", KIND_LEAD " fact"),
    EXAMPLE("Is jazz more interesting than rock?", KIND_LEAD " opinion"),
    EXAMPLE("bridge when tall do made why", KIND_LEAD " nonsense"),
    EXAMPLE("What is the secret of a happy marriage?", KIND_LEAD " opinion"),
    EXAMPLE("how do i pair my Velto headphones", KIND_LEAD " fact"),
    EXAMPLE("Who is of river for name long it", KIND_LEAD " nonsense"),
    EXAMPLE("Why does ice float?", KIND_LEAD " fact"),
    EXAMPLE("Would you rather teach or nurse?", KIND_LEAD " opinion"),
    EXAMPLE("Can rabbits eat celery?", KIND_LEAD " fact"),
    EXAMPLE("Где живёт утконос?", KIND_LEAD " fact"),
    EXAMPLE("my Zorvix router keeps restarting", KIND_LEAD " fact"),
    EXAMPLE("Where is Tarnwick's harbour?", KIND_LEAD " fact"),
};

static const struct message KINDS_ZH[] = {
    {ROLE_SYSTEM, NAME_THE_KIND},
    EXAMPLE("螃蟹有几条腿？", KIND_LEAD " fact"),
    EXAMPLE("爵士乐比摇滚有意思吗", KIND_LEAD " opinion"),
    EXAMPLE("桥几高做为吗的", KIND_LEAD " nonsense"),
    EXAMPLE("怎样的婚姻才算幸福", KIND_LEAD " opinion"),
    EXAMPLE("冰为什么会浮起来", KIND_LEAD " fact"),
    EXAMPLE("兔子能吃芹菜吗", KIND_LEAD " fact"),
    EXAMPLE("维拓耳机的厂家在哪", KIND_LEAD " fact"),
};

static const struct message FACTS[] = {
    {ROLE_SYSTEM, "Answer in as few words as you can, in the language of the question. If you do "
                  "not know, say: I don't know."},
    EXAMPLE("How many legs does a crab have?", "10"),
    EXAMPLE("Who manages the Velto office in Tarnwick?", "I don't know."),
    EXAMPLE("Which metal is brass made from, besides copper?", "Zinc"),
    EXAMPLE("Why does ice float?", "It is less dense than liquid water."),
};

static const struct message FACTS_ZH[] = {
    {ROLE_SYSTEM, "用最少的字回答。如果不知道，就说：不知道。"},
    EXAMPLE("螃蟹有几条腿？", "10条"),
    EXAMPLE("维拓公司的经理是谁？", "不知道。"),
    EXAMPLE("黄铜里除了铜还有什么？", "锌"),
};

static const struct message VIEWPOINTS[] = {
    {ROLE_SYSTEM, "Give one view that people hold on the question, with its reason, in one short "
                  "sentence in the language of the question."},
    EXAMPLE("Is jazz more interesting than rock?",
            "Jazz rewards close listening, because no two solos are alike."),
};

static const struct message VIEWPOINTS_ZH[] = {
    {ROLE_SYSTEM, "用一句短话说出人们对这个问题的一种看法和理由。"},
    EXAMPLE("爵士乐比摇滚有意思吗？", "爵士乐更耐听，因为每次即兴都不一样。"),
};

static const struct message SUMMARIES[] = {
    {ROLE_SYSTEM, "Summarise the viewpoints in one paragraph, with one sentence for each. Add "
                  "nothing of your own."},
    EXAMPLE("Question: Is jazz more interesting than rock?\nViewpoints:\n"
            "- I love jazz since no two solos are ever alike.\n"
            "- Rock has so much more energy on stage!\n"
            "- Honestly you need training to follow jazz.",
            "Many say that no two jazz solos are alike. Others say that rock has more energy on "
            "stage. Some say that jazz takes training to follow."),
    EXAMPLE("Question: Should I get a sauna?\nViewpoints:\n- It relaxes your muscles.\n"
            "- The wood needs constant care.",
            "Many say that a sauna relaxes your muscles. Others say that the wood needs constant "
            "care."),
};

static const struct message SUMMARIES_ZH[] = {
    {ROLE_SYSTEM, "把这些观点总结成一段话，每个观点一句，不要添加别的内容。"},
    EXAMPLE("问题：爵士乐比摇滚有意思吗？\n观点：\n- 我喜欢爵士，每次即兴都不一样。\n- "
            "摇滚的现场更有激情！",
            "很多人认为爵士每次即兴都不一样。也有人认为摇滚的现场更有激情。"),
    EXAMPLE("问题：该不该装桑拿房？\n观点：\n- 它能放松肌肉。\n- 木头要经常保养。\n- 太占地方了。",
            "很多人认为桑拿能放松肌肉。也有人认为木头要经常保养。还有人认为它太占地方。"),
};

static bool has_chinese(const char *text)
{
    bool found = false;
    for (const char *p = text; *p; p = g_utf8_next_char(p)) {
        GUnicodeScript script = g_unichar_get_script(g_utf8_get_char(p));
        if (script == G_UNICODE_SCRIPT_HIRAGANA || script == G_UNICODE_SCRIPT_KATAKANA)
            return false;
        found |= script == G_UNICODE_SCRIPT_HAN;
    }
    return found;
}

static model_prompt ask(const struct preamble in_both[2], const char *question)
{
    model_prompt prompt = prompt_start(&in_both[has_chinese(question)], true);
    prompt_add(&prompt, ROLE_USER, "%s", question);
    return prompt;
}

model_prompt prompts_kind(const char *question)
{
    return ask((const struct preamble[]){PREAMBLE(KINDS), PREAMBLE(KINDS_ZH)}, question);
}

model_prompt prompts_fact(const char *question)
{
    return ask((const struct preamble[]){PREAMBLE(FACTS), PREAMBLE(FACTS_ZH)}, question);
}

model_prompt prompts_viewpoint(const char *question)
{
    return ask((const struct preamble[]){PREAMBLE(VIEWPOINTS), PREAMBLE(VIEWPOINTS_ZH)}, question);
}

model_prompt prompts_summary(const char *question, const json_t *viewpoints)
{
    static const struct preamble IN_BOTH[] = {PREAMBLE(SUMMARIES), PREAMBLE(SUMMARIES_ZH)};
    bool is_chinese = has_chinese(question);
    /* On one line each, so that none can pose as more of the list. */
    g_autofree char *asked = text_one_line(question, SIZE_MAX);
    g_autoptr(GString) list = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(viewpoints); i++) {
        const char *text = json_get_string(json_array_get(viewpoints, i), "text");
        g_autofree char *line = text_one_line(text ? text : "", SIZE_MAX);
        g_string_append_printf(list, "\n- %s", line);
    }
    model_prompt prompt = prompt_start(&IN_BOTH[is_chinese], true);
    prompt_add(&prompt, ROLE_USER,
               is_chinese ? "问题：%s\n观点：%s" : "Question: %s\nViewpoints:%s", asked, list->str);
    return prompt;
}
