/* What Lua reads of a request to the viewer's server. */
#pragma once

enum { MC_WEB_MOST_ARGUMENTS = 64 };

typedef struct {
    const char *route;
    int count;
    const char *names[MC_WEB_MOST_ARGUMENTS], *values[MC_WEB_MOST_ARGUMENTS];
} mc_web_request;
