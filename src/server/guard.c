#include "server/guard.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Names are never looked up: whoever controls one could point it at loopback. */
static bool parse_address(const char *host, union address *address)
{
    *address = (union address){.v4.sin_family = AF_INET};
    if (inet_pton(AF_INET, g_ascii_strcasecmp(host, "localhost") ? host : "127.0.0.1",
                  &address->v4.sin_addr) == 1)
        return true;
    bool in_brackets = host[0] == '[' && g_str_has_suffix(host, "]");
    g_autofree char *bare = g_strndup(host + in_brackets, strlen(host) - 2 * in_brackets);
    address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6};
    return inet_pton(AF_INET6, bare, &address->v6.sin6_addr) == 1;
}

static bool is_loopback(const union address *address)
{
    return address->any.sa_family == AF_INET
               ? ntohl(address->v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
               : IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

/* ---- Requests ---- */

/* Any port will do, so that a tunnel works. */
static bool names_loopback(const char *authority)
{
    g_autofree char *host = g_strdup(authority);
    char *colon = strrchr(host, ':');
    if (colon && !colon[1 + strspn(colon + 1, "0123456789")])
        *colon = '\0';
    union address address;
    return parse_address(host, &address) && is_loopback(&address);
}

/* Digests are compared, so the time taken tells nothing about the key. */
static bool carries_key(const char *authorization, const char *key)
{
    static const char SCHEME[] = "Bearer ";
    if (!authorization || g_ascii_strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0)
        return false;
    g_autofree char *given =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, authorization + strlen(SCHEME), -1);
    g_autofree char *wanted = g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1);
    return g_str_equal(given, wanted);
}

bool guard_admit(const char *key, const struct credentials *given, struct refusal *refusal)
{
    if (key)
        return carries_key(given->authorization, key) ||
               refuse(refusal, 401, "invalid_api_key",
                      "the key is missing or wrong; send the server's " KEY_VARIABLE
                      " as \"Authorization: Bearer KEY\"");

    /* After DNS rebinding a page is of our origin, but still sends its own host's name. */
    if (!given->host || !names_loopback(given->host))
        return refuse(refusal, 403, "foreign_host",
                      "without a key this server answers only to localhost, 127.0.0.1 and [::1]; "
                      "set " KEY_VARIABLE " to reach it by another name");
    g_autofree char *own = g_strconcat("http://", given->host, NULL);
    return !given->origin || g_ascii_strcasecmp(given->origin, own) == 0 ||
           refuse(refusal, 403, "foreign_origin",
                  "a page of another origin may not use this server");
}

bool guard_check_type(const char *content_type, struct refusal *refusal)
{
    const char *given = content_type ? content_type : "";
    g_autofree char *type = g_strstrip(g_strndup(given, strcspn(given, ";")));
    /* Of a list of types, a browser heeds the last. */
    return (g_ascii_strcasecmp(type, "application/json") == 0 && !strchr(given, ',')) ||
           refuse(refusal, 415, "not_json",
                  "send the body with \"Content-Type: application/json\"");
}

/* ---- Listening ---- */

static bool check_address(const char *host, const char *key, union address *address,
                          ponder_error *err)
{
    for (const char *p = key; p && *p; p++)
        if (!g_ascii_isgraph(*p))
            return error_set(err, PONDER_ERROR_INPUT,
                             KEY_VARIABLE " must be printable ASCII with no space or line end, as "
                                          "clients send it in a header");
    if (!parse_address(host, address))
        return error_set(err, PONDER_ERROR_INPUT,
                         "--host takes an IP address or localhost, not \"%s\"", host);
    return key || is_loopback(address) ||
           error_set(err, PONDER_ERROR_INPUT,
                     "other machines could reach %s; set " KEY_VARIABLE
                     " to a key that clients must send, or leave out --host",
                     host);
}

int guard_bind(const char *host, int port, const char *key, char **url, ponder_error *err)
{
    union address address;
    if (!check_address(host, key, &address, err))
        return -1;
    bool is_v4 = address.any.sa_family == AF_INET;
    in_port_t *own_port = is_v4 ? &address.v4.sin_port : &address.v6.sin6_port;
    socklen_t size = is_v4 ? sizeof address.v4 : sizeof address.v6;
    *own_port = htons((uint16_t)port);

    int fd = socket(address.any.sa_family, SOCK_STREAM, 0);
    if (fd < 0 || fcntl(fd, F_SETFD, FD_CLOEXEC) != 0 ||
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, &address.any, size) != 0 || getsockname(fd, &address.any, &size) != 0) {
        error_set(err, PONDER_ERROR_NETWORK,
                  "cannot listen on %s, port %d: %s; try another --host or --port", host, port,
                  g_strerror(errno));
        if (fd >= 0)
            close(fd);
        return -1;
    }
    bool needs_brackets = !is_v4 && host[0] != '[';
    *url =
        g_strdup_printf(needs_brackets ? "http://[%s]:%d" : "http://%s:%d", host, ntohs(*own_port));
    return fd;
}
