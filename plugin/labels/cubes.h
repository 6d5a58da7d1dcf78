#pragma once
#include "labels/work.h"

/* Gives each part the triangles of marching cubes on that label alone. */
mc_status mc_march_labels(mc_label_work *work);
