#include "kernels/common/sparse/repack.h"
#include "core/memory.h"
#include "sparse/matrix.h"

/* Diagonals may hold this many numbers for each entry, which is about what an entry and its column take. */
static const double MOST_PADDING = 1.5;

static mc_status repack(mc_scratch *kept, mc_scratch *scratch, mc_repacking a, int64_t entries,
                        mc_diagonals *diagonals) {
    mc_device device = scratch->device;
    int64_t rows = a.to.rows, count;
    MC_TAKE_ZEROS(scratch, 2 * rows, a.is_used);
    MC_TAKE_ZEROS(scratch, 1, a.needs_doubles);
    MC_TRY(MC_RUN_PASS(device, mc_mark_diagonals, rows, &a));
    MC_TRY(mc_compact(scratch, a.is_used, 2 * rows, &a.used, &count));
    if (count == 0 || (double)count * (double)rows > MOST_PADDING * (double)entries) return MC_OK;

    a.to.count = (int)count;
    a.to.pitch = (mc_ceil_div(rows, MC_TILE) | 1) * MC_TILE; /* odd, for the cache's sets */
    uint32_t needs_doubles;
    MC_READ_BACK(device, &needs_doubles, a.needs_doubles, 1);
    a.to.single = !needs_doubles;
    size_t size = a.to.single ? sizeof(float) : sizeof(double);
    mc_device_info info;
    MC_TRY(mc_device_describe(device, &info));
    if (count * a.to.pitch * (int64_t)size > mc_memory_left(device, info.memory_bytes) / 2) return MC_OK;
    MC_TAKE(kept, count, a.to.offsets);
    MC_TRY(mc_scratch_take(kept, count * a.to.pitch, size, false, &a.to.values));
    MC_TAKE_ZEROS(scratch, 1, a.is_asymmetric);
    MC_TRY(MC_RUN_PASS(device, mc_list_offset, count, &a));
    MC_TRY(MC_RUN_PASS(device, mc_spread_row, rows, &a));
    MC_TRY(MC_RUN_PASS(device, mc_compare_with_mirror, rows, &a));
    uint32_t is_asymmetric;
    MC_READ_BACK(device, &is_asymmetric, a.is_asymmetric, 1);
    a.to.is_symmetric = !is_asymmetric;
    *diagonals = a.to;
    return MC_OK;
}

mc_status mc_sparse_repack(mc_scratch *kept, const mc_sparse_rows *matrix, int64_t rows, int64_t entries,
                           bool single, mc_diagonals *diagonals) {
    if (matrix->block_rows != 1 || matrix->block_columns != 1) return MC_OK;
    mc_scratch scratch = {kept->device};
    mc_repacking repacking = {*matrix, {.rows = rows}, single};
    return mc_scratch_end(&scratch, repack(kept, &scratch, repacking, entries, diagonals));
}
