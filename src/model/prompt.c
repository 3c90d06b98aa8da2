#include "model/prompt.h"

model_prompt prompt_start(const struct preamble *preamble, bool examples)
{
    size_t n = examples ? preamble->n_messages : 1;
    return (model_prompt){g_memdup2(preamble->messages, n * sizeof(struct message)), n, n};
}

void prompt_add(model_prompt *prompt, enum role role, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    prompt->messages = g_renew(struct message, prompt->messages, prompt->n_messages + 1);
    prompt->messages[prompt->n_messages++] = (struct message){role, g_strdup_vprintf(format, args)};
    va_end(args);
}

struct request prompt_request(const model_prompt *prompt, const struct segment *segments,
                              size_t n_segments)
{
    return (struct request){
        .messages = prompt->messages,
        .n_messages = prompt->n_messages,
        .n_fixed_messages = prompt->n_fixed_messages,
        .segments = segments,
        .n_segments = n_segments,
    };
}

void prompt_clear(model_prompt *prompt)
{
    for (size_t i = prompt->n_fixed_messages; i < prompt->n_messages; i++)
        g_free((char *)prompt->messages[i].text);
    g_free(prompt->messages);
    *prompt = (model_prompt){0};
}
