/* What the system says of the memory that this process may take. */
#pragma once
#include "core/status.h"

/* The least limit of its cgroup and those above, as a container or a batch system sets them; or INT64_MAX.
 * Past it, the process would be killed. */
int64_t mc_cgroup_limit(void);
