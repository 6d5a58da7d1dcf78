#include "io/json.h"

#include <math.h>

#include "core/features.h"
#include "core/memory.h"

#ifdef MC_HAVE_CJSON
#include <cjson/cJSON.h>

mc_status mc_json_parse(const char *text, size_t size, const char *what, mc_json **json) {
    if (size > MC_LONGEST_JSON)
        return mc_fail(MC_ERR_UNSUPPORTED, "%s is longer than %d MiB", what, MC_LONGEST_JSON >> 20);
    size_t values = 1;
    for (size_t i = 0; i < size; i++)
        values += text[i] == ',' || text[i] == '[' || text[i] == '{';
    mc_buffer allowance = {0};
    MC_TRY(mc_buffer_count_foreign(size + values * sizeof(cJSON), &allowance));

    errno = 0;
    *json = cJSON_ParseWithLength(text, size);
    mc_status status = *json ? MC_OK : mc_blame_memory(mc_fail(MC_ERR_FORMAT, "%s is not valid JSON", what));
    mc_buffer_free(&allowance);
    return status;
}

void mc_json_free(mc_json *json) { cJSON_Delete(json); }

const mc_json *mc_json_member(const mc_json *object, const char *key) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const mc_json *mc_json_first(const mc_json *array) { return cJSON_IsArray(array) ? array->child : NULL; }
const mc_json *mc_json_next(const mc_json *item) { return item ? item->next : NULL; }
const char *mc_json_text(const mc_json *value) { return cJSON_IsString(value) ? value->valuestring : NULL; }
double mc_json_number(const mc_json *value) { return cJSON_IsNumber(value) ? value->valuedouble : NAN; }
bool mc_json_is_true(const mc_json *value) { return cJSON_IsTrue(value); }
#else
mc_status mc_json_parse(const char *text, size_t size, const char *what, mc_json **json) {
    (void)text, (void)size, (void)what, (void)json;
    return mc_feature_missing(MC_FEATURE_JSON);
}

void mc_json_free(mc_json *json) { (void)json; }
const mc_json *mc_json_member(const mc_json *object, const char *key) {
    return (void)object, (void)key, NULL;
}
const mc_json *mc_json_first(const mc_json *array) { return (void)array, NULL; }
const mc_json *mc_json_next(const mc_json *item) { return (void)item, NULL; }
const char *mc_json_text(const mc_json *value) { return (void)value, NULL; }
double mc_json_number(const mc_json *value) { return (void)value, NAN; }
bool mc_json_is_true(const mc_json *value) { return (void)value, false; }
#endif
