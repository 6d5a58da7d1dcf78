/* Lists and hash tables that grow, for walks over graphs. Both start as zeros, and are made of records. */
#pragma once
#include "core/memory.h"

#define MC_LIST(Item)        \
    struct {                 \
        Item *items;         \
        int count, capacity; \
    }

mc_status mc_grow_list(void *items, int count, int *capacity, int needed, size_t item_size);

/* Makes space for `more` items, which may move the others. It returns from the calling function on failure.
 */
#define MC_RESERVE(list, more)                                                                      \
    MC_TRY((list).count + (more) <= (list).capacity                                                 \
               ? MC_OK                                                                              \
               : mc_grow_list(&(list).items, (list).count, &(list).capacity, (list).count + (more), \
                              sizeof *(list).items))

typedef struct {
    const void *key;
    int64_t tag; /* the rest of the key */
    union {
        int number;
        int64_t count;
        void *pointer;
    };
} mc_table_row;

typedef struct {
    mc_table_row *rows; /* in the order that they came */
    int count, capacity;
} mc_table;

mc_status mc_table_reserve(mc_table *table, int more);
/* The row with this key. If there is none, one is added in reserved space, with 0 or NULL in it. */
mc_table_row *mc_table_at(mc_table *table, const void *key, int64_t tag);
/* NULL if there is none. */
const mc_table_row *mc_table_find(const mc_table *table, const void *key, int64_t tag);
static inline void mc_table_free(mc_table *table) { mc_record_free(table->rows); }
