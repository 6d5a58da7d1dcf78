#pragma once
#include "linalg/request.h"

/* mc_dense_run for MATMUL, once the device's library is open. */
mc_status mc_dense_multiply(mc_matrix_request *request);
