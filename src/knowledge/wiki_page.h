/* A wiki's pages as passages. A passage bears the page's title, and its id is that, a # and its
 * place from 1. Below the introduction, its first line is its section's heading. */
#pragma once

#include "knowledge/source.h"
#include "knowledge/wiki_api.h"

/* What to ask about pages for wiki_extract_passages() to read them. */
#define WIKI_PAGE_PROPERTIES                                                                       \
    "action=query&redirects=1&converttitles=1&prop=extracts%7Cpageprops%7Cinfo"                    \
    "&explaintext=1&ppprop=disambiguation&inprop=url"

/* The members of query.pages in a reply. */
json_t *wiki_reply_pages(const json_t *reply);

/* Whether a member of query.pages stands for a page that is there. */
bool wiki_page_exists(const json_t *page);

/* The passages of a page's extract: none on a wiki without TextExtracts. */
ponder_hits *wiki_extract_passages(const json_t *page);

/* Every passage of the page that `title` names or redirects to: none if there is no such page. */
ponder_hits *wiki_read_page(wiki_api *api, const char *title, const ponder_cancel *cancel,
                            ponder_error *err);
