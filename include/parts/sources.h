/* ---- Wikis and OpenSearch ---- */

/* Opens a MediaWiki. `wiki` is a language code, such as "en", for that Wikipedia, or the URL of
 * any wiki's api.php. Nothing is sent before the first search. All threads share the source's
 * rate limit and cache. The environment's PONDER_WIKI_CONTACT, an e-mail address or a URL, goes
 * into the User-Agent: Wikipedia allows twenty times as many requests with one. */
PONDER_API ponder_source *ponder_wiki_open(const char *wiki, ponder_error *err);

/* Opens an OpenSearch index, named as in "http://localhost:9200/notes". The environment's
 * PONDER_OPENSEARCH_USER and PONDER_OPENSEARCH_PASSWORD are its credentials. Returns NULL and
 * fills `err` if the index cannot be reached, is missing or has no field of text. */
PONDER_API ponder_source *ponder_opensearch_open(const char *url, const ponder_cancel *cancel,
                                                 ponder_error *err);
