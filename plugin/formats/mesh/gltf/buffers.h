/* The bytes of a glTF's buffers: a GLB's own, a data URI or a file beside it. */
#pragma once
#include "formats/mesh/gltf/document.h"

/* Reads a buffer on first use. The bytes last until mc_gltf_free_buffers. */
mc_status mc_gltf_buffer(mc_gltf *gltf, int64_t index, mc_bytes *bytes);
void mc_gltf_free_buffers(mc_gltf *gltf);
