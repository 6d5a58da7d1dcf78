#include "formats/mesh/3mf/names.h"

#include <string.h>

const mc_3mf_unit mc_3mf_units[MC_3MF_UNIT_COUNT] = {{"millimeter", "mm", 1}, {"micron", "um", 1},
                                                     {"centimeter", "cm", 1}, {"meter", "m", 1},
                                                     {"inch", "inch", 1},     {"foot", "inch", 12}};

const mc_3mf_unit *mc_3mf_unit_for(const char *own_name) {
    for (int n = 0; n < MC_3MF_UNIT_COUNT; n++)
        if (strcmp(own_name, mc_3mf_units[n].own_name) == 0) return &mc_3mf_units[n];
    return NULL;
}
