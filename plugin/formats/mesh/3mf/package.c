#include "formats/mesh/3mf/package.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

#include "io/uri.h"

/* Real models unpack to 5 to 30 times their size, and zip allows 1000. */
enum { MOST_UNPACKING = 100, FREE_BYTES = 16 << 20, MOST_MODELS = 1 << 14, LONGEST_PATH = 1023 };

/* Some writers decode the names in the archive, and some do not. */
static int64_t find_member(const mc_archive *archive, const char *path) {
    int64_t index = mc_zip_find(archive, path);
    if (index >= 0) return index;
    char plain[LONGEST_PATH + 1];
    mc_decode_percents(path, plain);
    return mc_zip_find(archive, plain);
}

static mc_status parse_member(mc_3mf_package *package, mc_input *input, const mc_xml_handlers *handlers) {
    package->unpacked_bytes += input->file_size;
    if (package->unpacked_bytes > FREE_BYTES + MOST_UNPACKING * package->source->size)
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "it unpacks to %" PRId64 " bytes, and the limit is %d MiB plus %d times its size",
                       package->unpacked_bytes, FREE_BYTES >> 20, MOST_UNPACKING);
    MC_TRY(mc_check_read_size(package->source, "it unpacks to", package->unpacked_bytes));
    MC_TRY(mc_xml_read(handlers, input));
    return mc_input_finish(input, input->file_size);
}

mc_status mc_3mf_parse(mc_3mf_package *package, const char *path, mc_xml_handlers handlers) {
    int64_t index = find_member(package->archive, path);
    if (index < 0)
        return mc_fail(MC_ERR_FORMAT, "it holds no \"%.200s\", so it is not a whole 3MF file", path);
    mc_input input;
    MC_TRY(mc_member_open(package->archive, NULL, index, &input));
    handlers.what = "the XML";
    mc_status status = parse_member(package, &input, &handlers);
    mc_input_close(&input);
    return status == MC_ERR_FORMAT ? mc_fail(status, "in \"%.200s\", %s", path, mc_last_error()) : status;
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const mc_3mf_model *)a)->path, ((const mc_3mf_model *)b)->path);
}

mc_status mc_3mf_name_model(mc_3mf_package *package, const char *path, mc_3mf_model **model) {
    path += *path == '/';
    void *known = tfind(&(mc_3mf_model){path}, &package->models, compare_paths);
    if (known) {
        *model = *(mc_3mf_model **)known;
        return MC_OK;
    }
    size_t length = strlen(path);
    if (length > LONGEST_PATH) return mc_fail(MC_ERR_FORMAT, "a path is over %d bytes long", LONGEST_PATH);
    if (package->model_count++ == MOST_MODELS)
        return mc_fail(MC_ERR_UNSUPPORTED, "it has more than %d model files", MOST_MODELS);
    mc_3mf_model *added = mc_record_allocate(sizeof *added + length + 1);
    if (!added) return MC_ERR_MEMORY;
    *added = (mc_3mf_model){memcpy(added + 1, path, length + 1), &mc_3mf_units[0]};
    if (!tsearch(added, &package->models, compare_paths)) {
        mc_record_free(added);
        return mc_fail(MC_ERR_MEMORY, "out of memory");
    }
    *(package->last ? &package->last->next : &package->root) = added;
    *model = package->last = added;
    return MC_OK;
}

/* A resource starts with its id, so an id alone serves as a key. */
static int compare_ids(const void *a, const void *b) {
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

mc_3mf_resource *mc_3mf_find_resource(const mc_3mf_model *model, int64_t id) {
    void *found = tfind(&id, &model->resources, compare_ids);
    return found ? *(mc_3mf_resource **)found : NULL;
}

mc_status mc_3mf_add_resource(mc_3mf_package *package, mc_3mf_model *model, int64_t id, mc_3mf_kind kind,
                              const char *name, mc_3mf_resource **resource) {
    if (mc_3mf_find_resource(model, id))
        return mc_fail(MC_ERR_FORMAT, "two resources have the id %" PRId64, id);
    if (package->resource_count++ == MC_MOST_PARTS)
        return mc_fail(MC_ERR_UNSUPPORTED, "it has more than %d objects and materials", MC_MOST_PARTS);
    size_t length = name ? strnlen(name, MC_PART_NAME_SIZE) : 0;
    mc_3mf_resource *added = mc_record_allocate(sizeof *added + length + 1);
    if (!added) return MC_ERR_MEMORY;
    *added = (mc_3mf_resource){id, kind, .shape = -1};
    *(char *)mempcpy(added->name, name ? name : "", length) = '\0';
    if (!tsearch(added, &model->resources, compare_ids)) {
        mc_record_free(added);
        return mc_fail(MC_ERR_MEMORY, "out of memory");
    }
    *resource = added;
    return MC_OK;
}

static mc_status read_relation(void *context, const mc_xml_element *element) {
    mc_3mf_package *package = context;
    const char *type = mc_xml_attribute(element->attributes, "Type"),
               *target = mc_xml_attribute(element->attributes, "Target");
    if (element->depth != 2 || !type || !target || strcmp(type, MC_3MF_MODEL_RELATION) != 0) return MC_OK;
    mc_3mf_model *model;
    MC_TRY(mc_3mf_name_model(package, target, &model));
    return model == package->root ? MC_OK
                                  : mc_fail(MC_ERR_FORMAT, "more than one model is named as the first");
}

mc_status mc_3mf_open(mc_3mf_package *package) {
    MC_TRY(mc_zip_open_bytes((mc_bytes){package->source->bytes, package->source->size}, &package->archive));
    MC_TRY(mc_3mf_parse(package, MC_3MF_RELATIONS_FILE,
                        (mc_xml_handlers){.context = package, .start = read_relation}));
    return package->root ? MC_OK
                         : mc_fail(MC_ERR_FORMAT, "its \"" MC_3MF_RELATIONS_FILE "\" names no 3D model");
}

void mc_3mf_close(mc_3mf_package *package) {
    for (mc_3mf_model *model = package->root; model; model = model->next)
        tdestroy(model->resources, mc_record_free);
    tdestroy(package->models, mc_record_free);
    mc_buffer_free(&package->components);
    mc_buffer_free(&package->items);
    mc_buffer_free(&package->colors);
    mc_buffer_free(&package->painted);
    mc_archive_close(package->archive);
}
