/* A stored value remembers which of its lines have been found to ascend, until it is written. */
#pragma once
#include "array/value.h"

/* Both take an array with one axis, on any thread. Nothing is known of memory that others may write. */
bool mc_is_known_to_ascend(const mc_array *a);
mc_status mc_note_ascending(const mc_array *a);

/* For a value that no other thread has. */
void mc_forget_order(mc_value *value);
