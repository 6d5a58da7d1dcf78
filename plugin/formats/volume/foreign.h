/* Files that people take for volumes and that no format reads: what each is, and what to do with it. */
#pragma once
#include "core/status.h"

/* MC_OK unless the extension is of such a kind. */
mc_status mc_refuse_foreign(const char *path);
/* Gives `status`, with a better message if the file failed because it only shares a format's extension. */
mc_status mc_explain_namesake(const char *path, mc_status status);
