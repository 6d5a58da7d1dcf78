/* Slabs whose samples outside a range are missing. */
#include "array/apply.h"
#include "volume/devices.h"
#include "volume/slabs.h"

typedef struct {
    mc_slabs slabs, *source;
    double least, most;
} slabs_within;

static mc_status keep_if(int comparison, double limit, mc_array *planes) {
    mc_array kept = {0};
    mc_status status = mc_apply(comparison, (mc_argument[]){{planes}, {NULL, mc_real(limit)}}, 2, &kept);
    if (status == MC_OK)
        status = mc_apply(MC_OP_WHERE, (mc_argument[]){{&kept}, {planes}, {NULL, mc_real(NAN)}}, 3, planes);
    mc_array_release(&kept);
    return status;
}

static mc_status read_within(mc_slabs *slabs, int64_t first, int64_t count, mc_array *out) {
    const slabs_within *from = (slabs_within *)slabs;
    mc_array planes = {0};
    mc_status status = mc_slabs_read(from->source, first, count, &planes);
    if (status == MC_OK) status = mc_astype(&planes, MC_FLOAT64, &planes);
    if (status == MC_OK) status = keep_if(MC_OP_GE, from->least, &planes);
    if (status == MC_OK) status = keep_if(MC_OP_LE, from->most, &planes);
    if (status == MC_OK) status = mc_astype(&planes, slabs->dtype, &planes);
    return mc_array_deliver(status, &planes, out);
}

static void close_within(mc_slabs *slabs) {
    mc_slabs_close(((slabs_within *)slabs)->source);
    mc_record_free(slabs);
}

mc_status mc_slabs_within(mc_slabs *source, double least, double most, mc_slabs **slabs) {
    slabs_within *made = mc_record_allocate(sizeof *made);
    if (!made) {
        mc_slabs_close(source);
        return MC_ERR_MEMORY;
    }
    *made = (slabs_within){{source->shape, mc_blended_dtype(source->dtype), source->order, source->info,
                            source->own_bytes, .read = read_within, .close = close_within,
                            .ahead = source->ahead},
                           source,
                           least,
                           most};
    made->slabs.info.dtype = made->slabs.dtype;
    *slabs = &made->slabs;
    return MC_OK;
}
