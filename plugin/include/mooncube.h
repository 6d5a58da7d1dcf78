/* mooncube: arrays, fused expressions and marching cubes on the CPU and CUDA. For C11 and C++11 or later.
 * Include this header, not its parts. docs/guides/embedding.md is the guide.
 *
 * Calls. Indices start at 0. A call that fails returns a status, leaves a message for mc_last_error and
 * changes nothing. Arguments are borrowed, and pointers may not be NULL, unless a comment says otherwise.
 *
 * Threads. Any thread may call. Arrays that share memory or were computed from each other are for one thread
 * at a time, unless all have been through mc_eval and none is being written.
 *
 * Compatibility. A program built against this header runs, and builds, with every later release. Functions
 * and enumerators are only added; no struct changes its size or moves a member. A new option takes the place
 * of `reserved` words, and its zero means what happened before: so start every struct from all zeros. What
 * the library exports beyond this header is private to its Lua module. */
#ifndef MOONCUBE_H
#define MOONCUBE_H

#define MC_VERSION_MAJOR 0
#define MC_VERSION_MINOR 2
#define MC_VERSION_PATCH 0
/* For #if and mc_check_version: 1.2.3 is 1002003. */
#define MC_VERSION_NUMBER (MC_VERSION_MAJOR * 1000000 + MC_VERSION_MINOR * 1000 + MC_VERSION_PATCH)
/* As text: "1.2.3". */
#define MC_VERSION MC_VERSION_TEXT_(MC_VERSION_MAJOR, MC_VERSION_MINOR, MC_VERSION_PATCH)
#define MC_VERSION_TEXT_(major, minor, patch) MC_QUOTE_(major) "." MC_QUOTE_(minor) "." MC_QUOTE_(patch)
#define MC_QUOTE_(token) #token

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

#include "mooncube/foreign.h"

#include "mooncube/surface.h"

#include "mooncube/volume.h"

#include "mooncube/mesh.h"
#include "mooncube/mesh_tools.h"

#include "mooncube/io.h"

#include "mooncube/volume_output.h"

#include "mooncube/encoding.h"

#include "mooncube/jobs.h"

#include "mooncube/labels.h"

#include "mooncube/components.h"
#include "mooncube/morphology.h"

#include "mooncube/spatial.h"

#include "mooncube/mesh_input.h"

#include "mooncube/fields.h"

#include "mooncube/hash_grid.h"

#include "mooncube/stream.h"

#ifdef __cplusplus
}
#endif
#endif
