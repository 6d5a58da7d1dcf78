/* Dilation in a time that the radius does not enter. The squared distance to a seed within a plane says how
 * many planes that seed's ball covers on either side, and a sweep each way across the planes marks those.
 * Columns do not depend on each other, so the host takes a strip of tiles at a time. */
#pragma once
#include "kernels/common/core/pass.h"
#include "kernels/common/shape/lines.h"

enum { MC_MOST_COVER = 65535 };

typedef struct {
    mc_line_batch batch;
    mc_seeds seeds;
    mc_bit_rows to;
    int64_t origin[3]; /* of `to`, among the seeds' samples; whole tiles along the rows */
    int64_t first_tile, strip_tiles;
    double row_weight, line_weight, squared_radius;
    double per_square; /* 1 over the square of a step across the planes */
    float cutoff;      /* more steps along a row than the ball has */
    uint16_t *covers;  /* by the seeds' plane, tile, row of `to` and lane; they count their own plane */
} mc_covering;

MC_INLINE uint16_t mc_cover_at(const mc_covering *a, double square) {
    if (square > a->squared_radius) return 0;
    double cover = sqrt((a->squared_radius - square) * a->per_square) + 1;
    return (uint16_t)MC_MIN(cover, (double)MC_MOST_COVER);
}

MC_PASS(mc_cover_from_planes, mc_covering, 1 << 16) {
    mc_line_batch own = mc_own_lines(&a->batch, index);
    int member = (int)(index % MC_TEAM);
    uint16_t seeds_cover = mc_cover_at(a, 0);
    for (int64_t tile = own.first; tile < own.end; tile++) {
        int64_t first_row = tile / a->strip_tiles * own.length;
        int64_t column = a->origin[2] / MC_TILE_LANES + a->first_tile + tile % a->strip_tiles;
        for (int64_t place = 0; place < own.length; place++)
            mc_steps_to_seeds(&a->seeds, first_row + place, column, member,
                              own.heights + place * MC_TILE_LANES);
        uint16_t *covers = a->covers + tile * a->to.extent[1] * MC_TILE_LANES + member;
        for (int lane = 0; lane < MC_OWN_LANES; lane++) {
            mc_envelope envelope = mc_envelope_of(&own, lane, a->line_weight, a->row_weight, a->cutoff);
            for (int64_t row = 0; row < a->to.extent[1]; row++) {
                double square = mc_envelope_value(&envelope, row + a->origin[1]);
                covers[row * MC_TILE_LANES + lane] = square == 0 ? seeds_cover : mc_cover_at(a, square);
            }
        }
    }
}

/* `direction` is 1 for the first sweep, and -1 for the second, which adds to it. */
MC_INLINE void mc_sweep_covers(const mc_covering *a, int64_t line, int member, int direction) {
    int64_t rows = a->to.extent[1], planes = a->seeds.bits.extent[0], row = line % rows;
    int64_t tile = a->first_tile + line / rows, plane_covers = a->strip_tiles * rows * MC_TILE_LANES;
    int64_t low = MC_MIN(a->origin[0], 0), high = MC_MAX(a->origin[0] + a->to.extent[0], planes) - 1;
    uint32_t in_row = (uint32_t)mc_low_bits(a->to.extent[2] - tile * MC_TILE_LANES);
    int32_t left[MC_OWN_LANES];
    MC_EACH_LANE(lane) left[lane] = 0;
    /* NVRTC runs a loop that tests z against both ends only once. */
    for (int64_t step = 0; step <= high - low; step++) {
        int64_t z = direction > 0 ? low + step : high - step;
        if (z >= 0 && z < planes) {
            const uint16_t *covers = a->covers + z * plane_covers + line * MC_TILE_LANES + member;
            if (z + 8LL * direction >= 0 && z + 8LL * direction < planes)
                mc_fetch_ahead(covers + plane_covers * 8 * direction);
            MC_EACH_LANE(lane) left[lane] = MC_MAX(left[lane], (int32_t)covers[lane]);
        }
        uint32_t bits = 0;
        MC_EACH_LANE(lane) bits |= (uint32_t)(left[lane]-- > 0) << (member + lane);
        bits = mc_team_bits(bits) & in_row;
        int64_t plane = z - a->origin[0];
        if (member > 0 || plane < 0 || plane >= a->to.extent[0]) continue;
        uint32_t *half = (uint32_t *)mc_bit_row(&a->to, plane * rows + row) + tile;
        *half = direction > 0 ? bits : *half | bits;
    }
}

MC_PASS(mc_cover_across_planes, mc_covering, 1 << 11) {
    mc_sweep_covers(a, index / MC_TEAM, (int)(index % MC_TEAM), 1);
    mc_sweep_covers(a, index / MC_TEAM, (int)(index % MC_TEAM), -1);
}
