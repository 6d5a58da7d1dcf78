/* A tree's queries, compiled for the instruction set's own vectors. */
#pragma once
#include "kernels/common/spatial/tree_loops.h"
#include "kernels/cpu/core/loops.h"

MC_DECLARE_FOR_EACH_ISA(mc_tree_loops, mc_tree_loops);
