/* Settings from environment variables. */
#pragma once

/* The variable's value, or NULL if it is unset or empty. */
const char *environment_get(const char *name);

/* The key for a NULL-terminated list of servers, or NULL: PONDER_API_KEY, or else OPENAI_API_KEY
 * if every one of them is OpenAI's own. That key was not set with ponder in mind. */
char *environment_api_key(const char *const *urls);
