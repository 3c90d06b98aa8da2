/* URLs, read by the parser that will also connect to them. Nothing here touches the network. */
#pragma once

#include "ponder.h"

/* Fails with PONDER_ERROR_INPUT unless `url` is a whole http or https URL. */
bool http_url_check(const char *url, ponder_error *err);

/* "scheme://host:port" in lower case with the port spelled out, or NULL if it is no such URL. */
char *http_url_origin(const char *url);

/* Whether a name that may be a file's or a server's is meant as a URL. */
bool http_url_is_meant(const char *name);

bool http_url_same_origin(const char *a, const char *b);

bool http_url_is_loopback(const char *url);

/* The URL without its user, password, query and fragment, which may all hold secrets. */
char *http_url_display(const char *url);

/* The URL's password, decoded, or NULL. */
char *http_url_password(const char *url);

/* The path of the URL without trailing slashes, so "" for the root; NULL if it is no such URL. */
char *http_url_path(const char *url);

/* The URL with `path`, which is already escaped, in place of its own. The query is kept. */
char *http_url_with_path(const char *url, const char *path);
