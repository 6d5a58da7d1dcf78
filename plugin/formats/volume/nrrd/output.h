#pragma once
#include "formats/volume/common/plan.h"

mc_status mc_plan_nrrd(mc_volume_plan *plan);
