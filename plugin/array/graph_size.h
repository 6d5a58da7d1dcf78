/* Counts the graph of each new expression, in time that is linear over them all, to keep it bounded. */
#pragma once
#include "array/value.h"

/* A result may keep this many stored elements alive, however small it is. */
enum { MC_FREELY_RETAINED = 1 << 16 };

/* Fills in the counts of an expression, and tells whether it must be stored. A formula that is too long, on a
 * grid too large to store, is an error. */
mc_status mc_size_up(mc_expression *expression, bool *is_too_large);
/* The same counts for an expression in whose graph formulas have replaced stored values. */
mc_status mc_size_up_again(mc_expression *expression);

/* An expression's graph as it would be with kept formulas in the place of their values. */
typedef struct {
    bool may_be_kept; /* it reads far fewer stored elements than it has, and is no long history of a loop */
    bool has_source;  /* there is such a value */
    int stores;       /* these two are as in mc_expression */
    int64_t held_since_stored;
} mc_formula_outlook;

mc_status mc_foresee_formula(mc_expression *expression, mc_formula_outlook *outlook);
