/* Part of mooncube_private.h: what the command needs of the file system and of its own process. These
 * calls are for one thread. */

/* Symbolic links are followed. Times are in nanoseconds. */
typedef struct {
    bool is_file, is_folder;
    uint64_t inode;
    int64_t size, modified, changed;
} mc_path_state;
/* False if nothing is there. */
MC_API bool mc_path_state_of(const char *path, mc_path_state *state);

/* These give NULL, or text that lasts until either is called again. */
MC_API const char *mc_real_path(const char *path);
MC_API const char *mc_link_target(const char *path);

/* One folder, unless it is there. The message of a failure, here and in the next, is the bare reason. */
MC_API mc_status mc_make_folder(const char *path);
MC_API mc_status mc_check_writable(const char *path);
/* Whether a file being written in `folder` vanishes if the process dies. If not, a hidden file stays. */
MC_API bool mc_has_unnamed_files(const char *folder);
/* Makes an empty file that only its owner may read, unless one is there. */
MC_API void mc_make_private_file(const char *path);
/* The file appears whole or not at all. */
MC_API mc_status mc_write_whole_file(const char *path, const void *bytes, size_t size);

MC_API bool mc_is_terminal(int descriptor);
/* Whether an errno says that a signal ended the call. */
MC_API bool mc_is_interruption(int error);

/* Gives SIGINT its default action. */
MC_API void mc_die_on_interrupt(void);
/* Between these two, SIGHUP, SIGINT and SIGTERM wait. They do not nest. */
MC_API void mc_hold_endings(void);
MC_API void mc_release_endings(void);
/* Whether one waits that will end the process. */
MC_API bool mc_is_asked_to_end(void);

/* A receipt, in the cache folder, says by which recipe an output was made. `output` is a resolved path, and
 * the file that this process wrote last. Whatever goes wrong, there is then no receipt. */
MC_API void mc_receipt_write(const char *output, const char *recipe);
/* Whether the file is still the one that the recipe made. */
MC_API bool mc_receipt_matches(const char *output, const char *recipe);
/* For a recipe to hold in place of a long text. */
MC_API uint64_t mc_digest(const char *text);

/* Whether the mesh has a rim: an edge that its triangles pass more often in one direction than the other. */
MC_API mc_status mc_mesh_has_rim(const mc_mesh *mesh, bool *has_rim);

/* The command's line of progress on the standard error, which is redrawn until it is hidden. */
typedef struct {
    double start, delay; /* by mc_clock: when the command began, and how long after that the line appears */
    double done, share;  /* of the bar: what is filled, and what this thread's next `passes` fill */
    int64_t passes;
    bool is_unmeasured, shows_percent;
} mc_progress_stage;
MC_API void mc_progress_show(const char *text, const mc_progress_stage *stage);
MC_API void mc_progress_hide(void);
