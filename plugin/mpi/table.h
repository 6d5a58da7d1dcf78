/* What libmooncube_mpi.so provides. Calls take turns under one lock, so any thread may write. MPI itself ends
 * the run if a rank cannot be reached. */
#pragma once
#include "core/status.h"

/* Each member is the least that any rank gave. */
typedef struct {
    int failed;   /* a rank; the count of ranks for none */
    int finished; /* 0 or 1 */
} mc_vote;

typedef struct {
    const char *version;
    /* Functions that give text give NULL, or why they failed. */
    const char *(*start)(mc_ranks *ranks);
    void (*stop)(void);

    /* One vote is open at a time. Neither call waits for other ranks. */
    void (*cast_vote)(mc_vote vote);
    bool (*count_votes)(mc_vote *outcome);

    void (*broadcast)(void *bytes, int size, int from);
    void (*merge)(double *values, int count, bool sum);
    /* Sums over the lower ranks, and over all. */
    void (*scan)(const int64_t *own, int count, int64_t *before, int64_t *total);

    /* One file at a time, which exists. Each rank opens it for itself, so that one which fails holds up none.
     */
    const char *(*open)(const char *path);
    const char *(*write)(int64_t position, const void *bytes, size_t size);
    const char *(*close)(void);
    /* From now on, a signal that ends the process first removes this file. */
    void (*remove_on_signal)(const char *path);
} mc_mpi_table;
