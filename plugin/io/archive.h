/* Zip archives, through libzip. */
#pragma once
#include "io/deflater.h"
#include "io/input.h"
#include "io/output.h"

/* Refuses an archive whose members claim more than the file can hold. End with mc_archive_close. */
mc_status mc_zip_open(const char *path, mc_archive **archive);
/* Likewise for an archive in memory, which it borrows. */
mc_status mc_zip_open_bytes(mc_bytes bytes, mc_archive **archive);
/* Folders, and the attributes that macOS adds, are not members. */
int64_t mc_zip_count(const mc_archive *archive);
const char *mc_zip_name(const mc_archive *archive, int64_t index);
int64_t mc_zip_size(const mc_archive *archive, int64_t index);
int64_t mc_zip_packed_size(const mc_archive *archive, int64_t index);
/* The index of a member, in any letter case if none has just this name, or -1. */
int64_t mc_zip_find(const mc_archive *archive, const char *name);

/* A member as an input. It borrows `archive` or, where that is NULL, opens `path` for itself. */
mc_status mc_member_open(mc_archive *archive, const char *path, int64_t index, mc_input *input);

/* Gives a member's first `size` bytes to `take`, piece by piece, and checks its sum if that is all of them.
 * Threads may make this call, and no other, on one archive at once. */
typedef mc_status (*mc_zip_taker)(void *context, const void *bytes, int64_t size);
mc_status mc_zip_unpack(mc_archive *archive, int64_t index, int64_t size, mc_zip_taker take, void *context);

/* A member to write: its name, and its bytes, which are the head and then the body. */
typedef struct {
    const char *name, *extension;
    const void *head, *body;
    size_t head_size, body_size;
    const mc_packed_stream *deflated; /* if not NULL, its bytes in place of those */
} mc_new_member;
/* All members have the same date, so the bytes do not depend on the time. */
mc_status mc_zip_write(const mc_new_member *members, int64_t count, bool compress, mc_output *output);
