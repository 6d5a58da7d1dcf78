/* The loops for the best instruction set that the processor has, or that MOONCUBE_ISA allows. */
#pragma once
#include "core/status.h"
#include "kernels/cpu/array/op_loops.h"
#include "kernels/cpu/array/random.h"
#include "kernels/cpu/linalg/matrix.h"
#include "kernels/cpu/network/network.h"
#include "kernels/cpu/spatial/distance_field.h"
#include "kernels/cpu/spatial/tree_queries.h"
#include "kernels/cpu/surface/surface.h"
#include "kernels/cpu/volume/volume.h"

/* Output past this size will have left the cache before it is read, so it is written around it. */
enum { MC_STREAM_BYTES = 16 << 20 };

typedef struct {
    const char *name, *compiler_flags;
    const mc_move_loops *move;
    const mc_op_loops *ops;
    const mc_combine_loops *combine;
    const mc_lane_matrix_loops *matrix_lanes;
    const mc_sample_loops *sample;
    const mc_lattice_loops *lattice;
    const mc_vertex_loops *vertex;
    const mc_random_loops *random;
    const mc_volume_loops *volume;
    const mc_network_loops *network;
    const mc_field_loops *field;
    const mc_tree_loops *tree;
    const struct mc_octet_loops *octet;
} mc_isa;

/* Set by mc_isa_select, which opening the CPU calls. */
extern const mc_isa *mc_cpu;

mc_status mc_isa_select(void);
bool mc_isa_has_avx2(void);
bool mc_isa_has_avx512(void);
