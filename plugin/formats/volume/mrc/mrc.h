/* The header of an MRC2014 or CCP4 map. */
#pragma once
#include "formats/volume/common/plan.h"

typedef struct {
    int32_t extent[3], mode, start[3]; /* of columns, rows and sections */
    int32_t intervals[3];              /* this and the cell are along X, Y and Z */
    float cell[3], angles[3];
    int32_t axes[3]; /* which of X, Y and Z, from 1, the columns, rows and sections run along */
    float least, most, mean;
    int32_t space_group, extended_size;
    int32_t unused[3], version, unused_after_version[10];
    int32_t imod_stamp, imod_flags, unused_after_imod[9];
    float origin[3];
    char mark[4];
    unsigned char machine_stamp[4];
    float deviation;
    int32_t label_count;
    char labels[10][80];
} mc_mrc_header;
_Static_assert(sizeof(mc_mrc_header) == 1024, "the header has no padding");

enum { MC_MRC_INT8 = 0, MC_MRC_INT16 = 1, MC_MRC_FLOAT32 = 2, MC_MRC_UINT16 = 6, MC_MRC_FLOAT16 = 12 };

/* The format has no field for a patient's frame, so the first label holds it. */
static inline const char *mc_mrc_label(mc_frame frame) {
    return frame == MC_FRAME_NONE  ? "mooncube"
           : frame == MC_FRAME_RAS ? "mooncube SPACE=RAS"
                                   : "mooncube SPACE=LPS";
}

mc_status mc_plan_mrc(mc_volume_plan *plan);
