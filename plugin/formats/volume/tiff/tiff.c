/* TIFF volumes: the pages of one file, or a folder with a file for each slice. */
#include "formats/volume/common/slice_folder.h"
#include "formats/volume/tiff/account.h"
#include "io/paths.h"

extern const mc_format mc_tiff_format;

static void release(void *state) {
    mc_stack_free(state);
    mc_record_free(state);
}

static mc_status read_account(const mc_tiff_reading *from, mc_tiff_account *account) {
    bool found;
    MC_TRY(mc_read_micro_manager_account(from, account, &found));
    if (found) return MC_OK;
    const char *text;
    MC_TRY(mc_tiff_text(from->tiff, NULL, MC_TIFF_DESCRIPTION, &text));
    if (mc_is_ome(text)) return mc_read_ome_account(from, text, account);
    if (mc_is_shaped(text)) return mc_read_shaped_account(from, account);
    if (mc_is_imagej(text)) return mc_read_imagej_account(from, text, account);
    mc_tiff_member file = mc_own_member(from);
    mc_tiff_grid grid = mc_plain_grid(from->stack, file.first_page, file.page_count);
    return mc_take_grid(from, &grid, account);
}

/* Adds the planes of the wanted volume. If the account states no size, the resolution tags may. */
static mc_status add_file(mc_description *file, mc_tiff_stack *stack, const char *path, bool in_folder,
                          mc_tiff_account *account) {
    mc_tiff_reading from = {file, stack, path, .member = stack->member_count};
    *account = (mc_tiff_account){.axes = {0, 1, 2}, .unit = ""};
    int64_t first = stack->plane_count;
    MC_TRY(mc_stack_open(stack, path, &from.tiff));
    from.is_slice = in_folder && mc_own_member(&from).page_count == 1;
    mc_status status = read_account(&from, account);
    mc_tiff_close(from.tiff);
    MC_TRY(status);
    const mc_tiff_page *page = mc_stack_page(stack, mc_stack_plane(stack, first)->page);
    if (account->step[0] == 0 && account->step[1] == 0 && account->step[2] == 0 && page->pixel_mm[0] > 0) {
        account->step[account->axes[0]] = page->pixel_mm[0];
        account->step[account->axes[1]] = page->pixel_mm[1];
        account->unit = "mm";
    }
    return MC_OK;
}

static mc_status test_for_stack(const char *folder, const char *name, bool *is_stack) {
    char path[PATH_MAX];
    mc_description file;
    const mc_volume_options undecoded = {.has_index = true}; /* colour is then not tried as grey */
    MC_TRY(mc_path_in(folder, name, path));
    mc_status status = mc_is_folder(path)
                           ? MC_ERR_FORMAT
                           : mc_describe_as(&mc_tiff_format, path, (mc_bytes){0}, &undecoded, false, &file);
    *is_stack = status == MC_OK && file.shape.extent[2] > 1;
    if (status == MC_OK) mc_description_release(&file);
    return status == MC_ERR_MEMORY ? status : MC_OK;
}

static bool states_size(const mc_tiff_account *account) { return account->step[0] != 0; }

static mc_status check_alike(const mc_tiff_account *first, const mc_tiff_account *other) {
    if (other->volumes != first->volumes)
        return mc_fail(MC_ERR_FORMAT, "it has %lld channels, but the first slice has %lld",
                       (long long)other->volumes, (long long)first->volumes);
    if (!mc_same_calibration(&first->calibration, &other->calibration))
        return mc_fail(MC_ERR_FORMAT, "its values are not calibrated as those of the first slice are");
    for (int axis = 0; axis < 2 && states_size(first) && states_size(other); axis++)
        if (strcmp(first->unit, other->unit) != 0 || fabs(other->step[axis] / first->step[axis] - 1) > 1e-4)
            return mc_fail(MC_ERR_FORMAT, "its pixel size differs from that of the first slice");
    return MC_OK;
}

