/* The filter that smooths meshes and the walls between labels. Each call leaves its result in `values`. */
#pragma once
#include "core/devices.h"
#include "kernels/common/mesh/simplify/links.h"

/* Takes the values `steps` times towards their neighbours' mean, and then as far away from it at once. */
mc_status mc_fair(mc_device device, mc_links *links, int steps);

/* How much that smooths. The strengths of several calls add up. */
double mc_fairing_strength(int steps);

/* Lowers the weights where a part is so thin that fairing of this strength would take more than about `share`
 * of its width. The values are normals, with their length as the last lane. */
mc_status mc_hold_thin_parts(mc_device device, mc_links *links, double strength, double share);
