/* The ranks from the inside. Before anything else that they do together they agree that none has failed, so
 * no rank waits for one that has given up. */
#pragma once
#include "mpi/table.h"

typedef struct {
    const mc_mpi_table *mpi;
    mc_ranks ranks;
} mc_world;

/* Fails before mc_ranks_start. */
mc_status mc_get_world(const mc_world **out);

/* Waits for all ranks, and gives the failure of the lowest that has one, with its message. */
mc_status mc_agree(mc_status own);
/* For long work: fails as mc_agree would, soon after another rank has. Otherwise it does not wait. */
mc_status mc_check_other_ranks(void);
