/* Where a piece lies among the others. The passes of piece_places.h find that. */
#pragma once
#include "kernels/common/core/base.h"

typedef struct mc_piece_place {
    uint64_t around; /* the weighted winding number of the other pieces */
    double size;
    uint32_t vertex, face_count;
    int8_t volume_sign; /* 0 if it is open */
    uint8_t crosses, has_turned, has_strayed;
} mc_piece_place;
