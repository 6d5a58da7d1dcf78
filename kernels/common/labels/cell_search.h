/* The passes of plugin/labels/cells.c. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/labels/cells.h"

/* Labels are told apart by their bits. */
typedef struct {
    const void *samples;
    int32_t extent[3], size;
    uint64_t magnitude_bits, infinity; /* all ones for integers */
} mc_label_samples;

typedef struct {
    mc_label_samples volume;
    mc_mixed_cells cells;
    uint32_t *counts;        /* by word, and then by sorted entry */
    int64_t *first_fraction; /* the first sample that is no whole number; NULL for integers */
    uint64_t *codes_of_cell; /* a byte for each entry */
    uint64_t *labels, *sorted_labels;
    uint32_t *order, *cell_of_entry;
    mc_found_label *found;
} mc_cell_search;

MC_INLINE int64_t mc_sample_index(const mc_label_samples *volume, int32_t i, int32_t j, int32_t k) {
    return ((int64_t)i * volume->extent[1] + j) * volume->extent[2] + k;
}

MC_INLINE uint64_t mc_sample_bits(const mc_label_samples *volume, int64_t at) {
    const void *samples = volume->samples;
    return volume->size == 1   ? ((const uint8_t *)samples)[at]
           : volume->size == 2 ? ((const uint16_t *)samples)[at]
           : volume->size == 4 ? ((const uint32_t *)samples)[at]
                               : ((const uint64_t *)samples)[at];
}

/* 0 for NaN and -0 too. */
MC_INLINE uint64_t mc_label_of_sample(const mc_label_samples *volume, int64_t at) {
    uint64_t bits = mc_sample_bits(volume, at);
    return (bits & volume->magnitude_bits) - 1 < volume->infinity ? bits : 0;
}

MC_INLINE void mc_read_corners(const mc_label_samples *volume, mc_cell_place place, uint64_t corners[8]) {
    uint32_t within = 0xff;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if (place.at[axis] == 0) within &= mc_corners_of_side(axis, 1);
        if (place.at[axis] == volume->extent[axis]) within &= mc_corners_of_side(axis, 0);
    }
    int64_t first = mc_sample_index(volume, place.at[0] - 1, place.at[1] - 1, place.at[2] - 1);
    if (within == 0xff && volume->size == 1) { /* the usual case, in a fraction of the time */
        MC_UNROLL
        for (int corner = 0; corner < 8; corner++)
            corners[corner] =
                ((const uint8_t *)volume
                     ->samples)[first + mc_sample_index(volume, corner >> 1 & 1, corner & 1, corner >> 2)];
        return;
    }
    MC_UNROLL
    for (int corner = 0; corner < 8; corner++)
        corners[corner] = within >> corner & 1
                              ? mc_label_of_sample(volume, first + mc_sample_index(volume, corner >> 1 & 1,
                                                                                   corner & 1, corner >> 2))
                              : 0;
}

MC_INLINE uint32_t mc_code_of_label(const uint64_t corners[8], uint64_t label) {
    uint32_t code = 0;
    MC_UNROLL
    for (int corner = 0; corner < 8; corner++)
        code |= (uint32_t)(corners[corner] == label) << corner;
    return code;
}

MC_INLINE bool mc_is_mixed(const mc_label_samples *volume, mc_cell_place place) {
    uint64_t corners[8];
    mc_read_corners(volume, place, corners);
    return mc_code_of_label(corners, corners[0]) != 0xff;
}

/* Each is 0 or 1, and the product lines them up in its top byte. */
MC_INLINE uint32_t mc_bits_of_eight_flags(const uint8_t *flags) {
    uint64_t word;
    memcpy(&word, flags, sizeof word);
    return (uint32_t)(word * 0x0102040810204080 >> 56);
}

/* The four rows of samples around a row of cells. At the border the rows that exist stand for the others. */
typedef struct {
    int64_t first, row, plane;
    bool is_at_border;
} mc_rows_around;

MC_INLINE mc_rows_around mc_rows_around_cell(const mc_label_samples *volume, mc_cell_place place) {
    const int32_t *at = place.at, *extent = volume->extent;
    bool has_planes = at[0] > 0 && at[0]<extent[0], has_rows = at[1]> 0 && at[1] < extent[1];
    mc_rows_around rows = {mc_sample_index(volume, MC_MAX(at[0] - 1, 0), MC_MAX(at[1] - 1, 0), 0),
                           has_rows ? extent[2] : 0, has_planes ? (int64_t)extent[1] * extent[2] : 0,
                           !has_planes || !has_rows};
    return rows;
}

