/* The dual method's vertices. Plain cells wait in a batch, sorted by the length of their loops, so that no
 * branch depends on that. */
#include "kernels/common/surface/dual_place.h"
#include "kernels/cpu/core/vectors.h"
#include "kernels/cpu/surface/dual.h"
#include "kernels/cpu/surface/walk.h"

enum {
    BATCH = 128,
    CAPACITY = BATCH + 64 * MC_CELL_EDGES / 2 /* a word's most vertices */,
    CROSSINGS_AHEAD = 128
};

static const uint64_t QUAD_WORDS = 6; /* where faces are not wide */

typedef struct {
    uint32_t numbers[MC_CELL_EDGES]; /* of the crossings on its edges */
    const mc_plain_loop *loop;
} __attribute__((aligned(64))) plain_cell;

/* Cells of a word that take the general way, and whose vertices follow each other. */
typedef struct {
    int32_t word;
    uint32_t vertex;
    uint64_t cells;
} other_cells;

typedef struct {
    plain_cell cells[CAPACITY];
    uint32_t first_vertex;
    int64_t rows, counts[MC_LONGEST_PLAIN_LOOP + 1];
    uint16_t by_length[MC_LONGEST_PLAIN_LOOP + 1][CAPACITY];
    /* For each row: */
    int32_t points[3][CAPACITY];
    float at[3][CAPACITY];
    mc_float4 means[3][CAPACITY]; /* of what mc_loop_sums has */
    int32_t is_smooth[CAPACITY];  /* -1 or 0 */
    int64_t other_count;
    other_cells others[CAPACITY];
} cell_batch;

static __attribute__((noinline)) uint32_t place_cells(const mc_dual *a, int32_t index, uint64_t cells,
                                                      uint32_t vertex) {
    mc_word word = mc_word_at(&a->lattice, index);
    mc_corners corners = mc_word_corners(&a->lattice, a->lattice.inside, word);
    mc_lines lines = mc_word_lines(&a->lattice, word, &corners, 0);
    walker w = start_walk(&corners, lines.first);
    for (; cells; cells &= cells - 1) {
        int bit = mc_first_bit(cells);
        vertex = mc_place_cell(a, word, &lines, bit, (int)case_at(&w, (uint64_t)bit), vertex);
    }
    return vertex;
}

static __attribute__((noinline)) uint32_t count_vertices(const mc_dual *a, int32_t index, int bit) {
    mc_word word = mc_word_at(&a->lattice, index);
    mc_corners corners = mc_word_corners(&a->lattice, a->lattice.inside, word);
    return mc_count_cell_vertices(a, word, &corners, mc_deep_cells(&a->lattice, word), bit);
}

/* Those of the cell at bit 63 are numbered with the next word. */
static __attribute__((noinline)) void number_far_edges(const mc_dual *a, int32_t index, plain_cell *cell) {
    mc_lattice lattice = a->lattice;
    lattice.cells = NULL;
    mc_lines next = mc_next_word_lines(&lattice, mc_word_at(&lattice, index), 0);
    memcpy(cell->numbers + MC_LINES, next.first, (MC_CELL_EDGES - MC_LINES) * sizeof(uint32_t));
}

/* For a lattice without holes. */
MC_INLINE void add_word(const mc_dual_run *run, const mc_lattice *lattice, int64_t slot,
                        cell_batch *restrict batch) {
    const mc_dual *a = &run->dual;
    int32_t index = a->busy.words[slot];
    mc_word word = mc_word_at(lattice, index);
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    uint64_t cells = mc_word_cut_cells(lattice, word, &corners);
    if (!cells) return;
    mc_lines lines = mc_word_lines(lattice, word, &corners, 0);
    walker w = start_walk(&corners, lines.first);
    uint64_t deep = mc_deep_cells(lattice, word);
    const mc_case_walk *walks = run->cases->walks;
    const mc_plain_loop *loops = a->table->plain_loops;
    int64_t row = batch->rows;
    bool has_others = false;
    /* The next plane's crossings and quads are not in the cache yet. */
    const mc_dual_crossing *next =
        a->crossings + (lines.edges[6] | lines.edges[3] ? lines.first[6] : lines.first[4]);
    for (int64_t line = 0; line < 3; line++)
        __builtin_prefetch((const char *)(next + CROSSINGS_AHEAD) + 64 * line);
    for (; cells; cells &= cells - 1) {
        int bit = mc_first_bit(cells);
        plain_cell *cell = &batch->cells[row];
        uint32_t code = case_at(&w, (uint64_t)bit);
        cell->loop = &loops[code];
        memcpy(cell->numbers, &w.counters, MC_LINES * sizeof(uint32_t));
        pass_cell(&w, &walks[code]);
        int64_t length = loops[code].length;
        batch->points[0][row] = word.i;
        batch->points[1][row] = word.j;
        batch->points[2][row] = 64 * word.column + bit;
        memcpy(cell->numbers + MC_LINES, &w.counters, (MC_CELL_EDGES - MC_LINES) * sizeof(uint32_t));
        if (__builtin_expect(length > 0 && deep >> bit & 1, 1)) {
            if (__builtin_expect(bit == 63, 0)) number_far_edges(a, index, cell);
            batch->by_length[length][batch->counts[length]++] = (uint16_t)row++;
            continue;
        }
        other_cells *other = &batch->others[batch->other_count++];
        *other = (other_cells){index, batch->first_vertex + (uint32_t)row, cells};
        if (has_others || !deep) { /* then more are likely, and the rest of the word needs no counting */
            row = a->vertices_before[slot + 1] - batch->first_vertex;
            break;
        }
        other->cells = 1ULL << bit;
        row += count_vertices(a, index, bit);
        has_others = true;
    }
    batch->rows = row;
}

