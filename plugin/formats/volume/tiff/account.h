/* A TIFF file's own account of its pages, in one of its writers' conventions. A reader of one counts the
 * file's volumes, and adds to the stack the planes of the one that the options ask for. If there is no such
 * volume it takes the first, and leaves the complaint to the shared stage. */
#pragma once
#include "formats/volume/common/grey.h"
#include "formats/volume/tiff/imagej_calibration.h"
#include "formats/volume/tiff/stack.h"

typedef struct {
    mc_description *description; /* for its options and sources */
    mc_tiff_stack *stack;
    const char *path;
    mc_tiff *tiff;
    int64_t member;
    /* It is one page in a folder of slices. Tools that split a stack leave its description on each page, so
     * the counts there are not believed. */
    bool is_slice;
} mc_tiff_reading;

typedef struct {
    int64_t volumes;
    const char *index_picks;
    int axes[3];    /* which of x, y and z the columns, rows and planes run along */
    double step[3]; /* along x, y and z; 0 where it is not stated */
    double origin[3];
    const char *unit; /* static; empty if it is no known length */
    mc_calibration calibration;
} mc_tiff_account;

mc_status mc_read_imagej_account(const mc_tiff_reading *from, const char *text, mc_tiff_account *account);
mc_status mc_read_ome_account(const mc_tiff_reading *from, const char *text, mc_tiff_account *account);
mc_status mc_read_shaped_account(const mc_tiff_reading *from, mc_tiff_account *account);
/* Does nothing, and says so, if the file has no index map. */
mc_status mc_read_micro_manager_account(const mc_tiff_reading *from, mc_tiff_account *account, bool *found);

/* By the text of a description. */
bool mc_is_imagej(const char *text);
bool mc_is_ome(const char *text);
bool mc_is_shaped(const char *text);

static inline mc_tiff_member mc_own_member(const mc_tiff_reading *from) {
    return *mc_stack_member(from->stack, from->member);
}

static inline int64_t mc_wanted_volume(const mc_tiff_reading *from, int64_t volumes) {
    int64_t index = from->description->options->index;
    return index >= 0 && index < volumes ? index : 0;
}

/* The path of a file that the one being read names. Refuses one outside its folder. */
mc_status mc_locate_named(const mc_tiff_reading *from, const char *name, char path[PATH_MAX]);
/* Makes a further file a member, unless it is one. */
mc_status mc_join_file(const mc_tiff_reading *from, const char *path, int64_t *member);

enum { MC_MOST_GRID_AXES = 16 };

/* Pages in a row that make a dense array of planes. */
typedef struct {
    int64_t first_page;
    bool unlisted; /* only that page has a directory, and the others' samples follow its own */
    int count;
    /* The fastest first, which is always the samples of a pixel. The first 'Z' counts slices. The others
     * count volumes: 'S', then 'C', then the rest. */
    struct {
        char name;
        int64_t extent;
    } axes[MC_MOST_GRID_AXES];
} mc_tiff_grid;

/* Each page is a slice. */
mc_tiff_grid mc_plain_grid(const mc_tiff_stack *stack, int64_t first_page, int64_t page_count);
/* Whether the file is long enough for `count` pages' samples from this page's on. */
bool mc_holds_unlisted(const mc_tiff_reading *from, int64_t page, int64_t count);
/* MC_ERR_FORMAT, for a file with fewer pages than its description needs. */
mc_status mc_pages_missing(int64_t claimed, int64_t listed);
int64_t mc_grid_volumes(const mc_tiff_grid *grid);
mc_status mc_take_grid_volume(const mc_tiff_reading *from, const mc_tiff_grid *grid, int64_t index,
                              mc_tiff_account *account);
/* For a file that is one grid. */
mc_status mc_take_grid(const mc_tiff_reading *from, const mc_tiff_grid *grid, mc_tiff_account *account);
