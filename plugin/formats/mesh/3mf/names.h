/* What 3MF's reader and writer must agree on. */
#pragma once

#define MC_3MF_SCHEMAS "http://schemas.microsoft.com/3dmanufacturing/"
#define MC_3MF_CORE MC_3MF_SCHEMAS "core/2015/02"
#define MC_3MF_MATERIALS MC_3MF_SCHEMAS "material/2015/02"
#define MC_3MF_PRODUCTION MC_3MF_SCHEMAS "production/2015/06"
#define MC_3MF_TRIANGLE_SETS MC_3MF_SCHEMAS "trianglesets/2021/07"
#define MC_3MF_MODEL_RELATION MC_3MF_SCHEMAS "2013/01/3dmodel"
#define MC_3MF_RELATIONS_FILE "_rels/.rels"

typedef struct {
    const char *name;
    const char *own_name; /* of the unit that a mesh gets */
    double own_count;     /* how many of that it is */
} mc_3mf_unit;

enum { MC_3MF_UNIT_COUNT = 6 };
/* The first is the default. */
extern const mc_3mf_unit mc_3mf_units[MC_3MF_UNIT_COUNT];

/* The one that is the same as a mesh's unit, or NULL. */
const mc_3mf_unit *mc_3mf_unit_for(const char *own_name);
