/* A *quartet* takes four items at once: in the lanes of a CPU's vectors, or in four threads of a GPU. Where
 * it works across its lanes, those threads must all run the same code, and they all get the same result.
 *
 * A comparison gives a truth for each lane, to be combined by & and | alone. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/core/float4.h"
#include "kernels/common/core/pass.h"

enum { MC_QUARTET = 4 };

#ifdef __CUDACC_RTC__
typedef double mc_quartet_reals;
typedef int32_t mc_quartet_words;
typedef uint32_t mc_quartet_bits;
typedef bool mc_quartet_truths; /* about reals; those about words are words */
enum { MC_OWN_OF_QUARTET = 1 };
#define MC_IN_QUARTET(values, own) (values)
#define MC_ROLLED _Pragma("unroll 1") /* for a loop that seldom goes round more than twice */

MC_INLINE int mc_first_own_lane() { return threadIdx.x % MC_QUARTET; }
MC_INLINE mc_quartet_words mc_quartet_lanes() { return mc_first_own_lane(); }
MC_INLINE void mc_quartet_barrier() { __syncwarp(mc_team_lanes(MC_QUARTET)); }

MC_INLINE uint32_t mc_lanes_where(mc_quartet_words truth) {
    return __ballot_sync(mc_team_lanes(MC_QUARTET), truth) >> mc_team_start(MC_QUARTET) & 15;
}
MC_INLINE bool mc_holds_in_all_lanes(mc_quartet_truths truth) {
    return __all_sync(mc_team_lanes(MC_QUARTET), truth);
}
MC_INLINE int32_t mc_word_in_lane(const mc_quartet_words *words, int lane) {
    return __shfl_sync(mc_team_lanes(MC_QUARTET), *words, lane, MC_QUARTET);
}
template <typename T> MC_INLINE T mc_swap_lanes(T values, int apart) {
    return __shfl_xor_sync(mc_team_lanes(MC_QUARTET), values, apart);
}
MC_INLINE double mc_sum_of_lanes(mc_quartet_reals terms) {
    terms += mc_swap_lanes(terms, 2);
    return terms + mc_swap_lanes(terms, 1);
}

MC_INLINE mc_quartet_words mc_choose_words(mc_quartet_words truth, mc_quartet_words a, mc_quartet_words b) {
    return truth ? a : b;
}
MC_INLINE mc_quartet_reals mc_choose_reals(mc_quartet_truths truth, mc_quartet_reals a, mc_quartet_reals b) {
    return truth ? a : b;
}
MC_INLINE mc_quartet_reals mc_zero_where(mc_quartet_words truth, mc_quartet_reals a) { return truth ? 0 : a; }
MC_INLINE mc_quartet_words mc_high_words(mc_quartet_reals reals) { return __double2hiint(reals); }
#else
typedef double mc_quartet_reals __attribute__((vector_size(32)));
typedef double mc_two_reals __attribute__((vector_size(16)));
typedef int32_t mc_quartet_words __attribute__((vector_size(16)));
typedef uint32_t mc_quartet_bits __attribute__((vector_size(16)));
typedef int64_t mc_quartet_truths __attribute__((vector_size(32)));
enum { MC_OWN_OF_QUARTET = MC_QUARTET };
#define MC_IN_QUARTET(values, own) (values)[own]
#define MC_ROLLED

/* Four of the eight words of `a` and `b`. */
#ifdef __clang__
#define MC_PICK_WORDS __builtin_shufflevector
#else
#define MC_PICK_WORDS(a, b, ...) __builtin_shuffle(a, b, (mc_quartet_words){__VA_ARGS__})
#endif

MC_INLINE int mc_first_own_lane(void) { return 0; }
MC_INLINE mc_quartet_words mc_quartet_lanes(void) { return (mc_quartet_words){0, 1, 2, 3}; }
MC_INLINE void mc_quartet_barrier(void) {}