static mc_status add_slice(mc_description *file, const char *path, int64_t index, mc_tiff_account *first) {
    mc_tiff_stack *stack = file->state;
    mc_tiff_account other;
    MC_TRY(mc_add_source(&file->sources, path));
    MC_TRY(add_file(file, stack, path, true, index ? &other : first));
    bool spans_files = index == 0 && stack->member_count > 1;
    if (stack->plane_count > index + 1 && !spans_files)
        return mc_fail(MC_ERR_FORMAT, "it is a stack, not one slice; name the file itself");
    return index ? check_alike(first, &other) : MC_OK;
}

static mc_status add_folder(mc_description *file, const char *folder, mc_tiff_account *account) {
    mc_buffer names = {0};
    int64_t count = 0;
    mc_status status = mc_list_slices(folder, mc_tiff_format.extensions, test_for_stack, &names, &count);
    const mc_tiff_stack *stack = file->state;
    bool spans_files = false;
    for (int64_t index = 0; status == MC_OK && index < count; index++) {
        char path[PATH_MAX];
        status = mc_path_in(folder, ((const mc_slice_file *)names.data)[index].name, path);
        if (status != MC_OK || (spans_files && mc_stack_find(stack, path) >= 0)) continue;
        status = mc_naming_file(
            path, spans_files
                      ? mc_fail(MC_ERR_FORMAT, "it is no part of the first file's volume; name one file")
                      : add_slice(file, path, index, account));
        spans_files = index == 0 && stack->member_count > 1; /* the first file's account brought in others */
    }
    mc_buffer_free(&names);
    return status;
}

/* Where every plane has a position, those give z its direction and, unless one is stated, its step. */
static mc_status follow_positions(const mc_description *file, mc_tiff_account *account) {
    const mc_tiff_stack *stack = file->state;
    int64_t count = stack->plane_count;
    for (int64_t index = 0; index < count; index++)
        if (!isfinite(mc_stack_plane(stack, index)->z)) return MC_OK;
    double first = mc_stack_plane(stack, 0)->z, stated = account->step[2];
    double step = count > 1 ? (mc_stack_plane(stack, count - 1)->z - first) / (double)(count - 1) : 0;
    if (fabs(step) <= stated / 4) return MC_OK; /* they are those of a stage that stood still */
    for (int64_t index = 1; index < count && file->options->spacing[2] == 0; index++)
        if (fabs(mc_stack_plane(stack, index)->z - mc_stack_plane(stack, index - 1)->z - step) >
            fabs(step) / 2)
            return mc_fail(MC_ERR_FORMAT,
                           "its slices are not evenly spaced: slice %lld is at z = %g and the next at %g; "
                           "pass spacing to stack them evenly",
                           (long long)index, mc_stack_plane(stack, index - 1)->z,
                           mc_stack_plane(stack, index)->z);
    account->step[2] = stated == 0 ? step : copysign(stated, step);
    return MC_OK;
}

/* The samples stay as they are stored, and the affine shows them as the tag asks: x to the right, y down. */
static void orient(const mc_tiff_page *page, const int axes[3], mc_affine *affine) {
    int turn = (page->orientation - 1) & 3;
    bool transposed = page->orientation > 4, reversed[2] = {turn == 1 || turn == 2, turn >= 2};
    int64_t extents[2] = {page->width, page->height};
    double steps[2] = {affine->rows[axes[0]][axes[0]], affine->rows[axes[1]][axes[1]]};
    for (int stored = 0; stored < 2; stored++) {
        int shown = stored ^ transposed;
        double *row = affine->rows[axes[shown]];
        row[axes[shown]] = 0;
        row[axes[stored]] = reversed[shown] ? -steps[stored] : steps[stored];
        if (reversed[shown]) row[3] += steps[stored] * (double)(extents[stored] - 1);
    }
}