/* For a word's worth of cells, from the one whose first corner is sample k of its rows. A cell of background
 * may pass for mixed if its bits are not all 0, and then has no entry. */
#define MC_MIXED_CELLS_FUNCTION(T)                                                                          \
    MC_INLINE uint32_t mc_mixed_cells_##T(const void *samples, mc_rows_around rows, int32_t k) {            \
        const T *a = (const T *)samples + rows.first + k, *b = a + rows.row, *c = a + rows.plane,           \
                *d = c + rows.row;                                                                          \
        T differences[MC_CELLS_IN_A_WORD], any = 0, border = (T)(rows.is_at_border ? ~0ULL : 0);            \
        for (int n = 0; n < MC_CELLS_IN_A_WORD; n++) {                                                      \
            differences[n] =                                                                                \
                (T)((a[n] ^ b[n]) | (a[n] ^ c[n]) | (a[n] ^ d[n]) | (a[n] ^ a[n + 1]) | (a[n] ^ b[n + 1]) | \
                    (a[n] ^ c[n + 1]) | (a[n] ^ d[n + 1]) | (a[n] & border));                               \
            any |= differences[n];                                                                          \
        }                                                                                                   \
        uint32_t bits = 0;                                                                                  \
        if (!any) return bits;                                                                              \
        uint8_t flags[MC_CELLS_IN_A_WORD];                                                                  \
        for (int n = 0; n < MC_CELLS_IN_A_WORD; n++)                                                        \
            flags[n] = differences[n] != 0;                                                                 \
        for (int n = 0; n < MC_CELLS_IN_A_WORD; n += 8)                                                     \
            bits |= mc_bits_of_eight_flags(flags + n) << n;                                                 \
        return bits;                                                                                        \
    }
MC_MIXED_CELLS_FUNCTION(uint8_t)
MC_MIXED_CELLS_FUNCTION(uint16_t)
MC_MIXED_CELLS_FUNCTION(uint32_t)
MC_MIXED_CELLS_FUNCTION(uint64_t)

MC_INLINE uint32_t mc_mixed_cells_from(const mc_label_samples *volume, mc_rows_around rows, int32_t k) {
    return volume->size == 1   ? mc_mixed_cells_uint8_t(volume->samples, rows, k)
           : volume->size == 2 ? mc_mixed_cells_uint16_t(volume->samples, rows, k)
           : volume->size == 4 ? mc_mixed_cells_uint32_t(volume->samples, rows, k)
                               : mc_mixed_cells_uint64_t(volume->samples, rows, k);
}

/* For the cell at an end of the rows, whose samples are number k there. */
MC_INLINE uint32_t mc_is_mixed_end(const mc_label_samples *volume, mc_rows_around rows, int32_t k) {
    int64_t at = rows.first + k;
    return (mc_sample_bits(volume, at) | mc_sample_bits(volume, at + rows.row) |
            mc_sample_bits(volume, at + rows.plane) | mc_sample_bits(volume, at + rows.plane + rows.row)) !=
           0;
}

MC_INLINE mc_cell_place mc_start_of_word(const mc_mixed_cells *cells, int64_t word) {
    uint32_t in_plane = (uint32_t)word % cells->plane_words;
    mc_cell_place place = {{(int32_t)((uint32_t)word / cells->plane_words),
                            (int32_t)(in_plane / cells->row_words),
                            (int32_t)(in_plane % cells->row_words * MC_CELLS_IN_A_WORD)}};
    return place;
}

MC_INLINE uint32_t mc_mixed_cells_of_word(const mc_label_samples *volume, mc_cell_place start) {
    const int32_t *at = start.at, *extent = volume->extent;
    int32_t last = MC_MIN(extent[2] - at[2], MC_CELLS_IN_A_WORD - 1);
    uint32_t bits = 0;
    if (extent[2] <= MC_CELLS_IN_A_WORD) {
        for (int32_t n = 0; n <= last; n++)
            bits |= (uint32_t)mc_is_mixed(volume, mc_place_beside(start, 2, n)) << n;
        return bits;
    }
    int32_t k = MC_MIN(MC_MAX(at[2], 1), extent[2] - MC_CELLS_IN_A_WORD); /* the nearest stretch within */
    mc_rows_around rows = mc_rows_around_cell(volume, start);
    bits = (uint32_t)((uint64_t)mc_mixed_cells_from(volume, rows, k - 1) << 1 >> (at[2] - k + 1));
    if (at[2] == 0) bits |= mc_is_mixed_end(volume, rows, 0);
    if (at[2] + last == extent[2]) bits |= mc_is_mixed_end(volume, rows, extent[2] - 1) << last;
    return bits;
}

