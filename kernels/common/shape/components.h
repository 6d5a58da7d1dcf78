/* Labels the components of joined runs, the largest first.
 *
 * Components are first numbered by their first sample, with x the fastest and z the slowest. All that follows
 * is stable, so that order breaks ties, however the mask lies in memory. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/core/ranks.h"
#include "kernels/common/shape/runs.h"

/* Noise has millions of specks, which a count of each size puts in order with far less time and memory than
 * a sort. Class 0 holds the components of MC_SIZE_CLASSES samples or more, and the others follow by falling
 * size. Components are counted in groups of MC_SIZE_GROUP. */
enum { MC_SIZE_CLASSES = 16, MC_SIZE_GROUP = 64 };

/* An index adds up the runs of so many words. */
enum { MC_SIZE_WORDS = 512, MC_GPU_SIZE_WORDS = 2 };

typedef struct {
    mc_runs runs;
    mc_counted_bits roots; /* no words once the sets hold the components' numbers in place of their roots */
    int64_t count;
    uint64_t *tallies; /* by component: the complement of its first sample, then its size, then its label */

    int64_t strides[3];     /* of the mask's axes, in the order that breaks ties */
    mc_counted_bits firsts; /* in that order; no words if it is the order of memory */

    int64_t words_each, least_size, most_size;
    uint32_t *places;     /* by class and group */
    uint64_t *shortfalls; /* of the large components' sizes from the most */
    uint32_t *large;
    int32_t *labels;
} mc_labelling;

/* Bit n tells whether entry n of MC_WORD_RUNS is `value + n * step`. The CPU compares them in vectors. */
MC_INLINE uint32_t mc_entries_equal(const uint32_t *entries, uint32_t value, uint32_t step) {
    uint32_t equal = 0;
    for (uint32_t n = 0; n < MC_WORD_RUNS; n++)
        equal |= (uint32_t)(entries[n] == value + n * step) << n;
    return equal;
}

MC_PASS(mc_mark_root_runs, mc_labelling, 64) {
    uint64_t roots = 0;
    for (int64_t run = index * 64, end = mc_run_end(index, 64, a->runs.count); run < end; run += MC_WORD_RUNS)
        roots |= (mc_entries_equal(a->runs.sets + run, (uint32_t)run, 1) & mc_low_bits(end - run))
                 << (run & 63);
    a->roots.words[index] = roots;
    a->roots.before[index] = mc_popcount(roots);
}

/* Most runs are only compared with others, for which their roots will do. So few are ever numbered. */
MC_INLINE uint64_t *mc_tally_of(const mc_labelling *a, uint32_t set) {
    return a->tallies + (a->roots.words ? mc_count_before(&a->roots, set) : set);
}

MC_PASS(mc_find_first_samples, mc_labelling, 64) {
    uint64_t starts = a->runs.starts.words[index];
    if (!starts) return;
    mc_word_place place = mc_place_of_word(&a->runs.mask, index);
    int64_t base =
        place.plane * a->strides[0] + place.row * a->strides[1] + place.column * 64 * a->strides[2];
    for (uint32_t run = a->runs.starts.before[index]; starts; starts &= starts - 1, run++)
        mc_raise_to(mc_tally_of(a, a->runs.sets[run]),
                    ~(uint64_t)(base + mc_first_bit(starts) * a->strides[2]));
}

MC_PASS(mc_mark_first_samples, mc_labelling, 4) {
    uint64_t first = ~a->tallies[index];
    mc_atomic_bor_uint64(a->firsts.words + (first >> 6), 1ULL << (first & 63));
}

MC_PASS(mc_count_first_samples, mc_labelling, 1) {
    a->firsts.before[index] = mc_popcount(a->firsts.words[index]);
}

MC_PASS(mc_number_runs_by_first_sample, mc_labelling, 2) {
    a->runs.sets[index] = mc_count_before(&a->firsts, ~*mc_tally_of(a, a->runs.sets[index]));
}

/* A bit for each of a word's runs, which is 0 only if the run belongs to `component`. In noise nearly all
 * belong to one, and a loop over them can stop after the last that may not. */
MC_INLINE uint32_t mc_possible_strays(const mc_runs *runs, const mc_word_runs *part, uint32_t component) {
    int count = mc_popcount(part->heads);
    uint32_t all = (uint32_t)mc_low_bits(count);
    return MC_TEAM > 1 || count < 4 ? all : all & ~mc_entries_equal(runs->sets + part->run, component, 0);
}

/* One component often has most runs. An index holds back the sum of the largest that it has met, so that
 * threads do not queue for its tally; and a team adds up those of its largest. */
