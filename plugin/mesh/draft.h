/* The arrays of a new mesh, which reach the caller's handles all together or not at all. */
#pragma once
#include "kernels/common/mesh/simplify/made.h"
#include "mesh/device_mesh.h"

/* What a new mesh has beside its vertices and faces. */
typedef struct {
    int64_t index_base;
    bool has_normals, has_vertex_map;
    int color_channels;
} mc_draft_plan;

/* Start it as zeros. */
typedef struct {
    mc_made_mesh memory;
    mc_array vertices, faces, normals, colors, vertex_map;
} mc_draft;

/* Refuses a result that has no handle for one of the arrays. */
mc_status mc_check_handles(const mc_mesh_result *result, bool has_normals, bool has_colors);

mc_status mc_draft_allocate(mc_draft *draft, mc_device device, int64_t vertex_count, int64_t face_count,
                            mc_draft_plan plan);
/* Refuses vertices that have grown past the range of float32. */
mc_status mc_draft_check_range(const mc_draft *draft);
/* Moves the arrays to `result` if `status` is MC_OK, else releases them. Gives `status`. */
mc_status mc_draft_deliver(mc_status status, mc_draft *draft, const mc_mesh_result *result);
