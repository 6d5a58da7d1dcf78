/* Turns a program into CUDA source. The source depends on the steps, the types and the kinds of stride; every
 * address, extent and constant is an argument. It defines
 *
 *     index_t, result_t, AXES, PACK, RAGGED (whether a row ends in a partial pack), struct arguments, and
 *     pack<result_t, PACK> evaluate(const arguments &, const index_t (&at)[AXES], int valid)
 *
 * which gives PACK results along the last axis from `at`, the first `valid` of them meaningful. A long
 * program becomes a tape on the device, and the source is an interpreter of the operations that it has. */
#pragma once
#include "array/tape.h"
#include "core/scratch.h"
#include "cuda/launch.h"
#include "kernels/common/core/launch.h"

enum { MC_PACK_BYTES = 16 }; /* the most that one instruction of a thread moves */

typedef enum { MC_BY_LENGTH, MC_COMPILED, MC_INTERPRETED } mc_way_to_run;

typedef struct {
    mc_source_text source;
    uint64_t *arguments;
    int pack;
    bool wide; /* index_t has 64 bits */
    /* If set, `evaluate` takes a last parameter, a result_t that stands for the input with this `data`. */
    const void *supplied;
    mc_source_text *headers; /* if set, it takes the includes, since `source` will not be at the top level */
    int argument_count;
    mc_way_to_run way;
    const mc_tape *tape; /* the program's, if the caller has it already */
    mc_scratch scratch;  /* for a tape */
} mc_generated;

/* The widest pack that suits the program, with results of `result_size` bytes. Rows divide into whole packs,
 * unless there is only one. */
int mc_best_pack(const mc_program *program, int result_size);
/* Whether each pack that these strides give is contiguous and aligned. */
bool mc_packs_are_aligned(const mc_shape *shape, const int64_t *strides, const void *data, int size,
                          int pack);
/* Whether positions or offsets pass 31 bits. */
bool mc_needs_wide_index(const mc_shape *shape, const int64_t *strides);

/* Short programs are bound by memory, and gain from several packs in flight in each thread. */
static inline bool mc_is_short(const mc_program *program) {
    return program->step_count <= 16 && !program->intrinsic_count;
}

/* `code` starts zeroed but for `pack`, and `wide`, `supplied` and `way` if the kernel needs them. */
mc_status mc_generate(const mc_program *program, mc_generated *code);
/* Launches a kernel over the source, and frees `code`. The kernel's parameters are
 * the generated arguments, `first` and `second`. */
mc_status mc_launch_generated(mc_launch launch, mc_generated *code, const void *first, const void *second);

/* The positions of `shape`, the last axis taken `last_unit` at a time. */
mc_element_grid mc_grid_of(const mc_shape *shape, int64_t last_unit, bool wide);
