/* Flattens a graph of expressions into one program. */
#pragma once
#include "array/value.h"

typedef struct {
    mc_device device;
    const mc_shape *shape;
    const mc_operand *root;
    bool opens_root;   /* the root's expression is what is being evaluated */
    bool counts_reuse; /* store what has been recomputed too often */
    /* Roots that follow `root` in its list, and are opened too. The program's first inputs are where their
     * results go: the caller sets the `data` of each. */
    int siblings;
    bool opens_small_parts; /* which would otherwise be computed once, beforehand */
    bool stores_lines;      /* even so, in a short expression: parts that vary along one axis */
} mc_fusion;

/* On success, either `program` is ready and `*first` is NULL, or `*first` lists (through `next`, each with
 * a reference) the values that must be stored before another try. */
mc_status mc_fuse(const mc_fusion *fusion, mc_program *program, mc_value **first);

/* Re-expresses the operands of the expression that `self` looks at along the given axes. That fails where the
 * view runs from one row of the expression into the next and an operand does not. */
bool mc_look_through(const mc_shape *axes, const mc_operand *self, mc_operand *operands);
