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
    /* Only a row that fills its last word could seem to go on in the next. */
    bool opens_row = index == 0 || (a->mask.extent[2] % 64 == 0 && index % a->mask.row_words == 0);
    uint64_t inside = a->mask.words[index], before = opens_row ? 0 : a->mask.words[index - 1] >> 63;
    uint64_t starts = inside & ~(inside << 1 | before);
    a->starts.words[index] = starts;
    a->starts.before[index] = mc_popcount(starts);
}

/* A word, and those beside it in the row before and the plane before, which are 0 beyond the border. */
typedef struct {
    int64_t row_word, plane_word;
    uint64_t own, row, plane;
    uint64_t links; /* where each run that starts in the word first touches one of the two */
} mc_earlier_words;

MC_INLINE mc_earlier_words mc_look_back(const mc_runs *runs, int64_t word) {
    const mc_bit_rows *mask = &runs->mask;
    mc_earlier_words near;
    int64_t plane_words = mask->row_words * mask->extent[1];
    near.row_word = word - mask->row_words;
    near.plane_word = word - plane_words;
    near.own = mask->words[word];
    near.row = word % plane_words >= mask->row_words ? mask->words[near.row_word] : 0;
    near.plane = near.plane_word >= 0 ? mask->words[near.plane_word] : 0;
    uint64_t touching = near.own & (near.row | near.plane);
    near.links = ((near.own & ~touching) + runs->starts.words[word]) & touching;
    return near;
}

/* A run's first parent is the first earlier run that it touches, which takes no search and no atomic. One
 * that touches none finds itself at its last bit. */
