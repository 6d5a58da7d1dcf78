/* A fused expression, flattened for a back end: steps that give one value at each position of a shape. */
#pragma once
#include "array/layout.h"
#include "kernels/common/core/intrinsic.h"

/* Of an operation, and of any step. */
enum { MC_MAX_OPERANDS = 3, MC_MAX_ARITY = MC_INTRINSIC_OPERANDS };

/* A call of an intrinsic. */
typedef struct {
    mc_intrinsic intrinsic;
    int variant;
    unsigned wanted; /* a bit for each result that the program reads */
    uint64_t context[MC_INTRINSIC_WORDS];
} mc_intrinsic_use;

typedef enum {
    MC_STEP_LOAD,     /* of inputs[args[0]] */
    MC_STEP_INDEX,    /* the int64 offset that such a load would read */
    MC_STEP_CONSTANT, /* never part of generated source */
    MC_STEP_CAST,
    MC_STEP_BITCAST,
    MC_STEP_APPLY,
    MC_STEP_INTRINSIC, /* takes float64, and is no value itself */
    MC_STEP_RESULT,    /* number `op` of the intrinsic args[0]: a float64 or an int64 */
    MC_STEP_STORE      /* of a further result, to inputs[args[1]]: row-major, or one component of that */
} mc_step_kind;

typedef struct {
    mc_step_kind kind;
    mc_dtype dtype;
    mc_dtype from; /* what a cast takes, or the type that an operation works in */
    int op;
    int arity; /* how many of args are earlier steps */
    int args[MC_MAX_ARITY];
    int home;     /* its register: a number that no other step has while this one is needed */
    int last_use; /* the last step that reads it */
    union {
        mc_element constant;
        mc_intrinsic_use *use;
    };
} mc_step;

typedef struct {
    const void *data; /* NULL for an index */
    mc_dtype dtype;
    int64_t offset, strides[MC_MAX_AXES];
} mc_program_input;

typedef struct {
    mc_device device;
    mc_shape shape;
    int step_count, input_count, constant_count, intrinsic_count, register_count;
    mc_step *steps; /* the last one is the result */
    mc_program_input *inputs;
    int64_t **stride_lists; /* for input_count + 1 */
    void *memory;
} mc_program;

/* Where results go: the element at position zero, and strides along the program's axes. */
typedef struct {
    void *data;
    int64_t strides[MC_MAX_AXES];
} mc_target;

static inline mc_dtype mc_program_dtype(const mc_program *program) {
    return program->steps[program->step_count - 1].dtype;
}

/* A program with its own copies of a draft's steps and inputs, and with registers. In the draft, the `op` of
 * an intrinsic's step is the number of its use. */
mc_status mc_program_of_draft(const mc_program *draft, const mc_intrinsic_use *uses, mc_program *program);

/* Merges the axes that every input and `target`, which may be NULL, step through evenly. */
void mc_program_merge_axes(mc_program *program, mc_target *target);

/* An axis other than the last along which some input is contiguous while it jumps along the last, or -1.
 * Such a program is best run in tiles of those two axes. */
int mc_program_tile_axis(const mc_program *program);
bool mc_program_transposes(const mc_program *program, const mc_program_input *input, int axis);

/* Whether one of its intrinsics does. */
bool mc_program_prefers_bricks(const mc_program *program);

/* The results, if all the program does is read them from row-major memory; else NULL. */
const void *mc_program_contiguous_data(const mc_program *program);
/* The same for any strides, which are those of the one input. */
const void *mc_program_stored_data(const mc_program *program);

/* A copy whose axes can be merged. It borrows the steps. */
mc_status mc_program_copy(const mc_program *program, mc_program *copy);
/* Accepts a zeroed program. */
void mc_program_free(mc_program *program);
