/* Joins the runs of a mask that touch. Bit operations on whole words find the contacts, and leave out those
 * that others imply, so that few reach the union-find even in noise.
 *
 * Twice a carry does the work of a loop. Adding a bit at the head of a stretch of ones clears the stretch,
 * and sets the first zero after it. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/pass.h"
#include "kernels/common/shape/runs.h"

MC_PASS(mc_mark_run_starts, mc_runs, 16) {
    uint64_t inside = a->mask.words[index], starts = inside & ~(inside << 1);
    if (inside & 1 && index > 0 && a->mask.words[index - 1] >> 63 && index % a->mask.row_words > 0) starts--;
    a->starts.words[index] = starts;
    a->starts.before[index] = mc_popcount(starts);
}

/* A word, and those beside it in the row before and the plane before, which are 0 beyond the border. */
typedef struct {
    mc_word_place place;
    int64_t row_word, plane_word;
    uint64_t own, row, plane;
    uint64_t links; /* where each run that starts in the word first touches one of the two */
} mc_earlier_words;

MC_INLINE mc_earlier_words mc_look_back(const mc_runs *runs, int64_t word) {
    const mc_bit_rows *mask = &runs->mask;
    mc_earlier_words near;
    near.place = mc_place_of_word(mask, word);
    near.row_word = word - mask->row_words;
    near.plane_word = word - mask->row_words * mask->extent[1];
    near.own = mask->words[word];
    near.row = near.place.row > 0 ? mask->words[near.row_word] : 0;
    near.plane = near.place.plane > 0 ? mask->words[near.plane_word] : 0;
    uint64_t touching = near.own & (near.row | near.plane);
    near.links = ((near.own & ~touching) + runs->starts.words[word]) & touching;
    return near;
}

/* A run's first parent is the first earlier run that it touches, which takes no search and no atomic. */
MC_PASS(mc_link_runs, mc_runs, 64) {
    if (!a->starts.words[index]) return;
    for (uint32_t run = a->starts.before[index], end = a->starts.before[index + 1]; run < end; run++)
        a->sets[run] = run;
    mc_earlier_words near = mc_look_back(a, index);
    for (uint64_t links = near.links; links; links &= links - 1) {
        int bit = mc_first_bit(links);
        int64_t other = near.row >> bit & 1 ? near.row_word : near.plane_word;
        a->sets[mc_run_of_bit(a, index, bit)] = mc_run_of_bit(a, other, bit);
    }
}

/* As mc_join_sets, but it climbs only from the later of the two, and stops where they meet. Most contacts in
 * noise are within one huge set, and a GPU's threads would all queue to read its root. */
MC_INLINE void mc_join_runs(uint32_t *parents, uint32_t one, uint32_t other) {
    uint32_t high = MC_MAX(one, other), low = MC_MIN(one, other), below_high = high, below_low = low;
    while (high != low) {
        uint32_t parent = MC_PEEK(parents + high);
        if (parent == high) parent = mc_atomic_cas_uint32(parents + high, high, low);
        if (parent == high) return;
        if (below_high != high) MC_POKE(parents + below_high, parent); /* which shortens the path */
        below_high = parent < low ? below_low : high;
        below_low = parent < low ? high : below_low;
        high = MC_MAX(parent, low);
        low = MC_MIN(parent, low);
    }
}

/* A run's ancestor some steps up, which becomes its parent. That spares the CPU most branches of a join. */
MC_INLINE uint32_t mc_leap_up(uint32_t *parents, uint32_t run) {
    if (MC_TEAM > 1) return run;
    uint32_t ancestor = run, unused;
    MC_UNROLL
    for (int step = 0; step < 4; step++)
        ancestor = MC_PEEK(parents + ancestor);
    MC_POKE(ancestor != run ? parents + run : &unused, ancestor);
    return ancestor;
}

/* At each bit of `contacts`, joins the run in `word` to that in `other`, or with `later` to the next one. */
MC_INLINE void mc_join_contacts(const mc_runs *runs, int64_t word, int64_t other, uint64_t contacts,
                                bool later) {
    for (; contacts; contacts &= contacts - 1) {
        int bit = mc_first_bit(contacts);
        mc_join_runs(runs->sets, mc_leap_up(runs->sets, mc_run_of_bit(runs, word, bit)),
                     mc_leap_up(runs->sets, mc_run_of_bit(runs, other, bit) + later));
    }
}

