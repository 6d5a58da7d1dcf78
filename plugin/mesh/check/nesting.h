#pragma once
#include "kernels/common/mesh/simplify/fault_log.h"
#include "mesh/pieces/pieces.h"
#include "spatial/tree.h"

/* Counts the cavities among the pieces of a closed mesh, and notes those that face the wrong way in `logs`,
 * which has one for each mc_mesh_fault_kind and already holds the crossings. */
mc_status mc_survey_nesting(mc_scratch *scratch, mc_scratch *host, const mc_pieces *pieces,
                            const mc_tree *tree, const mc_fault_log *logs, int64_t *cavities);
