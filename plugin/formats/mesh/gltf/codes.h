/* What glTF's reader and writer must agree on. */
#pragma once
#include "formats/mesh/placement.h"

#include <math.h>

enum { MC_GLB_VERSION = 2, MC_GLB_HEADER_SIZE = 12, MC_GLB_CHUNK_HEADER_SIZE = 8 };

typedef enum {
    MC_GLTF_INT8 = 5120,
    MC_GLTF_UINT8 = 5121,
    MC_GLTF_INT16 = 5122,
    MC_GLTF_UINT16 = 5123,
    MC_GLTF_UINT32 = 5125,
    MC_GLTF_FLOAT = 5126
} mc_gltf_component;

/* In glTF +y is up, +z is the front and +x is the model's own left. Both frames get there by a rotation. */
static inline mc_affine mc_gltf_upright(mc_frame frame, double scale) {
    if (frame == MC_FRAME_NONE) return (mc_affine){{{scale, 0, 0}, {0, scale, 0}, {0, 0, scale}}};
    double left = frame == MC_FRAME_RAS ? -scale : scale;
    return (mc_affine){{{left, 0, 0}, {0, 0, scale}, {0, -left, 0}}};
}

/* glTF's colours are linear, from 0 to 1. The curve is that of IEC 61966-2-1. */
static inline double mc_linear_of_srgb(uint8_t level) {
    double value = level / 255.0;
    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

static inline uint8_t mc_byte_of_fraction(float value) {
    return value >= 1 ? UINT8_MAX : value > 0 ? (uint8_t)lrintf(255 * value) : 0;
}

static inline uint8_t mc_srgb_of_linear(float value) {
    return mc_byte_of_fraction(value <= 0.0031308F ? 12.92F * value
                                                   : 1.055F * powf(value, 1 / 2.4F) - 0.055F);
}
