/* The passes of plugin/labels/cubes.c. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/labels/cells.h"
#include "kernels/common/mesh/simplify/made.h"
#include "kernels/common/surface/lattice.h"
#include "kernels/common/surface/vertex.h"

/* There is a counter for each line, and one for triangles. */
enum { MC_TRIANGLE_COUNTER = MC_LINES, MC_LABEL_COUNTERS, MC_ENTRY_RUN = 32 };

typedef struct {
    uint64_t
        picks; /* like a case's edges; 8 is added to a line where the vertex is the one after its counter */
    uint64_t crossed; /* a byte for each line */
} mc_label_case;

typedef struct {
    uint32_t of[MC_LABEL_COUNTERS];
} mc_label_counters;

typedef struct {
    mc_mixed_cells cells;
    const uint32_t *order, *cell_of_entry;
    const mc_found_label *found;
    const mc_label_case *cases;
    int64_t runs;
    uint32_t *before_runs; /* a row of the runs and the end for each counter, all summed as one */
    mc_label_counters *before_parts;
    mc_made_mesh *made;
    mc_geometry geometry;
} mc_label_cubes;

/* The line of each axis that a cell's first corner starts. */
MC_INLINE int mc_own_line(int axis) { return 2 * axis; }

/* Of the sorted entries from the start of a run up to `end`. */
MC_INLINE mc_label_counters mc_count_in_run(const mc_label_cubes *cubes, int64_t run, int64_t end) {
    mc_label_counters counters = {{0}};
    uint64_t crossed = 0;
    for (int64_t n = run * MC_ENTRY_RUN; n < end; n++) {
        const mc_label_case *cut = cubes->cases + cubes->cells.codes[cubes->order[n]];
        crossed += cut->crossed;
        counters.of[MC_TRIANGLE_COUNTER] += (uint32_t)mc_case_triangles(cut->picks);
    }
    MC_UNROLL
    for (int line = 0; line < MC_LINES; line++)
        counters.of[line] = (uint32_t)(crossed >> 8 * line & 255);
    return counters;
}

MC_PASS(mc_count_run_of_entries, mc_label_cubes, 2 * MC_ENTRY_RUN) {
    mc_label_counters counters =
        mc_count_in_run(a, index, mc_run_end(index, MC_ENTRY_RUN, a->cells.entry_count));
    MC_UNROLL
    for (int n = 0; n < MC_LABEL_COUNTERS; n++)
        a->before_runs[n * a->runs + index] = counters.of[n];
}

MC_PASS(mc_count_before_part, mc_label_cubes, MC_ENTRY_RUN) {
    int64_t start = a->found[index].start, run = start / MC_ENTRY_RUN;
    mc_label_counters counters = mc_count_in_run(a, run, start);
    MC_UNROLL
    for (int n = 0; n < MC_LABEL_COUNTERS; n++)
        a->before_parts[index].of[n] = a->before_runs[n * a->runs + run] + counters.of[n];
}

/* The counters at a part's start: each line's is the number of the first vertex along its axis. */
MC_INLINE mc_label_counters mc_start_of_part(const mc_label_cubes *cubes, uint32_t part) {
    const uint32_t *start = cubes->before_parts[part].of, *end = cubes->before_parts[part + 1].of;
    uint32_t along_j = end[mc_own_line(0)] - start[mc_own_line(0)];
    uint32_t along_k = along_j + end[mc_own_line(1)] - start[mc_own_line(1)];
    mc_label_counters counters = {{0, 0, along_j, along_j, along_k, along_k, along_k, along_k, 0}};
    return counters;
}

MC_INLINE void mc_emit_own_vertex(const mc_geometry *geometry, mc_cell_place place, int axis, float *vertex) {
    double at[3];
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        at[n] = place.at[geometry->place[n]] - (geometry->place[n] == axis ? 0.5 : 1);
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        vertex[n] = mc_to_world(geometry, n, at[0], at[1], at[2]);
}

MC_INLINE void mc_emit_entry(const mc_label_cubes *cubes, const mc_made_mesh *made, uint32_t entry,
                             mc_label_counters *counters) {
    const mc_label_case cut = cubes->cases[cubes->cells.codes[entry]];
    int count = mc_case_triangles(cut.picks);
    for (int n = 0; n < count; n++) {
        MC_UNROLL
        for (int corner = 0; corner < 3; corner++) {
            uint32_t pick = (uint32_t)mc_case_edge(cut.picks, 3 * n + corner);
            mc_set_corner(made, counters->of[MC_TRIANGLE_COUNTER] + n, corner,
                          counters->of[pick % MC_LINES] + pick / MC_LINES);
        }
    }
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (cut.crossed >> 8 * mc_own_line(axis) & 1)
            mc_emit_own_vertex(&cubes->geometry, cubes->cells.places[cubes->cell_of_entry[entry]], axis,
                               made->vertices + 3 * (int64_t)counters->of[mc_own_line(axis)]);
    MC_UNROLL
    for (int line = 0; line < MC_LINES; line++)
        counters->of[line] += (uint32_t)(cut.crossed >> 8 * line & 1);
    counters->of[MC_TRIANGLE_COUNTER] += (uint32_t)count;
}

MC_PASS(mc_emit_run_of_entries, mc_label_cubes, 16 * MC_ENTRY_RUN) {
    int64_t next = index * MC_ENTRY_RUN, end = mc_run_end(index, MC_ENTRY_RUN, a->cells.entry_count);
    if (next >= end) return;
    uint32_t part = a->cells.parts[a->order[next]];
    mc_label_counters counters = mc_start_of_part(a, part);
    MC_UNROLL
    for (int n = 0; n < MC_LABEL_COUNTERS; n++)
        counters.of[n] += a->before_runs[n * a->runs + index] - a->before_parts[part].of[n];
    for (;; counters = mc_start_of_part(a, ++part)) {
        const mc_made_mesh made = a->made[part];
        for (int64_t last = MC_MIN(end, (int64_t)a->found[part + 1].start); next < last; next++)
            mc_emit_entry(a, &made, a->order[next], &counters);
        if (next == end) return;
    }
}
