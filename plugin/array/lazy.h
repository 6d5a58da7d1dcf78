/* What other topics ask before they keep a result lazy. */
#pragma once
#include "array/array.h"

/* Whether a lazy result of this shape may hold the contents of `a`. */
bool mc_may_be_held(const mc_array *a, const mc_shape *result);

/* Whether `a` is lazy, and far larger than the stored elements that its operands read. */
bool mc_is_implicit(const mc_array *a);

/* Whether `a` is a view of a compact field. mc_array_data would expand that for good, so take a copy first.
 */
bool mc_is_compact(const mc_array *a);

/* Whether `a` is lazy, and made of a lazy stack or concatenation. */
bool mc_is_lazily_joined(const mc_array *a);