MC_PASS(mc_link_runs, mc_runs, 64) {
    if (!a->starts.words[index]) return;
    mc_earlier_words near = mc_look_back(a, index);
    uint64_t passed = near.own & near.own >> 1 & ~(near.row | near.plane);
    int64_t touched[4] = {index, near.row_word, near.plane_word, near.row_word};
    uint32_t *parent = a->sets + a->starts.before[index];
    for (uint64_t stops = (passed + a->starts.words[index]) & ~passed; stops; stops &= stops - 1) {
        int bit = mc_first_bit(stops);
        int sides = (int)((near.row >> bit & 1) + 2 * (near.plane >> bit & 1));
        /* A GPU would keep the table in memory, and the CPU would branch without it. */
        int64_t word = MC_TEAM == 1 ? touched[sides]
                       : sides & 1  ? near.row_word
                       : sides      ? near.plane_word
                                    : index;
        *parent++ = mc_run_of_bit(a, word, bit);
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

/* A run's ancestor some steps up, which is mostly its root. */
MC_INLINE uint32_t mc_leap_up(const uint32_t *parents, uint32_t run) {
    MC_UNROLL
    for (int step = 0; step < 6; step++)
        run = MC_PEEK(parents + run);
    return run;
}

/* Leaves a root's entry alone, which another thread may be changing, and takes no branch for that. */
MC_INLINE void mc_shorten_path(uint32_t *parents, uint32_t run, uint32_t ancestor) {
    uint32_t unused, *entries[2] = {&unused, parents + run};
    MC_POKE(entries[ancestor != run], ancestor);
}

/* Pairs of runs that touch. Most are in one set already, which the CPU finds out for many at a time, so that
 * no mispredicted branch waits for a leap. A GPU joins each pair at once, and lists none. */
enum { MC_CONTACT_BATCH = 32, MC_MOST_LISTED = MC_TEAM == 1 ? MC_CONTACT_BATCH + 64 : 1 };
typedef struct {
    int count;
    uint32_t pairs[MC_MOST_LISTED][2];
} mc_contacts;

MC_INLINE void mc_join_listed(const mc_runs *runs, mc_contacts *listed) {
    uint32_t(*pairs)[2] = listed->pairs, ancestors[MC_MOST_LISTED][2], *parents = runs->sets;
    int count = listed->count, apart = 0;
    for (int n = 0; n < count; n++) {
        ancestors[n][0] = mc_leap_up(parents, pairs[n][0]);
        ancestors[n][1] = mc_leap_up(parents, pairs[n][1]);
    }
    for (int n = 0; n < count; n++) {
        uint32_t one = ancestors[n][0], other = ancestors[n][1];
        mc_shorten_path(parents, pairs[n][0], one);
        mc_shorten_path(parents, pairs[n][1], other);
        pairs[apart][0] = one;
        pairs[apart][1] = other;
        apart += one != other;
    }
    for (int n = 0; n < apart; n++)
        mc_join_runs(parents, pairs[n][0], pairs[n][1]);
    listed->count = 0;
}

/* At each bit of `contacts`, joins or lists the runs in `word` and `other`, or with `later` its next. */
MC_INLINE void mc_join_contacts(const mc_runs *runs, mc_contacts *listed, int64_t word, int64_t other,
                                uint64_t contacts, bool later) {
    if (!contacts) return;
    int count = listed->count;
    for (; contacts; contacts &= contacts - 1) {
        int bit = mc_first_bit(contacts);
        uint32_t one = mc_run_of_bit(runs, word, bit), touched = mc_run_of_bit(runs, other, bit) + later;
        if (MC_TEAM > 1) {
            mc_join_runs(runs->sets, one, touched);
        } else {
            listed->pairs[count][0] = one;
            listed->pairs[count++][1] = touched;
        }
    }
    listed->count = count;
    if (count >= MC_CONTACT_BATCH) mc_join_listed(runs, listed);
}

MC_INLINE uint64_t mc_bits_beside(uint64_t bits) { return bits << 1 | bits >> 1; }

/* Two runs begin to touch where one of them starts. A contact across planes is implied if the samples in the
 * row before touch there too, or touch one sample away and their runs lead back to both. */
MC_INLINE void mc_join_faces_of_word(const mc_runs *runs, mc_contacts *listed, int64_t word) {
    if (!runs->mask.words[word]) return;
    mc_earlier_words near = mc_look_back(runs, word);
    uint64_t starts = runs->starts.words[word], across = near.own & near.plane;
    if (near.own & near.row) {
        uint64_t heads = near.own & near.row & (starts | runs->starts.words[near.row_word]);
        mc_join_contacts(runs, listed, word, near.row_word, heads & ~near.links, false);
    }
    if (!across) return;
    uint64_t heads = across & (starts | runs->starts.words[near.plane_word]) & ~(near.links & ~near.row);
    uint64_t opposite = near.row ? runs->mask.words[near.plane_word - runs->mask.row_words] : 0;
    uint64_t touch = near.row & opposite;
    uint64_t implied = touch | (near.row & mc_bits_beside(touch & near.plane)) |
                       (opposite & mc_bits_beside(touch & near.own));
    uint64_t sum = (across & ~implied) + heads;
    uint64_t tails = (sum & ~across) >> 1 | (uint64_t)(sum < heads) << 63;
    mc_join_contacts(runs, listed, word, near.plane_word, tails, false);
}

/* An index joins the runs of so many words. */
enum { MC_JOIN_WORDS = 64, MC_GPU_JOIN_WORDS = 1 };
#define MC_JOIN_PASS(name, type, runs, join_word)                             \
    MC_PASS(name, type, 64 * MC_JOIN_WORDS) {                                 \
        enum { WORDS = MC_TEAM == 1 ? MC_JOIN_WORDS : MC_GPU_JOIN_WORDS };    \
        mc_contacts listed;                                                   \
        listed.count = 0;                                                     \
        int64_t end = mc_run_end(index, WORDS, mc_word_count(&(runs)->mask)); \
        for (int64_t word = index * WORDS; word < end; word++)                \
            join_word(a, &listed, word);                                      \
        mc_join_listed(runs, &listed);                                        \
    }

MC_JOIN_PASS(mc_join_across_faces, mc_runs, a, mc_join_faces_of_word)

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
MC_INLINE void mc_join_diagonals_of_word(const mc_diagonal_search *a, mc_contacts *listed, int64_t word) {
    const mc_runs *runs = &a->runs;
    const mc_bit_rows *mask = &runs->mask;
    if (!mask->words[word]) return;
    mc_earlier_words near = mc_look_back(runs, word);
    mc_word_place place = mc_place_of_word(mask, word);
    int64_t column = place.column;
    bool has_plane = place.plane > 0;
    for (int step = -1; step <= 1; step += 2) {
        uint64_t ends = near.own & ~mc_word_moved(mask, true, word, column, step);
        uint64_t row = mc_word_moved(mask, place.row > 0, near.row_word, column, step);
        uint64_t plane = mc_word_moved(mask, has_plane, near.plane_word, column, step);
        mc_join_contacts(runs, listed, word, near.row_word, ends & row & ~near.row, step > 0);
        mc_join_contacts(runs, listed, word, near.plane_word, ends & plane & ~near.plane, step > 0);
    }
    for (int side = -1; side <= 1 && has_plane; side += 2) {
        if (place.row + side < 0 || place.row + side >= mask->extent[1]) continue;
        int64_t beside = word + side * mask->row_words, opposite = near.plane_word + side * mask->row_words;
        uint64_t alone = near.own & ~(near.plane | mask->words[beside]);
        mc_join_contacts(runs, listed, word, opposite, alone & mask->words[opposite], false);
        alone &= ~mask->words[opposite];
        for (int step = -1; step <= 1 && a->across_corners && alone; step += 2) {
            uint64_t between = mc_word_moved(mask, true, word, column, step) |
                               mc_word_moved(mask, true, beside, column, step) |
                               mc_word_moved(mask, true, near.plane_word, column, step);
            uint64_t corners = mc_word_moved(mask, true, opposite, column, step);
            mc_join_contacts(runs, listed, word, opposite, alone & corners & ~between, step > 0);
        }
    }
}

MC_JOIN_PASS(mc_join_across_diagonals, mc_diagonal_search, &a->runs, mc_join_diagonals_of_word)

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
