/* mooncube: arrays, fused expressions and marching cubes on the CPU and CUDA.
 *
 * Indices start at 0. A call that fails returns a status, leaves a message for mc_last_error and changes
 * nothing. Arguments are borrowed unless a comment says otherwise. Include this header, not its parts. */
#ifndef MOONCUBE_H
#define MOONCUBE_H

#define MC_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif

/* Each part builds on those above it. */
#include "mooncube/runtime.h"

#include "mooncube/array.h"

#include "mooncube/compute.h"

#include "mooncube/indexing.h"

#include "mooncube/ordering.h"

#include "mooncube/generate.h"

#include "mooncube/matrix.h"

#include "mooncube/network.h"

#include "mooncube/foreign.h"

#include "mooncube/kernel.h"

#include "mooncube/tracking.h"

#include "mooncube/parts.h"

#include "mooncube/surface.h"

#include "mooncube/volume.h"

#include "mooncube/mesh.h"
#include "mooncube/mesh_tools.h"

#include "mooncube/io.h"

#include "mooncube/volume_output.h"

#include "mooncube/encoding.h"

#include "mooncube/paths.h"

#include "mooncube/names.h"

#include "mooncube/jobs.h"

#ifdef __cplusplus
}
#endif
#endif