/* Also enters their vertices in the quads. */
MC_INLINE void average_loops(const mc_dual *restrict a, cell_batch *restrict batch, int length) {
    const mc_dual_crossing *crossings = a->crossings;
    const mc_dual_table *table = a->table;
    uint32_t *faces = a->out.faces;
    int64_t mirrored = a->out.mirrored;
    const uint16_t *rows = batch->by_length[length];
    for (const uint16_t *end = rows + batch->counts[length]; rows < end; rows++) {
        uint64_t row = *rows;
        const plain_cell *cell = &batch->cells[row];
        const mc_plain_loop *loop = cell->loop;
        uint32_t vertex = batch->first_vertex + (uint32_t)row, *quad = faces;
        mc_loop_sums sums = mc_no_crossings();
        MC_UNROLL
        for (int n = 0; n < length; n++) {
            uint64_t side = loop->sides[n];
            const mc_dual_crossing *crossing = crossings + cell->numbers[side];
            mc_add_crossing(&sums, &table->sides[side], crossing->plane);
            quad = faces + crossing->quad * QUAD_WORDS;
            quad[loop->quadrants[mirrored][n]] = vertex;
        }
        __builtin_prefetch(quad + CROSSINGS_AHEAD * QUAD_WORDS);
        batch->means[0][row] = sums.points * (1 / (float)length);
        batch->means[1][row] = sums.outward * (1 / (float)length);
        batch->means[2][row] = sums.products * (1 / (float)length);
    }
}

static __attribute__((noinline)) void average_all_loops(const mc_dual *restrict a,
                                                        cell_batch *restrict batch) {
    MC_UNROLL
    for (int length = MC_SHORTEST_LOOP; length <= MC_LONGEST_PLAIN_LOOP; length++)
        average_loops(a, batch, length);
}

/* mc_fit_smooth_loop for every row. */
static __attribute__((noinline)) void fit_smooth(const mc_dual *restrict a, cell_batch *restrict batch) {
#ifdef __SSE2__
    for (int64_t row = 0; row < batch->rows; row += 4L * PIECES) {
        vector means[3][4];
        EACH(kind, 3) {
            const mc_float4 *first = &batch->means[kind][row];
            EACH(n, 4) means[kind][n] = load_pieces((const char *)(first + n), 4 * sizeof *first);
            transpose_pieces(sizeof(float), means[kind]);
        }
        const vector *centre = means[0], *outward = means[1], *products = means[2];
        vector depth = (products[0] - outward[0] * centre[0]) + (products[1] - outward[1] * centre[1]) +
                       (products[2] - outward[2] * centre[2]);
        vector size = outward[0] * outward[0] + outward[1] * outward[1] + outward[2] * outward[2];
        EACH(axis, 3) {
            vector at = centre[axis] + outward[axis] * (0.5F * depth);
            memcpy(batch->at[axis] + row, &at, sizeof at);
        }
        __auto_type is_smooth = size > 1 - a->least_spread;
        memcpy(batch->is_smooth + row, &is_smooth, sizeof is_smooth);
    }
#else
    for (int64_t row = 0; row < batch->rows; row++) {
        mc_loop_sums means = {batch->means[0][row], batch->means[1][row], batch->means[2][row]};
        mc_dual_fit fit;
        batch->is_smooth[row] = -(int32_t)mc_fit_smooth_loop(a, 1, &means, &fit);
        EACH(axis, 3) batch->at[axis][row] = fit.at[axis];
    }
#endif
}

MC_INLINE mc_grid_point cell_of_row(const cell_batch *batch, int64_t row) {
    return (mc_grid_point){{batch->points[0][row], batch->points[1][row], batch->points[2][row]}};
}

