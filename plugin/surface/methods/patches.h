/* The triangles of every ambiguous cell, under every way in which a trilinear field may join its corners. */
#pragma once
#include "kernels/common/surface/trilinear.h"

const mc_patch_table *mc_patches(void);
