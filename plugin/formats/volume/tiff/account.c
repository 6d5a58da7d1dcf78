#include "formats/volume/tiff/account.h"

mc_status mc_locate_named(const mc_tiff_reading *from, const char *name, char path[PATH_MAX]) {
    MC_TRY(mc_path_beside(from->path, name, path));
    if (mc_stack_find(from->stack, path) >= 0) return MC_OK;
    return mc_check_within_folder(from->path, path, from->description->options->outside_folder);
}

mc_status mc_join_file(const mc_tiff_reading *from, const char *path, int64_t *member) {
    *member = mc_stack_find(from->stack, path);
    if (*member >= 0) return MC_OK;
    mc_tiff *tiff;
    MC_TRY(mc_add_source(&from->description->sources, path));
    mc_status status = mc_naming_file(path, mc_stack_open(from->stack, path, &tiff));
    if (status != MC_OK) return mc_fail(status, "some of its slices are in %s", mc_last_error());
    mc_tiff_close(tiff);
    *member = from->stack->member_count - 1;
    return MC_OK;
}

mc_tiff_grid mc_plain_grid(const mc_tiff_stack *stack, int64_t first_page, int64_t page_count) {
    return (mc_tiff_grid){first_page, .count = 2,
                          .axes = {{'S', mc_stack_page(stack, first_page)->samples}, {'Z', page_count}}};
}

bool mc_holds_unlisted(const mc_tiff_reading *from, int64_t page, int64_t count) {
    const mc_tiff_page *first = mc_stack_page(from->stack, page);
    return first->position >= 0 && count <= (mc_own_member(from).size - first->position) / first->samples /
                                                mc_tiff_plane_bytes(first);
}

mc_status mc_pages_missing(int64_t claimed, int64_t listed) {
    return mc_fail(MC_ERR_FORMAT,
                   "the file is truncated or its header is wrong: it claims %lld images, and lists %lld",
                   (long long)claimed, (long long)listed);
}

/* -1 if there is none. */
static int slice_axis(const mc_tiff_grid *grid) {
    for (int axis = 0; axis < grid->count; axis++)
        if (grid->axes[axis].name == 'Z') return axis;
    return -1;
}

int64_t mc_grid_volumes(const mc_tiff_grid *grid) {
    int64_t volumes = 1;
    for (int axis = 0; axis < grid->count; axis++)
        if (axis != slice_axis(grid)) volumes *= grid->axes[axis].extent;
    return volumes;
}

static int rank_of(char name) { return name == 'S' ? 0 : name == 'C' ? 1 : 2; }

mc_status mc_take_grid_volume(const mc_tiff_reading *from, const mc_tiff_grid *grid, int64_t index,
                              mc_tiff_account *account) {
    int64_t strides[MC_MOST_GRID_AXES], first = 0, samples = grid->axes[0].extent;
    for (int axis = 0; axis < grid->count; axis++)
        strides[axis] = axis ? strides[axis - 1] * grid->axes[axis - 1].extent : 1;
    int z = slice_axis(grid);
    for (int rank = 0; rank < 3; rank++)
        for (int axis = 0; axis < grid->count; axis++) {
            if (axis == z || rank_of(grid->axes[axis].name) != rank) continue;
            first += index % grid->axes[axis].extent * strides[axis];
            index /= grid->axes[axis].extent;
        }
    if (grid->axes[0].name == 'S' && samples > 1) account->index_picks = MC_COLOUR_CHANNELS;
    for (int64_t slice = 0; slice < (z < 0 ? 1 : grid->axes[z].extent); slice++) {
        int64_t number = first + (z < 0 ? 0 : slice * strides[z]), page = number / samples;
        mc_tiff_plane plane = {from->member, grid->first_page + (grid->unlisted ? 0 : page),
                               grid->unlisted ? page : 0, (int)(number % samples), NAN};
        if (mc_stack_page(from->stack, plane.page)->samples <= plane.sample)
            return mc_fail(MC_ERR_FORMAT, "its pages differ in the number of samples in a pixel");
        MC_TRY(mc_stack_add_plane(from->stack, plane));
    }
    return MC_OK;
}

mc_status mc_take_grid(const mc_tiff_reading *from, const mc_tiff_grid *grid, mc_tiff_account *account) {
    account->volumes = mc_grid_volumes(grid);
    return mc_take_grid_volume(from, grid, mc_wanted_volume(from, account->volumes), account);
}
