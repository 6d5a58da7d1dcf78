/* Evaluating an expression changes it, so no two threads may share one. Stored values can be shared: a write
 * to one that is held goes to a copy. */
#pragma once
#include "array/array.h"

/* Gives each array that is not NULL a twin with the same elements, which another thread may use whatever
 * happens to the original. Twins share what their originals share. Release them also on failure. */
mc_status mc_isolate(const mc_array *const *arrays, int count, mc_array *twins);
