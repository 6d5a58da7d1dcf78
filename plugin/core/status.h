#pragma once
#include "mooncube_private.h"

enum { MC_MESSAGE_SIZE = 2048 };

void mc_set_message(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Records a printf-style message and gives `status`. mc_last_error() may be among the arguments. */
#define mc_fail(status, ...) (mc_set_message(__VA_ARGS__), (status))

/* Returns from the calling function if `call` fails. */
#define MC_TRY(call)                      \
    do {                                  \
        mc_status tried = (call);         \
        if (tried != MC_OK) return tried; \
    } while (0)
