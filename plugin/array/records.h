/* The records behind values and storages, which a small array has in one block with its view and elements. */
#pragma once
#include "array/value.h"
#include "core/block.h"

typedef struct mc_known_order mc_known_order;

/* A lookup needs only a value's bytes. If it kept the formula alive too, a loop that looks up its last result
 * would keep them all. */
typedef struct {
    mc_value value;
    mc_value *_Atomic formula;
    _Atomic int formula_users; /* while there is one: the references but those of lookups */
    mc_block *block;           /* NULL for a record of its own */
    mc_known_order *order;     /* may be NULL */
} mc_value_record;

/* Gives up one of its references, which views and a gradient's tags hold. */
void mc_storage_release(mc_storage *storage);

/* A new array whose layout is dense, and the address of its elements. */
mc_status mc_array_of_layout(const mc_layout *layout, mc_dtype dtype, mc_device device, mc_array *out,
                             void **data);
