#include "kernels/cpu/spatial/tree_queries.h"

#include "kernels/common/spatial/tree_batch.h"

const mc_tree_loops MC_FOR_ISA(mc_tree_loops) = {{mc_answer_closest_on_cpu, mc_answer_ray_on_cpu},
                                                 {mc_closest_in_tree_on_cpu, mc_ray_in_tree_on_cpu}};
