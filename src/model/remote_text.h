/* Text on its way to and from a server, whose tokenizer and chat template we cannot see. */
#pragma once

#include "model/model.h"

/* A server turns a control token that is spelled out in a message into the token itself. This puts
 * a zero-width space inside everything that has the shape of one. */
char *remote_defuse(const char *text);

/* Takes those spaces out again, in place, from text that a model may have copied. */
void remote_restore(char *text);

/* What follows the reasoning that `content` opens with: all of it if there is none, and nothing if
 * the reasoning never ends. */
const char *remote_skip_thinking(const char *content);

/* More tokens than most tokenizers make of the text. */
size_t remote_estimate_text(const char *text);
size_t remote_estimate_prompt(const struct message *messages, size_t n);

/* If `text` starts with `expected`, give or take white space, letter case, full-width forms and
 * markup, returns what follows; otherwise NULL. */
const char *remote_skip_loosely(const char *text, const char *expected);

/* The same for the first place in `text` where `expected` stands. */
const char *remote_find_loosely(const char *text, const char *expected);

/* The length of `text` before `label`: as it is spelled, or loosely at the start of a line. */
size_t remote_length_to_label(const char *text, const char *label);

/* Finds the longest choice that `text` starts with, and returns what follows it, or NULL. Unless
 * the text was `forced` to hold a choice, "Nothing" does not start with "No". */
const char *remote_skip_choice(const char *text, const char *const *choices, bool forced,
                               size_t *choice);

/* Finds the choice that a free reply names or nearly spells. Returns false if there is none. */
bool remote_closest_choice(const char *text, const char *const *choices, size_t *choice);
