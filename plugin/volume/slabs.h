/* Slabs from the inside. private/slabs.h opens them. */
#pragma once
#include "array/array.h"

/* Memory that reading does not need, but is faster with. */
typedef struct {
    int64_t useful_bytes, allowed_bytes;
} mc_read_ahead;

struct mc_slabs {
    mc_shape shape; /* x, y, z */
    mc_dtype dtype;
    mc_order order; /* of the whole volume in memory, had it been loaded; planes lie along its first axis */
    mc_volume_info info;
    int64_t own_bytes; /* the most memory that reading takes, beyond the planes that it is asked for */
    bool in_any_order; /* reads may overlap or go back, at no extra cost */

    /* Planes `first` to `first + count - 1`, with the samples that the loaded volume has there, as an array
     * with axes x, y, z in that order in memory. It may be lazy or on any device. Each call starts at or
     * after the end of the last, and any one thread may make it. */
    mc_status (*read)(mc_slabs *slabs, int64_t first, int64_t count, mc_array *out);
    void (*close)(mc_slabs *slabs);
    int64_t next;         /* the first plane that mc_slabs_read may still give */
    mc_read_ahead *ahead; /* its own or its source's; may be NULL */
};

static inline int64_t mc_plane_count(const mc_slabs *slabs) {
    return slabs->shape.extent[slabs->order.axis[0]];
}

static inline int64_t mc_plane_bytes(const mc_slabs *slabs) {
    const int *axis = slabs->order.axis;
    return slabs->shape.extent[axis[1]] * slabs->shape.extent[axis[2]] * mc_dtypes[slabs->dtype].size;
}

static inline mc_layout mc_layout_part(const mc_layout *layout, int axis, int64_t first, int64_t count) {
    mc_layout part = *layout;
    part.offset += first * part.strides[axis];
    part.shape.extent[axis] = count;
    return part;
}

/* Hands over `made`, or closes it after a failure. */
static inline mc_status mc_slabs_deliver(mc_status status, mc_slabs *made, mc_slabs **slabs) {
    if (status == MC_OK)
        *slabs = made;
    else
        made->close(made);
    return status;
}
