#pragma once
#include "core/status.h"

/* Of the 3x3 part of an affine that has passed mc_affine_check. Gives whether the affine mirrors. */
bool mc_affine_invert(const mc_affine *affine, double inverse[3][3]);
