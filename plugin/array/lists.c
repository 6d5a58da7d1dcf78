#include "array/lists.h"

#include "kernels/common/core/hashes.h"

enum { LEAST_ITEMS = 4, LEAST_ROWS = 16, SLOTS_PER_ROW = 2, MOST_ITEMS = 1 << 28 };

static mc_status too_many(void) { return mc_fail(MC_ERR_MEMORY, "the expression is too large"); }

mc_status mc_grow_list(void *items, int count, int *capacity, int needed, size_t item_size) {
    if (needed > MOST_ITEMS) return too_many();
    int wanted = MC_MAX(needed, 2 * *capacity) + LEAST_ITEMS;
    void *old, *grown = mc_record_allocate((size_t)wanted * item_size);
    if (!grown) return MC_ERR_MEMORY;
    memcpy(&old, items, sizeof old);
    if (count) memcpy(grown, old, (size_t)count * item_size);
    mc_record_free(old);
    memcpy(items, &grown, sizeof grown);
    *capacity = wanted;
    return MC_OK;
}

/* The slots follow the rows. Each holds the number of a row, from 1, or 0. */
static int *slot_for(const mc_table *table, const void *key, int64_t tag) {
    int *slots = (int *)(table->rows + table->capacity);
    uint32_t count = (uint32_t)table->capacity * SLOTS_PER_ROW;
    uint32_t at = mc_slot_of_hash(mc_mix_bits((uintptr_t)key + mc_mix_bits((uint64_t)tag)), count);
    for (; slots[at]; at = at + 1 < count ? at + 1 : 0) {
        const mc_table_row *row = &table->rows[slots[at] - 1];
        if (row->key == key && row->tag == tag) break;
    }
    return &slots[at];
}

mc_status mc_table_reserve(mc_table *table, int more) {
    if (table->count + more <= table->capacity) return MC_OK;
    if (table->count + more > MOST_ITEMS) return too_many();
    size_t capacity = 2 * ((size_t)table->count + more) + LEAST_ROWS,
           slot_bytes = capacity * SLOTS_PER_ROW * sizeof(int);
    mc_table grown = {mc_record_allocate(capacity * sizeof(mc_table_row) + slot_bytes), 0, (int)capacity};
    if (!grown.rows) return MC_ERR_MEMORY;
    memset(grown.rows + capacity, 0, slot_bytes);
    for (int n = 0; n < table->count; n++)
        *mc_table_at(&grown, table->rows[n].key, table->rows[n].tag) = table->rows[n];
    mc_table_free(table);
    *table = grown;
    return MC_OK;
}

mc_table_row *mc_table_at(mc_table *table, const void *key, int64_t tag) {
    int *slot = slot_for(table, key, tag);
    if (!*slot) {
        table->rows[table->count] = (mc_table_row){key, tag, .pointer = NULL};
        *slot = ++table->count;
    }
    return &table->rows[*slot - 1];
}

const mc_table_row *mc_table_find(const mc_table *table, const void *key, int64_t tag) {
    int number = table->count ? *slot_for(table, key, tag) : 0;
    return number ? &table->rows[number - 1] : NULL;
}
