/* A rank always has a vote open, or is about to cast one. All count the same votes in the same order, so all
 * learn of a failure, or that everyone has finished, from the same one. */
#include "mpi/ranks.h"

#include "core/features.h"
#include "core/module.h"

#include <stdio.h>
#include <time.h>

/* MPI would spin, on a core that a slower rank may need. */
static const struct timespec NAP = {.tv_nsec = 200000};

static mc_world world;
static bool is_voting;
static struct {
    mc_status status;
    char message[MC_MESSAGE_SIZE];
} failure;

mc_status mc_ranks_start(mc_ranks *ranks) {
    if (world.mpi) return mc_fail(MC_ERR_ARGUMENT, "MPI has been started already");
    const void *table = NULL;
    mc_status status = mc_module_load("libmooncube_mpi.so", "mc_mpi", &table);
    if (status == MC_ERR_UNSUPPORTED) return mc_feature_missing(MC_FEATURE_MPI);
    const char *problem = status == MC_OK ? ((const mc_mpi_table *)table)->start(ranks) : mc_last_error();
    if (problem) return mc_fail(MC_ERR_IO, "cannot use MPI: %s", problem);
    world = (mc_world){table, *ranks};
    return MC_OK;
}

mc_status mc_get_world(const mc_world **out) {
    *out = &world;
    return world.mpi ? MC_OK : mc_fail(MC_ERR_ARGUMENT, "MPI has not been started");
}

void mc_ranks_stop(void) {
    if (world.mpi) world.mpi->stop();
}

static mc_status known_failure(void) {
    if (failure.status == MC_OK) return MC_OK;
    return mc_fail(failure.status, "%s", failure.message);
}

static void cast_vote(bool failed, bool finished) {
    world.mpi->cast_vote((mc_vote){failed ? world.ranks.rank : world.ranks.count, finished});
    is_voting = true;
}

static bool count_votes(mc_status own, mc_vote *outcome) {
    if (!world.mpi->count_votes(outcome)) return false;
    is_voting = false;
    if (outcome->failed == world.ranks.count) return true;
    failure.status = own;
    snprintf(failure.message, sizeof failure.message, "%s", mc_last_error());
    world.mpi->broadcast(&failure, sizeof failure, outcome->failed);
    return true;
}

mc_status mc_agree(mc_status own) {
    for (mc_vote outcome = {0}; failure.status == MC_OK && !outcome.finished;) {
        if (!is_voting) cast_vote(own != MC_OK, true);
        while (!count_votes(own, &outcome))
            nanosleep(&NAP, NULL);
    }
    return known_failure();
}

mc_status mc_check_other_ranks(void) {
    mc_vote outcome;
    if (is_voting) count_votes(MC_OK, &outcome);
    if (!is_voting && failure.status == MC_OK) cast_vote(false, false);
    return known_failure();
}

mc_status mc_ranks_agree(const char *problem) {
    const mc_world *started = NULL;
    MC_TRY(mc_get_world(&started));
    return mc_agree(problem ? mc_fail(MC_ERR_IO, "%s", problem) : MC_OK);
}

mc_status mc_ranks_merge(double *values, int count, bool sum) {
    MC_TRY(mc_ranks_agree(NULL));
    world.mpi->merge(values, count, sum);
    return MC_OK;
}
