/* The work that mc_get_stats reports. */
#pragma once

void mc_count_launch(void);
void mc_count_compilation(void);
