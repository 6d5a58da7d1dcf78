/* After Taubin, A signal processing approach to fair surface design (1995). A wave that a whole step would
 * shrink by k is left with (1 - sk)^n (1 + nsk) of its height by n steps of length s and the one back. That
 * is never more than 1, and falls short of it only by about n (n + 1) (sk)^2 / 2. */
#include "mesh/smooth/fairing.h"

#include "kernels/common/mesh/smooth/fairing.h"

static const float STEP = 0.55F, STEP_OF_NORMALS = 0.9F;
enum { STEPS_OF_NORMALS = 3 };

/* A longer step cancels the waves with k = 1 / s. These five leave of any wave what eight of STEP would, to
 * 0.023 of its height. */
static const float STEPS_FOR_EIGHT[] = {0.51F, 0.922F, 0.598F, 0.922F, 0.922F};

static mc_status take_steps(mc_device device, mc_links *links, int count, float length) {
    for (int step = 0; step < count; step++) {
        mc_fairing fairing = {*links, length};
        MC_TRY(MC_RUN_PASS(device, mc_step_to_neighbours, links->count, &fairing));
        links->values = fairing.links.spare;
        links->spare = fairing.links.values;
    }
    return MC_OK;
}

mc_status mc_fair(mc_device device, mc_links *links, int steps) {
    if (steps != 8) {
        MC_TRY(take_steps(device, links, steps, STEP));
        return take_steps(device, links, 1, -STEP * (float)steps);
    }
    float way = 0;
    for (size_t n = 0; n < sizeof STEPS_FOR_EIGHT / sizeof *STEPS_FOR_EIGHT; n++) {
        MC_TRY(take_steps(device, links, 1, STEPS_FOR_EIGHT[n]));
        way += STEPS_FOR_EIGHT[n];
    }
    return take_steps(device, links, 1, -way);
}

double mc_fairing_strength(int steps) { return 0.5 * steps * (steps + 1) * STEP * STEP; }

mc_status mc_hold_thin_parts(mc_device device, mc_links *links, double strength, double share) {
    MC_TRY(take_steps(device, links, STEPS_OF_NORMALS, STEP_OF_NORMALS));
    mc_fairing holding = {*links, (float)sqrt(share / strength)};
    return MC_RUN_PASS(device, mc_hold_thin_vertex, links->count, &holding);
}
