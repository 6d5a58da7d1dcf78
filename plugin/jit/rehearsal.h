/* Compiles at once the kernels that some work would compile one after another. */
#pragma once
#include "jit/loaded.h"

/* Calls `work`, whose launches only name their code, and then builds all of it on the pool's threads. Since
 * no kernel runs, `work` must keep nothing that it computes, and evaluate no array. It may run no pass. */
mc_status mc_rehearse(mc_status (*work)(void *context), void *context);

/* For a back end: whether this thread is inside such work, and what then takes the place of mc_find_code. */
bool mc_is_rehearsing(void);
mc_status mc_postpone_build(const mc_build *build);
