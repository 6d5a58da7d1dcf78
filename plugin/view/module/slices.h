/* Slices of the input on show. A connection's own thread cuts them, since Lua may be in a long call. */
#pragma once

#include "view/module/request.h"

#include <stddef.h>

/* The float32 samples that a request asks for, from malloc. NULL leaves the request to Lua, which can open
 * another input, or say what is wrong. */
void *mc_cut_offered_slice(const mc_web_request *request, size_t *size);
