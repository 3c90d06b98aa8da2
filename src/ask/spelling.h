/* Slips of the keyboard in a name. */
#pragma once

/* A new copy of the words in `text` that differ from `name` by one letter added, left out, changed
 * or exchanged with the next; or NULL. The letter must be inside a long word, because a first or
 * last letter, or any of a short word, as often tells two real names apart. */
char *spelling_near(const char *name, const char *text);
