/* The volume that closed marching cubes meshes enclose, at several levels at once and with no mesh made. By
 * the divergence theorem, each triangle adds the prism between itself and the plane k = 0. A cell's sum is
 * rounded to a whole number of QUANTUM, so the total does not depend on the order. */
#include "core/memory.h"
#include "core/threads.h"
#include "kernels/common/surface/vertex.h"
#include "surface/cases.h"
#include "volume/slabs.h"

#include <stdatomic.h>

#define QUANTUM 0x1p-12
enum { TASK_CELLS = 1 << 14 };

/* Heights grow inwards. They are NaN where there is no sample, and so outside. */
typedef struct {
    const double *planes[2]; /* NULL beyond the volume */
    int64_t rows, columns, task_rows;
    double sign, levels[MC_MOST_ENCLOSED];
    int count;
    const mc_cases *cases;
    _Atomic int64_t quanta[MC_MOST_ENCLOSED];
} layer;

/* Corners are numbered as in the lattice: bit 0 is j, bit 1 is i, and bit 2 is k. */
static void place_vertex(int edge, const double heights[8], double level, double at[3]) {
    static const int first_corner[MC_CELL_EDGES] = {0, 1, 0, 2, 0, 1, 2, 3, 4, 5, 4, 6};
    static const int axis_of[MC_CELL_EDGES] = {0, 0, 1, 1, 2, 2, 2, 2, 0, 0, 1, 1}, bit_of[3] = {2, 1, 4};
    int corner = first_corner[edge], axis = axis_of[edge];
    for (int n = 0; n < 3; n++)
        at[n] = (corner & bit_of[n]) != 0;
    at[axis] = mc_edge_fraction(heights[corner] - level, heights[corner | bit_of[axis]] - level, 0);
}

static int64_t quanta_of_cell(const mc_cases *cases, const double heights[8], double level, int64_t column) {
    int code = 0;
    for (int corner = 0; corner < 8; corner++)
        code |= (heights[corner] >= level) << corner;
    uint64_t entry = cases->entries[code];
    double area = 0, moment = 0;
    for (int triangle = 0; triangle < mc_case_triangles(entry); triangle++) {
        double at[3][3];
        for (int n = 0; n < 3; n++)
            place_vertex(mc_case_edge(entry, 3 * triangle + n), heights, level, at[n]);
        double shadow =
            (at[1][0] - at[0][0]) * (at[2][1] - at[0][1]) - (at[2][0] - at[0][0]) * (at[1][1] - at[0][1]);
        area += shadow;
        moment += shadow * (at[0][2] + at[1][2] + at[2][2]);
    }
    return llrint((moment / 6 + area / 2 * (double)column) / QUANTUM);
}

/* The cells between a row and the one before it. */
static void add_row(const layer *work, int64_t row, int64_t *quanta) {
    const double *lines[4];
    for (int line = 0; line < 4; line++) {
        int64_t j = row - 1 + (line & 1);
        const double *plane = work->planes[line >> 1];
        lines[line] = plane && j >= 0 && j < work->rows ? plane + j * work->columns : NULL;
    }
    double heights[8] = {NAN, NAN, NAN, NAN}, outermost = work->levels[0],
           innermost = work->levels[work->count - 1];
    bool was_outside = true, was_inside = false;
    for (int64_t k = 0; k <= work->columns; k++) {
        bool is_outside = true, is_inside = true;
        for (int line = 0; line < 4; line++) {
            double height = lines[line] && k < work->columns ? work->sign * lines[line][k] : NAN;
            is_outside &= !(height >= outermost);
            is_inside &= height >= innermost;
            heights[4 + line] = height;
        }
        if (!(was_outside && is_outside) && !(was_inside && is_inside))
            for (int n = 0; n < work->count; n++)
                quanta[n] += quanta_of_cell(work->cases, heights, work->levels[n], k);
        memcpy(heights, heights + 4, 4 * sizeof *heights);
        was_outside = is_outside;
        was_inside = is_inside;
    }
}

static mc_status add_rows(void *context, mc_tasks *tasks) {
    layer *work = context;
    int64_t quanta[MC_MOST_ENCLOSED] = {0};
    for (int64_t task; mc_next_task(tasks, &task);)
        for (int64_t row = task * work->task_rows; row < MC_MIN((task + 1) * work->task_rows, work->rows + 1);
             row++)
            add_row(work, row, quanta);
    for (int n = 0; n < work->count; n++)
        atomic_fetch_add(&work->quanta[n], quanta[n]);
    return MC_OK;
}

static mc_status read_plane(mc_slabs *slabs, int64_t plane, mc_array *holder, const double **samples) {
    mc_array_release(holder);
    *samples = NULL;
    if (plane < 0 || plane >= mc_plane_count(slabs)) return MC_OK;
    mc_array read = {0};
    const void *data = NULL;
    mc_status status = mc_slabs_read(slabs, plane, 1, &read);
    if (status == MC_OK) status = mc_permute(&read, slabs->order.axis, &read);
    if (status == MC_OK) status = mc_array_packed(&read, MC_FLOAT64, MC_CPU, holder, &data);
    mc_array_release(&read);
    *samples = data;
    return status;
}

mc_status mc_slabs_enclose(mc_slabs *slabs, const mc_enclosure *wanted, double *volumes) {
    if (wanted->count < 1 || wanted->count > MC_MOST_ENCLOSED)
        return mc_fail(MC_ERR_ARGUMENT, "expected from 1 to %d levels", MC_MOST_ENCLOSED);
    const int *axis = slabs->order.axis;
    bool swaps_axes = axis[1] != (axis[0] + 1) % 3;
    layer work = {.rows = slabs->shape.extent[axis[1]],
                  .columns = slabs->shape.extent[axis[2]],
                  .sign = wanted->below ? -1 : 1,
                  .count = wanted->count,
                  .cases = mc_cases_for(&slabs->order, swaps_axes)};
    work.task_rows = mc_ceil_div(TASK_CELLS, work.columns + 1);
    for (int n = 0; n < work.count; n++)
        work.levels[n] = work.sign * wanted->levels[n];

    mc_array holders[2] = {{0}};
    mc_status status =
        read_plane(slabs, wanted->first - 1, &holders[(wanted->first + 1) % 2], &work.planes[1]);
    for (int64_t plane = wanted->first; status == MC_OK && plane < wanted->end; plane++) {
        work.planes[0] = work.planes[1];
        status = read_plane(slabs, plane, &holders[plane % 2], &work.planes[1]);
        if (status == MC_OK)
            status = mc_parallel(mc_ceil_div(work.rows + 1, work.task_rows), add_rows, &work);
    }
    mc_array_release(&holders[0]);
    mc_array_release(&holders[1]);
    for (int n = 0; n < work.count; n++)
        volumes[n] += (double)work.quanta[n] * QUANTUM;
    return status;
}
