#include "array/known_order.h"

#include "array/lists.h"
#include "array/records.h"

#include <pthread.h>

/* The notes stay small beside the value. */
enum { FREE_ROWS = 16, ELEMENTS_PER_ROW = 256 };

typedef struct {
    mc_dtype dtype;
    int64_t offset, stride, length;
} stored_line;

struct mc_known_order {
    stored_line longest; /* which also answers for its parts */
    mc_table lengths;    /* by type, stride and offset */
};

static pthread_mutex_t notes_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;

static void lock(void) { pthread_mutex_lock(&notes_lock); }
static void unlock(void) { pthread_mutex_unlock(&notes_lock); }
static void prepare_for_forks(void) { pthread_atfork(lock, unlock, unlock); }

/* NULL where writes cannot be known. */
static mc_value_record *watched_record(const mc_array *a) {
    const mc_storage *storage = a->view->storage;
    pthread_once(&once, prepare_for_forks);
    if (storage->value->expression || (storage->pinned && !storage->frozen)) return NULL;
    return (mc_value_record *)storage->value;
}

static stored_line line_of(const mc_array *a) {
    return (stored_line){a->view->dtype, a->view->layout.offset, a->view->layout.strides[0],
                         mc_array_size(a)};
}

static bool is_part_of(stored_line part, stored_line line) {
    if (part.dtype != line.dtype || !line.stride || part.stride % line.stride) return false;
    int64_t distance = part.offset - line.offset, first = distance / line.stride,
            step = part.stride / line.stride;
    return distance % line.stride == 0 && first >= 0 && step >= 0 &&
           first + step * (part.length - 1) < line.length;
}

static const void *key_of(stored_line line) {
    return (const void *)(line.stride * MC_DTYPE_COUNT + line.dtype); // NOLINT(performance-no-int-to-ptr)
}

bool mc_is_known_to_ascend(const mc_array *a) {
    mc_value_record *record = watched_record(a);
    if (!record) return false;
    stored_line line = line_of(a);
    lock();
    const mc_known_order *known = record->order;
    const mc_table_row *row = known ? mc_table_find(&known->lengths, key_of(line), line.offset) : NULL;
    bool ascends = (known && is_part_of(line, known->longest)) || (row && row->count >= line.length);
    unlock();
    return ascends;
}

static mc_status note(mc_value_record *record, stored_line line) {
    if (!record->order) {
        if (!(record->order = mc_record_allocate(sizeof *record->order))) return MC_ERR_MEMORY;
        *record->order = (mc_known_order){line};
        return MC_OK;
    }
    mc_known_order *known = record->order;
    stored_line shorter = line.length > known->longest.length ? known->longest : line;
    if (line.length > known->longest.length) known->longest = line;
    if (known->lengths.count >= FREE_ROWS + record->value.count / ELEMENTS_PER_ROW) return MC_OK;
    MC_TRY(mc_table_reserve(&known->lengths, 1));
    mc_table_at(&known->lengths, key_of(shorter), shorter.offset)->count = shorter.length;
    return MC_OK;
}

mc_status mc_note_ascending(const mc_array *a) {
    mc_value_record *record = watched_record(a);
    if (!record) return MC_OK;
    lock();
    mc_status status = note(record, line_of(a));
    unlock();
    return status;
}

void mc_forget_order(mc_value *value) {
    mc_value_record *record = (mc_value_record *)value;
    if (!record->order) return;
    mc_table_free(&record->order->lengths);
    mc_record_free(record->order);
    record->order = NULL;
}
