#include "kernels/common/mesh/equal_points.h"
#include "mesh/weld.h"
#include "ordering/primitives.h"

static mc_status number_points(mc_scratch *temporary, mc_scratch *scratch, mc_point_table *table,
                               int64_t *distinct) {
    mc_device device = scratch->device;
    MC_TAKE_ZEROS(temporary, table->slots, table->table);
    MC_TAKE(temporary, table->count, table->is_first);
    MC_TRY(MC_RUN_PASS(device, mc_insert_point, table->count, table));
    MC_TRY(MC_RUN_PASS(device, mc_flag_first_point, table->count, table));
    MC_TRY(mc_compact(scratch, table->is_first, table->count, &table->firsts, distinct));
    MC_TRY(MC_RUN_PASS(device, mc_number_slot, *distinct, table));
    return MC_RUN_PASS(device, mc_number_point, table->count, table);
}

mc_status mc_weld_points(mc_scratch *scratch, const float *points, int64_t count, uint32_t *numbers,
                         uint32_t **firsts, int64_t *distinct) {
    if (count > INT32_MAX) return mc_fail(MC_ERR_UNSUPPORTED, "at most %d vertices can be welded", INT32_MAX);
    /* The salt changes no result, and keeps a file from choosing points that all want one slot. */
    uint64_t salt = mc_mix_bits(mc_word_of_float64(mc_clock()));
    mc_point_table table = {points,
                            count,
                            numbers,
                            salt,
                            (uint32_t)(2 * count),
                            .point_mask = (uint32_t)mc_low_bits(mc_bits_below(count + 1))};
    mc_scratch temporary = {scratch->device};
    MC_TRY(mc_scratch_end(&temporary, number_points(&temporary, scratch, &table, distinct)));
    *firsts = table.firsts;
    return MC_OK;
}
