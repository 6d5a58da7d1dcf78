/* JSON, through cJSON. Without it, parsing fails. */
#pragma once
#include "core/status.h"

enum { MC_DEEPEST_JSON = 256, MC_LONGEST_JSON = 1 << 24 /* for metadata */ };

typedef struct cJSON mc_json;

/* Reads one value from the first `size` bytes, and refuses more than `longest`. `what` names the text in
 * messages. On MC_OK, end with mc_json_free. */
mc_status mc_json_parse(const char *text, size_t size, size_t longest, const char *what, mc_json **json);
void mc_json_free(mc_json *json);
/* Turns NaN and Infinity, which Python writes but JSON lacks, into empty lists. `text` ends with a zero. */
void mc_json_blank_non_finite(char *text);

/* All of these take NULL, and give NULL, NaN or false for it or for a value of another kind. */
const mc_json *mc_json_member(const mc_json *object, const char *key);
const mc_json *mc_json_first(const mc_json *array);
const mc_json *mc_json_first_member(const mc_json *object);
const char *mc_json_key(const mc_json *member);
const mc_json *mc_json_next(const mc_json *item);
const char *mc_json_text(const mc_json *value);
double mc_json_number(const mc_json *value);
bool mc_json_is_true(const mc_json *value);
bool mc_json_is_list(const mc_json *value);
bool mc_json_is_object(const mc_json *value);

/* Of this item and those after it. */
static inline int64_t mc_json_count_from(const mc_json *item) {
    int64_t count = 0;
    for (; item; item = mc_json_next(item))
        count++;
    return count;
}
