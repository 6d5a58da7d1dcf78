/* QR and the SVD of very tall matrices, whose workspace would pass the 32 bits in which cuSOLVER counts it.
 */
#pragma once
#include "linalg/request.h"

typedef mc_status mc_routine_runner(int routine, const mc_array *const *inputs,
                                    const mc_matrix_options *options, mc_array *const *outputs);

bool mc_tall_takes(const mc_matrix_request *request);
/* `run` does the smaller problems. */
mc_status mc_tall_run(mc_matrix_request *request, mc_routine_runner *run);
