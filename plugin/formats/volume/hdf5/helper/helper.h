/* The parts of the helper program. It ends after a failure, so nothing is closed on the way out of one. */
#pragma once
#include <hdf5.h>

#include "formats/volume/hdf5/helper/protocol.h"

/* channel.c */
void receive_bytes(void *bytes, size_t size);
void send_bytes(const void *bytes, size_t size);
/* Replies with a failure, and ends the program. */
_Noreturn void refuse(mc_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Gives an outcome of libhdf5, or refuses the file with that library's account if it is negative. */
int64_t checked(int64_t outcome);
/* From now on, a file is opened only by the library's leave. */
void guard_files(void);
/* Refuses unless the guard has been asked, and all that it let pass could be opened. */
void check_guard(void);

/* dataset.c: fills `header`, and gives the dataset and the type to read it as. */
hid_t open_dataset(hid_t file, const char *name, mc_hdf5_header *header, hid_t *type);

/* storage.c: refuses what libhdf5 would read as fill values or zeros, and notes the first chunks that it
 * meets. */
hid_t open_checked(hid_t file, const char *name, int depth, mc_shape *chunk);

/* attributes.c */
void read_notes(hid_t dataset, int ndim, mc_array_notes *notes);

/* filters.c: those that this build has, in place of plugins. */
void register_filters(void);
/* They take it for damage if a chunk unpacks to less than the least size that this has been given. */
void expect_chunks_of(double bytes);
