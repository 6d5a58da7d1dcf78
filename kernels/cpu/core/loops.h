/* The CPU's inner loops. Each source in this folder is compiled once for each instruction set, with MC_ISA
 * naming it, and fills one table. */
#pragma once
#include "kernels/common/core/maths.h"
#include "mooncube/runtime.h"

#define MC_PASTE(name, isa) name##_##isa
#define MC_WITH_ISA(name, isa) MC_PASTE(name, isa)
#define MC_FOR_ISA(name) MC_WITH_ISA(name, MC_ISA)
#define MC_DECLARE_FOR_EACH_ISA(type, name) extern const type name##_baseline, name##_avx2, name##_avx512

/* Loops take whole groups of this many elements, so no element meets a scalar tail with other rounding. */
enum { MC_LANES = 32 };
/* Vectors are shuffled and stored in pieces of this size. */
enum { MC_PIECE_BYTES = 16 };

/* Elements in a row; or, if `advance` is 0, one group that repeats. In a brick its elements may differ. */
typedef struct {
    const void *data;
    int advance; /* 0 or MC_LANES */
} mc_lanes;

/* `count` is a multiple of MC_LANES, and `out` overlaps no argument but a whole one of its type that
 * advances. */
typedef void (*mc_loop)(void *out, const mc_lanes *args, int count);

/* Strides count elements. */
typedef void (*mc_strided_copy)(void *to, int64_t to_stride, const void *from, int64_t from_stride,
                                int count);
typedef void (*mc_gather)(void *to, const void *from, const int64_t *offsets, int count);
/* to[row * to_stride + column] = from[column * from_stride + row] */
typedef void (*mc_transpose)(void *to, int64_t to_stride, const void *from, int64_t from_stride, int rows,
                             int columns);

typedef struct {
    mc_strided_copy copy;
    mc_gather gather;
    mc_transpose transpose;
} mc_movers;

typedef struct {
    mc_loop cast[MC_DTYPE_COUNT][MC_DTYPE_COUNT]; /* from, to */
    mc_movers by_size[9];
    /* base + the sum of strides[axis] * indices[axis][n]; `is_near` if such sums fit in 32 bits. */
    void (*locate)(int64_t *offsets, int64_t base, const int64_t strides[3], const int32_t *const indices[3],
                   bool is_near, int count);
    /* A copy past the cache, for output too large to stay in it. Call `fence` before others read it. */
    void (*stream)(void *to, const void *from, size_t bytes);
    void (*fence)(void);
} mc_move_loops;
MC_DECLARE_FOR_EACH_ISA(mc_move_loops, mc_move_loops);
