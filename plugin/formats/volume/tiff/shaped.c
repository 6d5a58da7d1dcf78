/* tifffile's "shaped" files. Each array that was written is a series of pages, and the description of its
 * first page gives its shape and perhaps a letter for each axis. */
#include "formats/volume/tiff/account.h"
#include "io/json.h"
#include "io/text.h"

enum { MOST_AXES = 64, UNNAMED = 'Q', MOST_LIKELY_CHANNELS = 4 };

typedef struct {
    int count; /* the slowest first */
    int64_t extents[MOST_AXES];
    char names[MOST_AXES];
    bool unlisted;
} array_shape;

typedef struct {
    mc_tiff_grid grid;
    int64_t pages; /* that have a directory */
    int axes[3];
    const char *index_picks;
    bool is_picture; /* a single page with no axis of slices */
} series;

static const char old_mark[] = "shape=(";

static bool has_old_form(const char *text) { return strncmp(text, old_mark, strlen(old_mark)) == 0; }

bool mc_is_shaped(const char *text) {
    return has_old_form(text) || (*mc_skip_space(text) == '{' && strstr(text, "\"shape\""));
}

static mc_status add_extent(array_shape *shape, double extent) {
    if (shape->count == MOST_AXES || !(extent >= 1 && extent <= INT32_MAX) || extent != floor(extent))
        return mc_fail(MC_ERR_FORMAT, "the shape in its description is not a list of up to %d lengths",
                       MOST_AXES);
    shape->names[shape->count] = UNNAMED;
    shape->extents[shape->count++] = (int64_t)extent;
    return MC_OK;
}

static mc_status read_members(const mc_json *json, array_shape *shape) {
    for (const mc_json *item = mc_json_first(mc_json_member(json, "shape")); item; item = mc_json_next(item))
        MC_TRY(add_extent(shape, mc_json_number(item)));
    shape->unlisted = mc_json_is_true(mc_json_member(json, "truncated"));
    /* Appending to a series puts a new axis in front, and gives it no letter. */
    const char *names = mc_json_text(mc_json_member(json, "axes"));
    int named = names ? (int)strlen(names) : 0;
    if (shape->count > 0 && named > shape->count)
        return mc_fail(MC_ERR_FORMAT, "its description names the axes \"%.64s\", but its shape has %d", names,
                       shape->count);
    named = MC_MIN(named, shape->count);
    for (int i = 0; i < named; i++) {
        char name = (char)(names[i] >= 'a' && names[i] <= 'z' ? names[i] - 'a' + 'A' : names[i]);
        shape->names[shape->count - named + i] = (char)(name == 'I' ? UNNAMED : name);
    }
    return MC_OK;
}

/* Gives no axes for any other description. */
static mc_status read_shape(const char *text, array_shape *shape) {
    *shape = (array_shape){0};
    if (!mc_is_shaped(text)) return MC_OK;
    if (has_old_form(text)) {
        text += strlen(old_mark);
        for (double extent; mc_take_real(&text, &extent); mc_take_letter(&text, ','))
            MC_TRY(add_extent(shape, extent));
        return MC_OK;
    }
    size_t size = strnlen(text, MC_LONGEST_JSON + 1);
    mc_buffer copy = {0};
    MC_TRY(mc_buffer_reserve(&copy, size + 1));
    *(char *)mempcpy(copy.data, text, size) = '\0';
    mc_json_blank_non_finite(copy.data);
    mc_json *json;
    mc_status status = mc_json_parse(copy.data, size, MC_LONGEST_JSON, "its description", &json);
    mc_buffer_free(&copy);
    MC_TRY(status);
    status = read_members(json, shape);
    mc_json_free(json);
    return status;
}

/* Takes the fastest axis off the shape, if it has this length, and gives its name. Lengths of 1 do not count.
 */
