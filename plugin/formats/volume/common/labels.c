#include "formats/volume/common/labels.h"

#include <stdlib.h>

#include "kernels/common/core/base.h"

mc_status mc_add_label(mc_labels *labels, const char *name, const uint8_t *color, int64_t index,
                       int64_t value) {
    if (labels->count == MC_MOST_LABELS)
        return mc_fail(MC_ERR_UNSUPPORTED, "it has more than %d segments", MC_MOST_LABELS);
    MC_TRY(mc_buffer_reserve(&labels->list, (labels->count + 1) * sizeof(mc_label)));
    mc_label *label = (mc_label *)labels->list.data + labels->count++;
    *label = (mc_label){.index = index, .value = value, .has_color = color != NULL};
    if (color) memcpy(label->color, color, sizeof label->color);
    if (!name) return MC_OK;
    size_t length = strnlen(name, sizeof label->name - 1);
    while (length > 0 && (name[length] & 0xc0) == 0x80) /* not inside a character */
        length--;
    memcpy(label->name, name, length);
    return MC_OK;
}

typedef struct {
    int64_t value, place;
} entry;

static int by_value_then_place(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->value != b->value) return a->value < b->value ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

mc_status mc_number_labels(mc_labels *labels) {
    if (labels->count == 0) return MC_OK;
    mc_label *list = labels->list.data;
    mc_buffer memory;
    MC_TRY(mc_buffer_allocate_items(labels->count, sizeof(entry), &memory));
    entry *sorted = memory.data;
    for (int64_t n = 0; n < labels->count; n++)
        sorted[n] = (entry){list[n].value, n};
    qsort(sorted, labels->count, sizeof *sorted, by_value_then_place);
    for (int64_t n = 0; n < labels->count; n++) {
        bool first = n == 0 || sorted[n - 1].value != sorted[n].value;
        list[sorted[n].place].number = first ? MC_MAX(sorted[n].value, 0) : 0;
    }
    /* The others take the lowest numbers that are no label's value. */
    for (int64_t n = 0, passed = 0, next = 1; n < labels->count; n++) {
        if (list[n].number) continue;
        for (; passed < labels->count && sorted[passed].value <= next; passed++)
            next += sorted[passed].value == next;
        list[n].number = next++;
    }
    mc_buffer_free(&memory);
    return MC_OK;
}