MC_PASS(mc_add_up_sizes, mc_labelling, 32 * MC_SIZE_WORDS) {
    uint32_t held = 0;
    uint64_t held_size = 0;
    int64_t end = mc_run_end(index, a->words_each, mc_word_count(&a->runs.mask));
    for (int64_t word = index * a->words_each; word < end; word++) {
        mc_word_runs part = mc_runs_in_word(&a->runs, word);
        if (!part.heads) continue;
        for (uint32_t strays = mc_possible_strays(&a->runs, &part, held); strays && part.heads;
             strays >>= 1, mc_next_run(&part)) {
            uint32_t component = a->runs.sets[part.run];
            uint64_t size = mc_first_bit(part.tails) - mc_first_bit(part.heads) + 1;
            if (component == held) {
                held_size += size;
            } else if (size < held_size) {
                mc_atomic_add_uint64(mc_tally_of(a, component), size);
            } else {
                if (held_size) mc_atomic_add_uint64(mc_tally_of(a, held), held_size);
                held = component;
                held_size = size;
                strays = ~0U;
            }
        }
        held_size += mc_popcount(a->runs.mask.words[word] & (part.heads | -part.heads));
    }
    uint32_t largest = (uint32_t)mc_team_most(held_size << 32 | held);
    uint64_t team_size = mc_team_sum(held == largest ? held_size : 0);
    if (held != largest && held_size) mc_atomic_add_uint64(mc_tally_of(a, held), held_size);
    if (index % MC_TEAM == 0 && team_size) mc_atomic_add_uint64(mc_tally_of(a, largest), team_size);
}

MC_INLINE uint32_t *mc_place_of_size(const mc_labelling *a, int64_t group, int64_t size) {
    return a->places + MC_MAX(MC_SIZE_CLASSES - size, 0) * mc_ceil_div(a->count, MC_SIZE_GROUP) + group;
}

MC_PASS(mc_count_size_classes, mc_labelling, 2 * MC_SIZE_GROUP) {
    for (int64_t n = index * MC_SIZE_GROUP, end = mc_run_end(index, MC_SIZE_GROUP, a->count); n < end; n++)
        if ((int64_t)a->tallies[n] >= a->least_size) ++*mc_place_of_size(a, index, (int64_t)a->tallies[n]);
}

/* Also lists the large components. */
MC_PASS(mc_label_small_components, mc_labelling, 2 * MC_SIZE_GROUP) {
    for (int64_t n = index * MC_SIZE_GROUP, end = mc_run_end(index, MC_SIZE_GROUP, a->count); n < end; n++) {
        int64_t size = (int64_t)a->tallies[n];
        uint32_t label = size >= a->least_size ? ++*mc_place_of_size(a, index, size) : 0;
        a->tallies[n] = label;
        if (label == 0 || size < MC_SIZE_CLASSES) continue;
        a->shortfalls[label - 1] = (uint64_t)(a->most_size - size);
        a->large[label - 1] = (uint32_t)n;
    }
}

MC_PASS(mc_label_large_components, mc_labelling, 2) { a->tallies[a->large[index]] = (uint64_t)index + 1; }

/* Writes `count` samples of a word. */
MC_INLINE void mc_spread_label(int32_t *labels, int count, uint64_t inside, int32_t label, int member) {
    enum { LANES = 8 };
    int bit = member;
    for (; MC_TEAM == 1 && bit + LANES <= count; bit += LANES) {
        uint32_t bits = (uint32_t)(inside >> bit);
        for (int lane = 0; lane < LANES; lane++)
            labels[bit + lane] = label & -(int32_t)((bits & 1U << lane) != 0);
    }
    for (; bit < count; bit += MC_TEAM)
        labels[bit] = inside >> bit & 1 ? label : 0;
}

/* Each member has a word. The team gives all of a word's inside samples the label of its first run, and then
 * the member mends the runs of other components. */
MC_PASS(mc_write_labels, mc_labelling, 64) {
    const mc_bit_rows *mask = &a->runs.mask;
    int64_t word = MC_MIN(index, mc_word_count(mask) - 1), row = word / mask->row_words;
    int64_t x = (word - row * mask->row_words) * 64, first_sample = row * mask->extent[2] + x;
    int count = word == index ? (int)MC_MIN(mask->extent[2] - x, 64) : 0;
    uint64_t inside = mask->words[word];
    mc_word_runs part = mc_runs_in_word(&a->runs, word);
    uint32_t first = inside ? a->runs.sets[part.run] : 0;
    int32_t label = inside ? (int32_t)*mc_tally_of(a, first) : 0,
            *next = a->labels + MC_OF_MEMBER(first_sample, 0);
    for (int owner = 0; owner < MC_TEAM; owner++) {
        int samples = MC_OF_MEMBER(count, owner);
        mc_spread_label(next, samples, MC_OF_MEMBER(inside, owner), MC_OF_MEMBER(label, owner),
                        (int)(index % MC_TEAM));
        next += samples;
    }
    MC_MEET_TEAM();

    for (uint32_t strays = count ? mc_possible_strays(&a->runs, &part, first) : 0; strays;
         strays >>= 1, mc_next_run(&part)) {
        uint32_t component = a->runs.sets[part.run];
        if (component == first) continue;
        label = (int32_t)*mc_tally_of(a, component);
        for (int bit = mc_first_bit(part.heads), tail = mc_first_bit(part.tails); bit <= tail; bit++)
            a->labels[first_sample + bit] = label;
    }
}