static bool take_axis(array_shape *shape, int64_t extent, char *name) {
    if (extent == 1) return true;
    while (shape->count > 0 && shape->extents[shape->count - 1] == 1)
        shape->count--;
    if (shape->count == 0 || shape->extents[shape->count - 1] != extent) return false;
    if (shape->names[--shape->count] != UNNAMED) *name = shape->names[shape->count];
    return true;
}

/* Gives the names of the page's columns, rows and samples. */
static bool take_page(array_shape *shape, const mc_tiff_page *page, char names[3]) {
    return take_axis(shape, page->planar ? 1 : page->samples, &names[2]) &&
           take_axis(shape, page->width, &names[0]) && take_axis(shape, page->height, &names[1]) &&
           take_axis(shape, page->planar ? page->samples : 1, &names[2]);
}

/* With no letter for it, the slices run along the fastest unnamed axis, as in (time, z, y, x). A short one
 * after a longer one is more likely channels, but nothing says so. */
static void guess_slice_axis(series *found) {
    mc_tiff_grid *grid = &found->grid;
    int unnamed[2], count = 0;
    for (int axis = 1; axis < grid->count && count < 2; axis++)
        if (grid->axes[axis].name == UNNAMED) unnamed[count++] = axis;
    if (count == 0) return;
    int64_t fastest = grid->axes[unnamed[0]].extent;
    bool doubtful = count == 2 && fastest <= MOST_LIKELY_CHANNELS && fastest < grid->axes[unnamed[1]].extent;
    if (doubtful) found->index_picks = "volumes, if its short unnamed axis is channels";
    grid->axes[unnamed[doubtful]].name = 'Z';
}

/* `shape` holds the axes that count pages. */
static mc_status name_axes(const array_shape *shape, const char in_page[3], series *found) {
    int columns = in_page[0] - 'X', rows = in_page[1] - 'X';
    if (columns < 0 || columns > 2 || rows < 0 || rows > 2 || columns == rows)
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "its pages hold the axes %c and %c, not two of X, Y and Z; write it with Y and X last",
                       in_page[1], in_page[0]);
    memcpy(found->axes, (int[]){columns, rows, 3 - columns - rows}, sizeof found->axes);
    char depth = (char)('X' + found->axes[2]);
    mc_tiff_grid *grid = &found->grid;
    bool has_depth = in_page[2] == depth;
    grid->axes[0].name = (char)(has_depth ? 'Z' : in_page[2] == 'Z' ? 'S' : in_page[2]);
    grid->count = 1;
    for (int axis = shape->count - 1; axis >= 0; axis--) {
        has_depth |= shape->names[axis] == depth;
        if (shape->extents[axis] == 1) continue;
        if (grid->count == MC_MOST_GRID_AXES)
            return mc_fail(MC_ERR_UNSUPPORTED, "more than %d axes count its pages", MC_MOST_GRID_AXES - 1);
        grid->axes[grid->count].name = (char)(shape->names[axis] == depth ? 'Z' : shape->names[axis]);
        grid->axes[grid->count++].extent = shape->extents[axis];
    }
    found->is_picture = grid->count == 1 && grid->axes[0].name != 'Z';
    if (!has_depth) guess_slice_axis(found);
    return MC_OK;
}

/* An array that ends in Y, X and C can have a page for each row, of X by C. If those lie in one piece, this
 * makes the first a page of pixels with C samples, and gives how many pages such a page takes. Else it
 * gives 1.
 */
static int64_t fold_rows(const mc_tiff_reading *from, const array_shape *shape, int64_t page, int64_t left) {
    mc_tiff_page *rows = mc_stack_page(from->stack, page);
    int y = shape->count - 3;
    if (y < 0 || shape->extents[y] == 1 || memcmp(&shape->names[y], "YXC", 3) != 0 || rows->samples != 1 ||
        rows->position < 0 || rows->height != shape->extents[y + 1] || rows->width != shape->extents[y + 2] ||
        rows->width > UINT16_MAX)
        return 1;
    int64_t count = 1;
    for (int axis = 0; axis <= y && count <= left; axis++)
        count *= shape->extents[axis];
    if (count > left || !mc_holds_unlisted(from, page, count)) return 1;
    for (int64_t row = 1; row < count; row++)
        if (rows[row].position != rows->position + row * mc_tiff_plane_bytes(rows)) return 1;
    rows->samples = (int)rows->width;
    rows->planar = false;
    rows->width = rows->height;
    rows->height = shape->extents[y];
    return rows->height;
}

