#include "linalg/job.h"

mc_status mc_dense_run(mc_matrix_job *job) {
    return mc_fail(MC_ERR_UNSUPPORTED, "no dense engine for %d", (int)job->routine);
}
