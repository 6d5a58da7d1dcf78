#pragma once
#include "kernels/common/core/vector.h"