/* Two runs begin to touch where one of them starts. A contact across planes is implied if the samples in the
 * row before touch there too. */
MC_PASS(mc_join_across_faces, mc_runs, 64) {
    if (!a->mask.words[index]) return;
    mc_earlier_words near = mc_look_back(a, index);
    uint64_t starts = a->starts.words[index], across = near.own & near.plane;
    if (near.own & near.row) {
        uint64_t heads = near.own & near.row & (starts | a->starts.words[near.row_word]);
        mc_join_contacts(a, index, near.row_word, heads & ~near.links, false);
    }
    if (!across) return;
    uint64_t heads = across & (starts | a->starts.words[near.plane_word]) & ~(near.links & ~near.row);
    uint64_t implied = near.row ? near.row & a->mask.words[near.plane_word - a->mask.row_words] : 0;
    uint64_t sum = (across & ~implied) + heads;
    uint64_t tails = (sum & ~across) >> 1 | (uint64_t)(sum < heads) << 63;
    mc_join_contacts(a, index, near.plane_word, tails, false);
}

/* Bit x of the result is sample x + step of the row, for a step from -1 to 1. */
MC_INLINE uint64_t mc_word_moved(const mc_bit_rows *mask, bool exists, int64_t word, int64_t column,
                                 int step) {
    if (!exists) return 0;
    const uint64_t *at = mask->words + word;
    if (step < 0) return *at << 1 | (column > 0 ? at[-1] >> 63 : 0);
    if (step > 0) return *at >> 1 | (column + 1 < mask->row_words ? at[1] << 63 : 0);
    return *at;
}

typedef struct {
    mc_runs runs;
    bool across_corners;
} mc_diagonal_search;

/* A diagonal contact is implied if any other sample of the square or cube that it spans is inside. */
MC_PASS(mc_join_across_diagonals, mc_diagonal_search, 128) {
    const mc_runs *runs = &a->runs;
    const mc_bit_rows *mask = &runs->mask;
    if (!mask->words[index]) return;
    mc_earlier_words near = mc_look_back(runs, index);
    int64_t column = near.place.column;
    bool has_plane = near.place.plane > 0;
    for (int step = -1; step <= 1; step += 2) {
        uint64_t ends = near.own & ~mc_word_moved(mask, true, index, column, step);
        uint64_t row = mc_word_moved(mask, near.place.row > 0, near.row_word, column, step);
        uint64_t plane = mc_word_moved(mask, has_plane, near.plane_word, column, step);
        mc_join_contacts(runs, index, near.row_word, ends & row & ~near.row, step > 0);
        mc_join_contacts(runs, index, near.plane_word, ends & plane & ~near.plane, step > 0);
    }
    for (int side = -1; side <= 1 && has_plane; side += 2) {
        if (near.place.row + side < 0 || near.place.row + side >= mask->extent[1]) continue;
        int64_t beside = index + side * mask->row_words, opposite = near.plane_word + side * mask->row_words;
        uint64_t alone = near.own & ~(near.plane | mask->words[beside]);
        mc_join_contacts(runs, index, opposite, alone & mask->words[opposite], false);
        alone &= ~mask->words[opposite];
        for (int step = -1; step <= 1 && a->across_corners && alone; step += 2) {
            uint64_t between = mc_word_moved(mask, true, index, column, step) |
                               mc_word_moved(mask, true, beside, column, step) |
                               mc_word_moved(mask, true, near.plane_word, column, step);
            uint64_t corners = mc_word_moved(mask, true, opposite, column, step);
            mc_join_contacts(runs, index, opposite, alone & corners & ~between, step > 0);
        }
    }
}

/* Only a run's own index writes its entry, so a root that it has found stays. Each step is stored, which
 * lets the others leap. */
MC_PASS(mc_point_runs_at_roots, mc_runs, 2) {
    uint32_t parent = MC_PEEK(a->sets + MC_PEEK(a->sets + index));
    for (;;) {
        MC_POKE(a->sets + index, parent);
        uint32_t next = MC_PEEK(a->sets + parent);
        if (next == parent) return;
        parent = next;
    }
}