/* A step that is not stated is taken to be that along the rows. If that is not stated, there is no unit. */
static void set_geometry(const mc_tiff_account *account, const mc_tiff_page *page, mc_description *file) {
    double width = fabs(account->step[account->axes[0]]);
    file->unit = width != 0 ? account->unit : "";
    for (int axis = 0; axis < 3; axis++) {
        file->affine.rows[axis][axis] = account->step[axis] != 0 ? account->step[axis]
                                        : width != 0             ? width
                                                                 : 1;
        file->affine.rows[axis][3] = width != 0 ? account->origin[axis] : 0;
    }
    orient(page, account->axes, &file->affine);
}

/* Only the wanted volume is ever read, so the shared stage can have it if the others might lie around it. */
static void hand_over_if_raw(mc_description *file, const char *path, int64_t volumes) {
    const mc_tiff_stack *stack = file->state;
    const mc_tiff_page *page = mc_stack_page(stack, mc_stack_plane(stack, 0)->page);
    int64_t position = mc_stack_position(stack), index = file->options->index;
    if (position < 0 || strcmp(path, mc_stack_path(stack, 0)) != 0 || index < 0 || index >= volumes) return;
    int64_t bytes = stack->plane_count * mc_tiff_plane_bytes(page);
    if (index > position / bytes || volumes - index > (mc_stack_member(stack, 0)->size - position) / bytes)
        return;
    file->encoding = MC_RAW;
    file->data_position = position - index * bytes;
    file->big_endian = page->big_endian;
    file->block = 1;
    mc_release_state(file);
}

static bool claims(const char *path) { return mc_folder_has_slices(path, mc_tiff_format.extensions); }

static mc_status describe(const char *path, mc_description *file) {
    file->format = "TIFF";
    mc_tiff_stack *stack = file->state = mc_record_allocate(sizeof *stack);
    if (!stack) return MC_ERR_MEMORY;
    *stack = (mc_tiff_stack){0};

    if (!mc_is_folder(path) && mc_has_extension(path, ".gz"))
        return mc_fail(MC_ERR_UNSUPPORTED, "a TIFF file is not read in order, so unpack it first");
    mc_tiff_account account;
    MC_TRY(mc_is_folder(path) ? add_folder(file, path, &account)
                              : add_file(file, stack, path, false, &account));
    MC_TRY(follow_positions(file, &account));

    const mc_tiff_page *first = mc_stack_page(stack, mc_stack_plane(stack, 0)->page);
    if (account.volumes == first->samples && mc_may_be_grey(file, first->samples))
        MC_TRY(mc_stack_try_as_grey(stack));
    if (stack->as_grey) account.volumes = 1;
    file->chunks.lane_bytes = first->samples > 1 ? (first->samples + 1) * mc_tiff_plane_bytes(first) : 0;
    const int *axes = account.axes;
    file->shape = (mc_shape){.ndim = 4, .extent = {[3] = account.volumes}};
    file->shape.extent[axes[0]] = first->width;
    file->shape.extent[axes[1]] = first->height;
    file->shape.extent[axes[2]] = stack->plane_count;
    file->order = (mc_order){{3, axes[2], axes[1], axes[0]}};
    file->index_picks = account.index_picks;
    file->block = first->width * first->height;
    file->dtype = first->dtype;
    set_geometry(&account, first, file);
    MC_TRY(mc_calibrate(&account.calibration, file, &stack->values));
    hand_over_if_raw(file, path, account.volumes);
    return MC_OK;
}

static mc_status read_samples(const mc_description *file, int64_t first, int64_t count, void *samples) {
    const mc_tiff_stack *stack = file->state;
    return mc_stack_read(stack, first / file->block % stack->plane_count, count / file->block, samples);
}

const mc_format mc_tiff_format = {{".tif", ".tiff", ".btf", ".tf2", ".tf8"},
                                  describe,
                                  .claims = claims,
                                  .read = read_samples,
                                  .release = release};
