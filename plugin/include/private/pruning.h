/* Part of mooncube_private.h: what the specs need to see of pruning, which changes no result. */

typedef struct {
    bool always;          /* also where that is slower */
    int64_t window_bytes; /* 0 leaves the choice to the library */
} mc_pruning_choices;
/* For all threads. Zeros are the default. */
MC_API void mc_choose_pruning(const mc_pruning_choices *choices);

/* How many bricks of 8^3 samples have been computed for pruned fields. */
MC_API int64_t mc_count_of_pruned_bricks(void);

/* A float64 row for each such brick of a 3-d array, in row-major order: a bound below its values, one above
 * them, whether one may be NaN, and whether one may be -0. */
MC_API mc_status mc_bound_bricks(const mc_array *field, mc_array *out);
