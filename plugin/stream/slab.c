#include "stream/slab.h"

#include "core/devices.h"

static mc_status bring_lattice(mc_slab *slab) {
    const mc_lattice *made = &slab->survey.extraction.lattice;
    mc_device device = slab->survey.extraction.device;
    mc_lattice *lattice = &slab->lattice;
    *lattice = *made;
    if (device == MC_CPU) return MC_OK;

    size_t counts = ((size_t)mc_group_count(made) + 1) * sizeof(mc_counts),
           bits = (size_t)made->words * sizeof(uint64_t);
    MC_TRY(mc_buffer_allocate(MC_CPU, counts + (made->cells ? 2 : 1) * bits, &slab->copies));
    lattice->before = slab->copies.data;
    lattice->inside = (uint64_t *)((char *)slab->copies.data + counts);
    MC_TRY(mc_copy_bytes(MC_CPU, lattice->before, device, made->before, counts));
    MC_TRY(mc_copy_bytes(MC_CPU, lattice->inside, device, made->inside, bits));
    if (!made->cells) return MC_OK;
    lattice->cells = lattice->inside + made->words;
    return mc_copy_bytes(MC_CPU, lattice->cells, device, made->cells, bits);
}

/* The passes count by groups, and a plane may start inside one. */
static mc_counts counts_before(const mc_lattice *lattice, int32_t end) {
    mc_counts counts = lattice->before[end / MC_GROUP_WORDS];
    for (int32_t index = end - end % MC_GROUP_WORDS; index < end; index++) {
        mc_word word = mc_word_at(lattice, index);
        mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
        counts.vertices += mc_word_vertex_count(lattice, word, &corners);
        counts.triangles += mc_word_triangle_count(&corners, mc_word_active_cells(lattice, word, &corners));
    }
    return counts;
}

/* The first word of a plane. A border belongs to the slab only at the volume's two ends. */
static int32_t word_of_plane(const mc_stream_plan *plan, const mc_window *window, const mc_lattice *lattice,
                             int64_t plane) {
    if (plane == 0) return 0;
    if (plane == plan->planes) return lattice->words;
    return (int32_t)(plane - window->held.first + lattice->border) * lattice->plane_words;
}

mc_status mc_slab_count(const mc_stream_plan *plan, const mc_window *window, mc_slab *slab) {
    *slab = (mc_slab){.setup = plan->setup};
    int axis = plan->setup.order.axis[0];
    slab->setup.geometry.start[axis] += (int32_t)window->held.first;
    if (plan->mask)
        MC_TRY(mc_view_planes(plan->mask, axis, window->held.first, window->held.end - window->held.first,
                              &slab->mask));
    MC_TRY(mc_survey_field(&window->samples, plan->mask ? &slab->mask : NULL, &slab->setup, &slab->survey));
    MC_TRY(bring_lattice(slab));

    int32_t first = word_of_plane(plan, window, &slab->lattice, window->own.first),
            end = word_of_plane(plan, window, &slab->lattice, window->own.end);
    slab->first_plane = first / slab->lattice.plane_words;
    slab->end_plane = end / slab->lattice.plane_words;
    slab->first = counts_before(&slab->lattice, first);
    slab->end = counts_before(&slab->lattice, end);
    slab->first_group = first / MC_GROUP_WORDS;
    slab->end_group = (int32_t)mc_ceil_div(end, MC_GROUP_WORDS);
    return MC_OK;
}

void mc_slab_free(mc_slab *slab) {
    mc_survey_free(&slab->survey);
    mc_buffer_free(&slab->copies);
    mc_array_release(&slab->mask);
}

static uint64_t meshed_cells(const mc_lattice *lattice, mc_word word) {
    uint64_t cells = mc_word_complete_cells(lattice, word);
    return cells && lattice->cells ? lattice->cells[word.index] : cells;
}

static uint64_t cut_faces(const mc_corners *corners, int a, int b, int c, int d) {
    const uint64_t *at = corners->at;
    return (at[a] ^ at[b]) | (at[a] ^ at[c]) | (at[a] ^ at[d]);
}

/* The surface ends where it cuts a face that has a meshed cell on one side only. */
static bool word_has_rim(const mc_lattice *lattice, mc_word word, bool is_first_plane) {
    mc_corners corners = mc_word_corners(lattice, lattice->inside, word);
    uint64_t own = meshed_cells(lattice, word),
             behind = word.column > 0 ? meshed_cells(lattice, mc_word_beside(lattice, word, 0, 0, -1)) : 0;
    uint64_t rim = (own ^ (own << 1 | behind >> 63)) & cut_faces(&corners, 0, 1, 2, 3);
    rim |= (own ^ meshed_cells(lattice, mc_word_beside(lattice, word, 0, 1, 0))) &
           cut_faces(&corners, 1, 3, 5, 7);
    rim |= (own ^ meshed_cells(lattice, mc_word_beside(lattice, word, 1, 0, 0))) &
           cut_faces(&corners, 2, 3, 6, 7);
    if (word.j == 0) rim |= own & cut_faces(&corners, 0, 2, 4, 6);
    if (is_first_plane) rim |= own & cut_faces(&corners, 0, 1, 4, 5);
    return rim != 0;
}

bool mc_slab_has_rim(const mc_slab *slab, const mc_window *window) {
    const mc_lattice *lattice = &slab->lattice;
    for (int64_t plane = window->own.first; plane < window->own.end; plane++)
        for (int32_t j = 0; j + 1 < lattice->extent[1]; j++) {
            int32_t i = (int32_t)(plane - window->held.first);
            /* Where no cell is skipped, a row within the volume can have a rim only at its ends. */
            bool is_within = plane > 0 && i + 2 < lattice->extent[0] && j > 0 && j + 2 < lattice->extent[1];
            int32_t step = is_within && !lattice->cells ? MC_MAX(lattice->row_words - 1, 1) : 1;
            for (int32_t column = 0; column < lattice->row_words; column += step) {
                mc_word word = {i * lattice->plane_words + j * lattice->row_words + column, i, j, column};
                if (word_has_rim(lattice, word, plane == 0)) return true;
            }
        }
    return false;
}
