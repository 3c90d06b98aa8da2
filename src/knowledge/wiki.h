/* A MediaWiki as a source of facts. */
#pragma once

#include "knowledge/source.h"
#include "knowledge/wiki_api.h"

/* What ponder_wiki_open() does once it has read the address. */
ponder_source *wiki_new(const wiki_site *site);