static __attribute__((noinline)) void put_vertex(const mc_dual *a, uint32_t vertex, const mc_dual_fit *fit) {
    mc_put_dual_vertex(a, vertex, fit, true);
}

MC_INLINE mc_dual_fit smooth_fit(const cell_batch *batch, int64_t row) {
    return (mc_dual_fit){{batch->at[0][row], batch->at[1][row], batch->at[2][row]},
                         batch->means[0][row],
                         batch->means[1][row],
                         cell_of_row(batch, row)};
}

MC_INLINE void fit_sharp(const mc_dual *a, cell_batch *batch, int length) {
    uint16_t *rows = batch->by_length[length];
    int64_t spread = 0;
    for (int64_t n = 0; n < batch->counts[length]; n++) {
        rows[spread] = rows[n];
        spread += 1 + batch->is_smooth[rows[n]];
    }
    for (int64_t left = 0; left < spread; left++) {
        uint32_t row = batch->by_length[length][left], numbers[MC_LONGEST_PLAIN_LOOP];
        const plain_cell *cell = &batch->cells[row];
        mc_dual_loop loop = {a->table->cases[cell->loop - a->table->plain_loops], numbers, length};
        MC_UNROLL
        for (int n = 0; n < length; n++)
            numbers[n] = cell->numbers[mc_case_edge(loop.sides, n)];
        mc_dual_fit fit = smooth_fit(batch, row);
        mc_fit_sharp_loop(a, loop, &fit);
        if (fit.is_sharp) put_vertex(a, batch->first_vertex + row, &fit);
    }
}

/* mc_put_dual_vertex for every row, as if it were smooth. */
static __attribute__((noinline)) void put_smooth(const mc_dual *restrict a,
                                                 const cell_batch *restrict batch) {
    const mc_geometry *g = &a->geometry;
    if (g->margin_varies || a->out.normals) {
        for (int64_t row = 0; row < batch->rows; row++) {
            mc_dual_fit fit = smooth_fit(batch, row);
            put_vertex(a, batch->first_vertex + (uint32_t)row, &fit);
        }
        return;
    }
    const int32_t *xs = batch->points[g->place[0]], *ys = batch->points[g->place[1]],
                  *zs = batch->points[g->place[2]];
    float *restrict out = a->out.vertices + 3L * batch->first_vertex;
    MC_INDEPENDENT
    for (int64_t row = 0; row < batch->rows; row++) {
        mc_vector at =
            mc_confined(mc_vector_of(batch->at[0][row], batch->at[1][row], batch->at[2][row]), g->margin);
        mc_edge cell = mc_edge_from(g, xs[row], ys[row], zs[row], 0);
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            out[3 * row + axis] = mc_to_world(g, axis, cell.x + at.x, cell.y + at.y, cell.z + at.z);
    }
}

/* Sharp vertices, and those of the other cells, overwrite what was put in their rows. */
static __attribute__((noinline)) void flush(const mc_dual *a, cell_batch *batch) {
    average_all_loops(a, batch);
    fit_smooth(a, batch);
    put_smooth(a, batch);
    MC_UNROLL
    for (int length = MC_SHORTEST_LOOP; length <= MC_LONGEST_PLAIN_LOOP; length++)
        fit_sharp(a, batch, length);
    for (int64_t n = 0; n < batch->other_count; n++)
        place_cells(a, batch->others[n].word, batch->others[n].cells, batch->others[n].vertex);
    batch->first_vertex += (uint32_t)batch->rows;
    batch->rows = batch->other_count = 0;
    memset(batch->counts, 0, sizeof batch->counts);
}

void MC_FOR_ISA(mc_place_dual_vertices)(const void *context, int64_t first, int64_t end) {
    const mc_dual_run *run = context;
    const mc_dual *a = &run->dual;
    if (a->lattice.cells || a->fits || a->out.wide_faces) {
        for (int64_t slot = first; slot < end; slot++) {
            mc_word word = mc_word_at(&a->lattice, a->busy.words[slot]);
            mc_corners corners = mc_word_corners(&a->lattice, a->lattice.inside, word);
            uint64_t cells = mc_word_active_cells(&a->lattice, word, &corners);
            if (cells) place_cells(a, word.index, cells, a->vertices_before[slot]);
        }
        return;
    }
    mc_lattice lattice = a->lattice;
    lattice.cells = NULL;
    cell_batch batch = {.first_vertex = a->vertices_before[first]};
    for (int64_t slot = first; slot < end; slot++) {
        add_word(run, &lattice, slot, &batch);
        if (batch.rows >= BATCH || batch.other_count >= BATCH || slot + 1 == end) flush(a, &batch);
    }
}
