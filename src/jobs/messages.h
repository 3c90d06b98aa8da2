/* Messages as trainers read them. */
#pragma once

#include "base/json.h"
#include "model/model.h"

/* A new list of objects with "role" and "content". */
static inline json_t *messages_json(const struct message *messages, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_pack("{ss ss}", "role", ROLE_NAMES[messages[i].role],
                                              "content", messages[i].text));
    return list;
}

static inline json_t *messages_reply_json(const char *reply)
{
    return messages_json(&(struct message){ROLE_ASSISTANT, reply}, 1);
}

/* A row for supervised tuning. Takes over `prompt`. */
static inline json_t *messages_sft_row(const char *group, json_t *prompt, const char *reply)
{
    return json_pack("{ss so so}", "group", group, "prompt", prompt, "completion",
                     messages_reply_json(reply));
}
