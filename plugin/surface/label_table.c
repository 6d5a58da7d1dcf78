#include "surface/label_table.h"

enum { FIRST_SLOTS = 32 };

/* Open addressing. A slot holds a place plus one, or 0. */
static int64_t *slot_of(const mc_label_table *table, uint64_t label) {
    int64_t *slots = table->slots.data;
    uint64_t count = table->slots.bytes / sizeof *slots;
    uint64_t at = (label ^ label >> 32) * 0x9e3779b97f4a7c15 >> (__builtin_clzll(count) + 1);
    while (slots[at] && mc_label_table_at(table, slots[at] - 1)->label != label)
        at = (at + 1) & (count - 1);
    return &slots[at];
}

static mc_status grow(mc_label_table *table) {
    mc_buffer slots;
    MC_TRY(mc_buffer_allocate(MC_CPU, MC_MAX(2 * table->slots.bytes, FIRST_SLOTS * sizeof(int64_t)), &slots));
    memset(slots.data, 0, slots.bytes);
    mc_buffer_free(&table->slots);
    table->slots = slots;
    for (int64_t place = 0; place < table->count; place++)
        *slot_of(table, mc_label_table_at(table, place)->label) = place + 1;
    return MC_OK;
}

mc_status mc_label_table_find(mc_label_table *table, uint64_t label, int64_t *place) {
    if (2 * (size_t)table->count * sizeof(int64_t) >= table->slots.bytes) MC_TRY(grow(table));
    int64_t *slot = slot_of(table, label);
    if (!*slot) {
        MC_TRY(mc_buffer_reserve(&table->tallies, (size_t)(table->count + 1) * sizeof(mc_tally)));
        *mc_label_table_at(table, table->count) = (mc_tally){label};
        *slot = ++table->count;
    }
    *place = *slot - 1;
    return MC_OK;
}

void mc_label_table_free(mc_label_table *table) {
    mc_buffer_free(&table->tallies);
    mc_buffer_free(&table->slots);
    table->count = 0;
}
