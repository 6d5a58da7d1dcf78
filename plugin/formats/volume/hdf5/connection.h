/* One process of the helper program, which helper/protocol.h describes, with one dataset open. */
#pragma once
#include <sys/types.h>

#include "formats/volume/hdf5/helper/protocol.h"
#include "io/sources.h"

/* Zeroed, it is closed. */
typedef struct {
    pid_t process;
    int socket;
    const mc_hdf5_opening *opening;
    bool outside_folder;
} mc_hdf5_connection;

/* Borrows `opening`. The other files that it opens are added to `sources`, unless that is NULL. These two
 * close it after a failure. */
mc_status mc_hdf5_connect(mc_hdf5_connection *to, const mc_hdf5_opening *opening, bool outside_folder,
                          mc_sources *sources, mc_hdf5_header *header);
mc_status mc_hdf5_fetch(mc_hdf5_connection *from, const mc_hdf5_request *request, void *samples, size_t size);
void mc_hdf5_disconnect(mc_hdf5_connection *connection);
