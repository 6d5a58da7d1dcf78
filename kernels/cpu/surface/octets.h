/* Judges eight boxes that share a tape at once, each in a lane of the CPU's vectors. A set of lanes is a
 * byte. The verdicts and the tapes are those of mc_judge_boxes. */
#pragma once
#include "kernels/common/surface/judge_boxes.h"
#include "kernels/cpu/core/loops.h"

enum { MC_OCTET = 8 };

/* An mc_note for each lane. */
typedef struct {
    _Alignas(64) double low[MC_OCTET];
    double high[MC_OCTET];
    uint8_t may_be_nan, may_be_negative_zero;
    uint8_t single;           /* both ends are one number */
    bool is_finite;           /* every end, in all lanes */
    uint8_t needed;           /* in any way */
    uint8_t exactly;          /* MC_NEEDED, which overrides the next */
    uint8_t capped[2];        /* below and above the cap; both together mean MC_NEEDED too */
    uint8_t folded, stays[3]; /* the fates other than MC_KEPT */
    uint32_t place[MC_OCTET];
    double cap[MC_OCTET]; /* negated where it is needed above */
} mc_octet_note;

typedef struct mc_octet_loops {
    /* The boxes from `first`, whose tape makes no call. `notes` has one for each of its entries. */
    void (*judge)(const mc_judging *judging, int64_t first, mc_octet_note *notes, mc_box_tally *own);
} mc_octet_loops;
MC_DECLARE_FOR_EACH_ISA(mc_octet_loops, mc_octet_loops);