/* A bit for each. */
MC_INLINE uint32_t mc_lanes_where(mc_quartet_words truth) {
#ifdef __x86_64__
    return (uint32_t)__builtin_ia32_movmskps((mc_float4)truth);
#else
    return (uint32_t)((truth[0] & 1) | (truth[1] & 2) | (truth[2] & 4) | (truth[3] & 8));
#endif
}
MC_INLINE mc_quartet_words mc_high_words(mc_quartet_reals reals) {
    return MC_PICK_WORDS((mc_quartet_words)((mc_two_reals){reals[0], reals[1]}),
                         (mc_quartet_words)((mc_two_reals){reals[2], reals[3]}), 1, 3, 5, 7);
}
MC_INLINE bool mc_holds_in_all_lanes(mc_quartet_truths truth) {
    return mc_lanes_where(mc_high_words((mc_quartet_reals)truth)) == 15;
}
MC_INLINE int32_t mc_word_in_lane(const mc_quartet_words *words, int lane) { return (*words)[lane]; }
#define mc_swap_lanes(words, apart) MC_PICK_WORDS(words, words, apart, 1 ^ (apart), 2 ^ (apart), 3 ^ (apart))
MC_INLINE double mc_sum_of_lanes(mc_quartet_reals terms) {
    const mc_two_reals pairs = (mc_two_reals){terms[0], terms[1]} + (mc_two_reals){terms[2], terms[3]};
    return pairs[0] + pairs[1];
}

MC_INLINE mc_quartet_words mc_choose_words(mc_quartet_words truth, mc_quartet_words a, mc_quartet_words b) {
    return (truth & a) | (~truth & b);
}
MC_INLINE mc_quartet_reals mc_choose_reals(mc_quartet_truths truth, mc_quartet_reals a, mc_quartet_reals b) {
    return (mc_quartet_reals)((truth & (mc_quartet_truths)a) | (~truth & (mc_quartet_truths)b));
}
MC_INLINE mc_quartet_reals mc_zero_where(mc_quartet_words truth, mc_quartet_reals a) {
    return (mc_quartet_reals)(~(mc_quartet_truths){truth[0], truth[1], truth[2], truth[3]} &
                              (mc_quartet_truths)a);
}
#endif

/* The lanes that this thread has. Their numbers start at mc_first_own_lane(). */
#define MC_EACH_OWN_LANE(own) MC_UNROLL for (int own = 0; own < MC_OWN_OF_QUARTET; own++)

MC_INLINE mc_quartet_words mc_word_in_all_lanes(int32_t word) {
    const mc_quartet_words zeros = {0};
    return zeros + word;
}

MC_INLINE mc_quartet_words mc_lesser_words(mc_quartet_words a, mc_quartet_words b) {
    return mc_choose_words(a < b, a, b);
}

MC_INLINE int32_t mc_least_of_lanes(mc_quartet_words words) {
    words = mc_lesser_words(words, mc_swap_lanes(words, 2));
    words = mc_lesser_words(words, mc_swap_lanes(words, 1));
    return MC_IN_QUARTET(words, 0);
}

/* Whether each of `words` is in any lane of `others`. */
MC_INLINE mc_quartet_words mc_is_in_any_lane(mc_quartet_words words, mc_quartet_words others) {
    return (words == others) | (words == mc_swap_lanes(others, 1)) | (words == mc_swap_lanes(others, 2)) |
           (words == mc_swap_lanes(others, 3));
}

MC_DEFINE_VECTOR(mc_quartet_vector, mc_quartet_reals)

MC_INLINE mc_quartet_reals mc_real_in_all_lanes(double real) {
    const mc_quartet_reals zeros = {0};
    return real - zeros; /* which changes no number, so it costs nothing */
}

MC_INLINE mc_quartet_vector mc_vector_in_all_lanes(mc_vector v) {
    mc_quartet_vector all = {mc_real_in_all_lanes(v.x), mc_real_in_all_lanes(v.y), mc_real_in_all_lanes(v.z)};
    return all;
}

MC_INLINE mc_quartet_vector mc_no_vector_where(mc_quartet_words truth, mc_quartet_vector v) {
    mc_quartet_vector kept = {mc_zero_where(truth, v.x), mc_zero_where(truth, v.y),
                              mc_zero_where(truth, v.z)};
    return kept;
}
