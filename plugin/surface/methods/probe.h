/* Runs a field's program at listed spots: at samples, or anywhere if the field is a formula. */
#pragma once
#include "core/devices.h"
#include "kernels/common/surface/sampling.h"
#include "surface/pruning/shortened_run.h"
#include "surface/workspace.h"

typedef struct {
    const mc_program *field;        /* borrowed */
    mc_program listed;              /* the same along one axis, with its inputs read from lists */
    mc_shortened_formula shortened; /* that, if it is worth shortening */
    bool is_between;
    int64_t capacity;
    mc_spot *spots;
    void *values;
} mc_probe;

/* Whether the program computes floats from coordinates, and so has values between its samples. */
bool mc_is_formula(const mc_program *field);

/* For batches of at least 12 spots, of which `wanted` would be enough. With `is_between`, the program must be
 * a formula, and is run in float64. The probe ends with the workspace. */
mc_status mc_probe_open(mc_workspace *space, const mc_program *field, bool is_between, int64_t wanted,
                        mc_probe *probe);
/* Whether it is far faster where neighbours in the list are near each other. */
static inline bool mc_probe_shortens(const mc_probe *probe) { return probe->shortened.tape.has_choices; }
/* Fills `values` from the first `count` spots. */
mc_status mc_probe_run(mc_probe *probe, int64_t count);

/* Its `values` are NULL unless the field is stored. */
mc_sampling mc_stored_sampling(const mc_program *field);

/* Passes whose arguments hold a sampling, and whose items each read `points` samples. */
typedef struct {
    const mc_pass *list, *use;
    const void *arguments;
    mc_sampling *sampling;
    int points;
} mc_sampling_passes;

mc_status mc_run_sampling(mc_workspace *space, const mc_program *field, mc_sampling_passes passes,
                          int64_t items);
