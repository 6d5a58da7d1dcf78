/* Part of mooncube_private.h: what a Lua kernel needs to query a hash grid. */

enum { MC_GRID_ARRAYS = 3 };

/* The words of an mc_grid_view. */
typedef struct {
    int64_t words[18];
} mc_grid_words;

/* `arrays` become views of the three whose addresses are the first words. */
MC_API mc_status mc_hash_grid_context(const mc_hash_grid *grid, mc_array *const *arrays,
                                      mc_grid_words *words);
