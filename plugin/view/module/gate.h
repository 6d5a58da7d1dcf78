/* Which requests the viewer's server lets in. */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

enum { MC_TOKEN_LENGTH = 32 };

/* Fills `token` with random hexadecimal digits and a NUL. On failure errno says why. */
bool mc_make_token(char token[MC_TOKEN_LENGTH + 1]);

typedef struct {
    unsigned status; /* of HTTP; 0 lets the request in */
    const char *reason;
} mc_refusal;

/* The path of a request that is let in is "/TOKEN/" and then its route. */
mc_refusal mc_judge_request(struct MHD_Connection *connection, const char *method, const char *path,
                            const char *token);
