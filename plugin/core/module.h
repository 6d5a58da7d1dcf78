/* Optional modules, which lie beside the library and load on first use. */
#pragma once
#include "core/status.h"

/* Where the library lies, with its modules and helper programs. */
const char *mc_library_folder(void);

/* Loads the module in `file` and gives its table `symbol`, whose first member is its MC_VERSION.
 * MC_ERR_UNSUPPORTED, with no message, if there is no such file. */
mc_status mc_module_load(const char *file, const char *symbol, const void **table);

/* The complaint of a module that giving back cached memory may cure. */
#define MC_MODULE_NO_MEMORY "out of memory"
