/* Messages as trainers read them. */
#pragma once

#include "base/json.h"
#include "model/model.h"

/* A new list of objects with "role" and "content". */
static inline json_t *messages_json(const struct message *messages, size_t count)
{
    static const char *const ROLES[] = {"system", "user", "assistant"};
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_pack("{ss ss}", "role", ROLES[messages[i].role], "content",
                                              messages[i].text));
    return list;
}
