#include "io/json.h"

#include <math.h>
#include <string.h>

#include "core/features.h"
#include "core/memory.h"

void mc_json_blank_non_finite(char *text) {
    static const char *const words[] = {"NaN", "Infinity", "-Infinity", NULL};
    for (bool quoted = false; *text; text++) {
        quoted ^= *text == '"';
        if (quoted && *text == '\\' && text[1]) text++;
        for (const char *const *word = words; *word && !quoted; word++) {
            if (*text != **word || strncmp(text, *word, strlen(*word)) != 0) continue;
            memset(text, ' ', strlen(*word));
            text[0] = '[';
            text[1] = ']';
        }
    }
}

#ifdef MC_HAVE_CJSON
#include <cjson/cJSON.h>

/* Gives an upper bound. cJSON recurses for each level, and the host's stack may be small. */
static mc_status count_values(const char *text, size_t size, const char *what, size_t *values) {
    int depth = 0;
    *values = 1;
    for (size_t i = 0; i < size; i++) {
        char letter = text[i];
        if (letter == '"')
            for (i++; i < size && text[i] != '"'; i++)
                i += text[i] == '\\';
        bool opens = letter == '[' || letter == '{';
        *values += opens || letter == ',';
        depth += opens - (depth > 0 && (letter == ']' || letter == '}'));
        if (depth > MC_DEEPEST_JSON)
            return mc_fail(MC_ERR_FORMAT, "%s is nested more than %d deep", what, MC_DEEPEST_JSON);
    }
    return MC_OK;
}

mc_status mc_json_parse(const char *text, size_t size, size_t longest, const char *what, mc_json **json) {
    if (size > longest) return mc_fail(MC_ERR_UNSUPPORTED, "%s is longer than %zu MiB", what, longest >> 20);
    size_t values;
    MC_TRY(count_values(text, size, what, &values));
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
bool mc_json_is_list(const mc_json *value) { return cJSON_IsArray(value); }
bool mc_json_is_object(const mc_json *value) { return cJSON_IsObject(value); }
const char *mc_json_key(const mc_json *member) { return member ? member->string : NULL; }

const mc_json *mc_json_first_member(const mc_json *object) {
    return cJSON_IsObject(object) ? object->child : NULL;
}
#else
mc_status mc_json_parse(const char *text, size_t size, size_t longest, const char *what, mc_json **json) {
    (void)text, (void)size, (void)longest, (void)what, (void)json;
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
bool mc_json_is_list(const mc_json *value) { return (void)value, false; }
bool mc_json_is_object(const mc_json *value) { return (void)value, false; }
const char *mc_json_key(const mc_json *member) { return (void)member, NULL; }
const mc_json *mc_json_first_member(const mc_json *object) { return (void)object, NULL; }
#endif