/* The series that starts at `page`, with `left` pages from there on. */
static mc_status read_series(const mc_tiff_reading *from, int64_t page, int64_t left, series *found) {
    *found = (series){mc_plain_grid(from->stack, page, 1), 1, {0, 1, 2}, .is_picture = true};
    const char *text;
    array_shape shape;
    MC_TRY(mc_tiff_text(from->tiff, mc_stack_page(from->stack, page), MC_TIFF_DESCRIPTION, &text));
    MC_TRY(read_shape(text, &shape));
    int axis_count = shape.count;
    int64_t folded = fold_rows(from, &shape, page, left);
    char in_page[3] = {'X', 'Y', 'S'};
    if (!take_page(&shape, mc_stack_page(from->stack, page), in_page)) {
        /* Tools that crop or convert keep the description. With few axes, the pages are slices still. */
        if (axis_count <= 3 || from->is_slice) return MC_OK;
        return mc_fail(MC_ERR_FORMAT, "the shape in its description does not fit its pages");
    }
    int64_t images = 1;
    for (int axis = 0; axis < shape.count; axis++)
        if (__builtin_mul_overflow(images, shape.extents[axis], &images)) images = INT64_MAX;
    found->grid = mc_plain_grid(from->stack, page, 1);
    found->grid.unlisted = folded > 1 || (shape.unlisted && mc_holds_unlisted(from, page, images));
    if (folded > 1) found->pages = images * folded;
    if (!found->grid.unlisted) {
        if (from->is_slice) return MC_OK;
        if (images > left) return mc_pages_missing(images, left);
        found->pages = images;
    }
    return name_axes(&shape, in_page, found);
}

/* Pictures that were written one by one are the slices of a stack. */
static bool continues(const mc_tiff_stack *stack, const series *before, const series *next) {
    const mc_tiff_page *a = mc_stack_page(stack, before->grid.first_page),
                       *b = mc_stack_page(stack, next->grid.first_page);
    return before->is_picture && next->is_picture && a->width == b->width && a->height == b->height &&
           a->dtype == b->dtype && a->samples == b->samples;
}

mc_status mc_read_shaped_account(const mc_tiff_reading *from, mc_tiff_account *account) {
    mc_tiff_member file = mc_own_member(from);
    int64_t wanted = from->description->options->index, index = 0, end = file.first_page + file.page_count;
    series current, next, chosen = {0};
    MC_TRY(read_series(from, file.first_page, file.page_count, &current));
    for (bool last = false; !last;) {
        int64_t page = current.grid.first_page + current.pages;
        last = page == end;
        if (!last) MC_TRY(read_series(from, page, end - page, &next));
        if (!last && continues(from->stack, &current, &next)) {
            current.grid.count = 2;
            current.grid.axes[1].name = 'Z';
            current.grid.axes[1].extent = ++current.pages;
            continue;
        }
        int64_t volumes = mc_grid_volumes(&current.grid);
        bool holds_wanted = wanted >= account->volumes && wanted - account->volumes < volumes;
        if (holds_wanted) index = wanted - account->volumes;
        if (holds_wanted || account->volumes == 0) chosen = current;
        account->volumes += volumes;
        if (!last) current = next;
    }
    memcpy(account->axes, chosen.axes, sizeof chosen.axes);
    account->index_picks = chosen.index_picks;
    return mc_take_grid_volume(from, &chosen.grid, index, account);
}
