/* What the fuzz targets share. Each registry of formats has a file here, which makes a target of each format.
 */
#pragma once
#include <limits.h>

#include "mooncube_private.h"

/* Reads one input, and frees all that it takes. */
typedef void fuzz_test(const void *format, const uint8_t *bytes, size_t size);
/* `saved_as`, which a NULL ends, has the extensions under which seeds.lua saves volumes for it. It may be
 * NULL. */
void fuzz_add_target(const char *name, fuzz_test *test, const void *format, const char *const *saved_as);

void fuzz_add_volume_targets(void);
void fuzz_add_mesh_targets(void);
void fuzz_add_table_targets(void);

/* Aborts with `complaint`, unless it holds. */
void fuzz_require(bool holds, const char *complaint);

typedef struct {
    char text[PATH_MAX];
} fuzz_path;

/* In the only folder that the library may open. */
fuzz_path fuzz_path_of(const char *name, const char *extension);
void fuzz_write(const fuzz_path *path, const void *head, size_t head_size, const void *rest, size_t size);
