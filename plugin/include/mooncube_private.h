/* All that the library exports: mooncube.h, and what only the Lua module of the same release may call.
 * This header is not installed, and its parts change freely. */
#pragma once
#include "mooncube.h"

#ifdef __cplusplus
extern "C" {
#endif

#include "private/binding.h"
#include "private/command.h"
#include "private/csv.h"
#include "private/features.h"
#include "private/fields.h"
#include "private/fourier.h"
#include "private/hash_grids.h"
#include "private/jobs.h"
#include "private/kernel.h"
#include "private/meshes.h"
#include "private/names.h"
#include "private/network.h"
#include "private/ordering.h"
#include "private/paths.h"
#include "private/pictures.h"
#include "private/pruning.h"
#include "private/ranks.h"
#include "private/slabs.h"
#include "private/sparse.h"
#include "private/stream.h"
#include "private/tracking.h"
#include "private/trees.h"
#include "private/volumes.h"

#ifdef __cplusplus
}
#endif
