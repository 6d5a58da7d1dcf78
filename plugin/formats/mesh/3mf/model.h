#pragma once
#include "formats/mesh/3mf/package.h"

/* Adds a model file's resources to the package, with the other models that they name, and the root's build.
 */
mc_status mc_3mf_read_model(mc_3mf_package *package, mc_3mf_model *model);
