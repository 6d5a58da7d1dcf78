#include "view/module/gate.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>

bool mc_make_token(char token[MC_TOKEN_LENGTH + 1]) {
    unsigned char bytes[MC_TOKEN_LENGTH / 2];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes) return false;
    for (size_t n = 0; n < sizeof bytes; n++)
        snprintf(token + 2 * n, 3, "%02x", bytes[n]);
    return true;
}

/* Its time does not tell how much of a guess is right. */
static bool starts_with_token(const char *path, const char *token) {
    if (strlen(path) < MC_TOKEN_LENGTH + 2 || path[0] != '/' || path[MC_TOKEN_LENGTH + 1] != '/')
        return false;
    volatile int difference = 0;
    for (int n = 0; n < MC_TOKEN_LENGTH; n++)
        difference |= path[n + 1] ^ token[n];
    return difference == 0;
}

/* Another name may be a stranger's that was made to resolve to this machine. Any port will do, since a
 * tunnel's end has its own. */
static bool is_loopback(const char *host) {
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t n = 0; n < sizeof names / sizeof *names; n++) {
        if (strncasecmp(host, names[n], strlen(names[n])) != 0) continue;
        const char *port = host + strlen(names[n]);
        return !*port || (*port == ':' && !port[1 + strspn(port + 1, "0123456789")]);
    }
    return false;
}

static bool is_origin_of(const char *origin, const char *host) {
    static const char scheme[] = "http://";
    return strncmp(origin, scheme, strlen(scheme)) == 0 && strcasecmp(origin + strlen(scheme), host) == 0;
}

static const char *header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool has_body(struct MHD_Connection *connection) {
    const char *length = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return (length && strcmp(length, "0") != 0) || header(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING);
}

mc_refusal mc_judge_request(struct MHD_Connection *connection, const char *method, const char *path,
                            const char *token) {
    const char *host = header(connection, MHD_HTTP_HEADER_HOST);
    const char *origin = header(connection, MHD_HTTP_HEADER_ORIGIN);
    if (!host || !is_loopback(host))
        return (mc_refusal){MHD_HTTP_FORBIDDEN, "This server answers only to localhost and 127.0.0.1."};
    if (origin && !is_origin_of(origin, host))
        return (mc_refusal){MHD_HTTP_FORBIDDEN, "This server answers only its own page."};
    if (!starts_with_token(path, token))
        return (mc_refusal){MHD_HTTP_FORBIDDEN, "Open the whole address that mooncube view printed."};
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 || has_body(connection))
        return (mc_refusal){MHD_HTTP_BAD_REQUEST, "This server takes only GET, with no body."};
    return (mc_refusal){0};
}