/* A label's first sample is the last corner of a mixed cell. */
MC_INLINE void mc_look_for_fraction(const mc_cell_search *search, mc_cell_place place) {
    const mc_label_samples *volume = &search->volume;
    if (place.at[0] == volume->extent[0] || place.at[1] == volume->extent[1] ||
        place.at[2] == volume->extent[2])
        return;
    int64_t at = mc_sample_index(volume, place.at[0], place.at[1], place.at[2]);
    uint64_t bits = mc_label_of_sample(volume, at);
    double label = volume->size == 2   ? mc_half_to_float((uint16_t)bits)
                   : volume->size == 4 ? mc_float32_of_word(bits)
                                       : mc_float64_of_word(bits);
    if (label - floor(label) != 0 && at < MC_PEEK(search->first_fraction))
        mc_atomic_min_int64(search->first_fraction, at);
}

MC_PASS(mc_mark_mixed_cells, mc_cell_search, 16) {
    mc_cell_place start = mc_start_of_word(&a->cells, index);
    uint32_t bits = a->cells.words[index].bits = mc_mixed_cells_of_word(&a->volume, start);
    a->counts[index] = (uint32_t)mc_popcount(bits);
    for (; bits && a->first_fraction; bits &= bits - 1)
        mc_look_for_fraction(a, mc_place_beside(start, 2, mc_first_bit(bits)));
}

MC_PASS(mc_list_mixed_cells, mc_cell_search, 4) {
    uint32_t cell = a->cells.words[index].before = a->counts[index], bits = a->cells.words[index].bits;
    if (!bits) return;
    for (mc_cell_place start = mc_start_of_word(&a->cells, index); bits; bits &= bits - 1)
        a->cells.places[cell++] = mc_place_beside(start, 2, mc_first_bit(bits));
}

/* Cells are too far apart for a CPU to guess the next. */
MC_INLINE void mc_prefetch_later_cell(const mc_cell_search *search, int64_t cell) {
    const mc_label_samples *volume = &search->volume;
    const int32_t *at = search->cells.places[MC_MIN(cell + 24, search->cells.count - 1)].at;
    int64_t last = mc_sample_index(volume, at[0], at[1], at[2]) * volume->size;
    MC_PREFETCH((const char *)volume->samples + last);
    (void)last;
}

MC_PASS(mc_count_entries, mc_cell_search, 16) {
    mc_prefetch_later_cell(a, index);
    uint64_t corners[8], codes = 0;
    uint32_t count = 0;
    mc_read_corners(&a->volume, a->cells.places[index], corners);
    for (uint32_t left = 0xff ^ mc_code_of_label(corners, 0); left; count++) {
        uint32_t code = mc_code_of_label(corners, corners[mc_first_bit(left)]);
        codes |= (uint64_t)code << 8 * count;
        left ^= code;
    }
    a->codes_of_cell[index] = codes;
    a->cells.first_entries[index] = count;
}

MC_PASS(mc_write_entries, mc_cell_search, 8) {
    mc_prefetch_later_cell(a, index);
    const int32_t *at = a->cells.places[index].at;
    uint32_t entry = a->cells.first_entries[index];
    for (uint64_t codes = a->codes_of_cell[index]; codes; codes >>= 8, entry++) {
        int corner = mc_first_bit(codes);
        a->labels[entry] =
            mc_sample_bits(&a->volume, mc_sample_index(&a->volume, at[0] - 1 + (corner >> 1 & 1),
                                                       at[1] - 1 + (corner & 1), at[2] - 1 + (corner >> 2)));
        a->cells.codes[entry] = (uint8_t)codes;
        a->cell_of_entry[entry] = (uint32_t)index;
    }
}

MC_PASS(mc_mark_new_label, mc_cell_search, 1) {
    a->counts[index] = index == 0 || a->sorted_labels[index] != a->sorted_labels[index - 1];
}

MC_PASS(mc_number_label, mc_cell_search, 2) {
    uint32_t entry = a->order[index], part = a->cells.parts[entry] = a->counts[index + 1];
    mc_found_label found = {a->sorted_labels[index], (uint32_t)index, entry};
    if (part != a->counts[index]) a->found[part] = found;
}
