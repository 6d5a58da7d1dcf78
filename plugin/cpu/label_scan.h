#pragma once
#include "surface/label_scan.h"

mc_status mc_cpu_scan_labels(const mc_program *labels, const mc_cases *cases, mc_label_scan *scan);
