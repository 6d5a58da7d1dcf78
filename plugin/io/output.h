/* A buffered output file that appears whole or not at all, even if the process is killed. Where the file
 * system has no unnamed files, a kill leaves a hidden temporary file beside it.
 *
 * A symbolic link is written through. A file that is replaced keeps its permissions. A device or a pipe
 * cannot be replaced, and is written directly. */
#pragma once
#include "core/memory.h"

#include <limits.h>

typedef struct mc_output mc_output;

/* On MC_OK, end the output with either mc_output_commit or mc_output_discard. */
mc_status mc_output_open(const char *path, mc_output **output);
/* Takes over the buffer, also on failure. */
typedef mc_status mc_bytes_receiver(void *context, mc_buffer *bytes, int64_t size);
/* Likewise in memory: the commit gives the bytes to `receive`. */
mc_status mc_output_open_memory(mc_bytes_receiver *receive, void *context, mc_output **output);

/* Like mc_output_open, but refuses a pipe or a device. The next four need such an output. */
mc_status mc_output_open_file(const char *path, mc_output **output);

/* A file beside `output` that never gets a name, for bytes that must wait. End it with mc_output_discard. */
mc_status mc_output_open_spool(const mc_output *output, mc_output **spool);
/* Moves what the spool holds to `output`. */
mc_status mc_output_append(mc_output *output, mc_output *spool);

/* Takes the disk space for `size` bytes now, where the file system can. */
mc_status mc_output_reserve(mc_output *output, int64_t size);

/* How other processes reach a file before it is committed. */
typedef struct {
    char path[PATH_MAX];
    bool is_named; /* otherwise the path leads through this process, and only works on this machine */
    uint64_t device, inode;
} mc_output_address;
mc_status mc_output_share(mc_output *output, bool must_be_named, mc_output_address *address);

/* The first failure is sticky: later writes do nothing, and they and the commit report it. So a writer need
 * only look at the status to stop early. */
mc_status mc_output_write(mc_output *output, const void *bytes, size_t size);

/* A pipe cannot. */
mc_status mc_output_seek(mc_output *output, int64_t position);

/* Gives the file its name, and frees `output`, also on failure. */
mc_status mc_output_commit(mc_output *output);
/* Of the file that this process last gave its name. */
uint64_t mc_output_last_inode(void);
/* Leaves the path as it was, and frees `output`. Accepts NULL. */
void mc_output_discard(mc_output *output);
