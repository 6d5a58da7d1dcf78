#pragma once
#include "linalg/job.h"

/* mc_dense_run for MATMUL, once the device's library is open. */
mc_status mc_dense_multiply(mc_matrix_job *job);
