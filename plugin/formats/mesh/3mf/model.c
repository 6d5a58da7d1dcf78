/* The XML of one model file. An element counts only in its own place, and others are passed over with all
 * that they hold, unless that would lose a part of the shape. */
#include "formats/mesh/3mf/model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "formats/mesh/3mf/attributes.h"
#include "formats/mesh/3mf/mesh.h"
#include "io/text.h"
#include "kernels/common/core/base.h"

typedef enum {
    DOCUMENT,
    MODEL,
    APPLICATION,
    RESOURCES,
    BASE_MATERIALS,
    COLOR_GROUP,
    OBJECT,
    MESH,
    VERTICES,
    TRIANGLES,
    COMPONENTS,
    BUILD,
    IGNORED
} place;

enum { MOST_PREFIXES = 32, PREFIX_SIZE = 32 };

typedef struct {
    char prefix[PREFIX_SIZE], uri[128];
} declaration;

typedef struct {
    mc_3mf_package *package;
    mc_3mf_model *model;
    uint8_t places[MC_DEEPEST_XML + 1]; /* of the open element at each depth */
    int depth;
    declaration declared[MOST_PREFIXES];
    int declared_count;
    mc_3mf_resource *resource; /* the open one */
    mc_3mf_mesh mesh;
    bool has_geometry;
    char foreign[32]; /* the last element of the open object that was passed over */
} parser;

static bool is_in(const mc_xml_element *element, const char *space, const char *name) {
    return strcmp(element->name, name) == 0 && strcmp(element->space, space) == 0;
}

/* Some writers omit the namespace. */
static bool is_core(const mc_xml_element *element, const char *name) {
    return strcmp(element->name, name) == 0 && (!*element->space || strcmp(element->space, MC_3MF_CORE) == 0);
}

static mc_status note_prefix(void *context, const char *prefix, const char *uri) {
    parser *state = context;
    if (state->declared_count == MOST_PREFIXES) return MC_OK;
    declaration *added = &state->declared[state->declared_count++];
    memcpy(added->prefix, prefix, strnlen(prefix, sizeof added->prefix - 1));
    memcpy(added->uri, uri, strnlen(uri, sizeof added->uri - 1));
    return MC_OK;
}

static mc_status check_extension(const parser *state, const char *prefix, int length) {
    static const char *const known[] = {MC_3MF_CORE, MC_3MF_MATERIALS, MC_3MF_PRODUCTION,
                                        MC_3MF_TRIANGLE_SETS};
    const char *uri = "an unknown namespace";
    for (int n = 0; n < state->declared_count && length < PREFIX_SIZE; n++)
        if (strncmp(state->declared[n].prefix, prefix, length) == 0 && !state->declared[n].prefix[length])
            uri = state->declared[n].uri;
    for (size_t n = 0; n < sizeof known / sizeof *known; n++)
        if (strcmp(uri, known[n]) == 0) return MC_OK;
    return mc_fail(MC_ERR_UNSUPPORTED, "it requires the extension \"%.*s\" (%s), which is not supported",
                   MC_MIN(length, PREFIX_SIZE), prefix, uri);
}

static mc_status start_model(parser *state, const mc_xml_element *element) {
    if (!is_core(element, "model"))
        return mc_fail(MC_ERR_FORMAT, "the root is <%.32s> of \"%.128s\", and not a 3MF model", element->name,
                       element->space);
    const char *required = mc_xml_attribute(element->attributes, "requiredextensions"),
               *unit = mc_xml_attribute(element->attributes, "unit");
    for (const char *word = required ? required : ""; *(word = mc_skip_space(word));
         word += strcspn(word, " "))
        MC_TRY(check_extension(state, word, (int)strcspn(word, " ")));
    if (!unit) return MC_OK;
    for (int n = 0; n < MC_3MF_UNIT_COUNT; n++)
        if (mc_spells(unit, strlen(unit), mc_3mf_units[n].name)) {
            state->model->unit = &mc_3mf_units[n];
            return MC_OK;
        }
    return mc_fail(MC_ERR_FORMAT, "unit=\"%.32s\" is none of 3MF's units", unit);
}

static place place_in_model(const parser *state, const mc_xml_element *element) {
    if (is_core(element, "resources")) return RESOURCES;
    if (state->model != state->package->root) return IGNORED;
    if (is_core(element, "build")) return BUILD;
    const char *name = mc_xml_attribute(element->attributes, "name");
    return is_core(element, "metadata") && name && strcmp(name, "Application") == 0 ? APPLICATION : IGNORED;
}

static mc_status start_resource(parser *state, const mc_xml_element *element, place *inner) {
    mc_3mf_package *package = state->package;
    const char *id_text = mc_xml_attribute(element->attributes, "id");
    *inner = is_core(element, "object")                       ? OBJECT
             : is_core(element, "basematerials")              ? BASE_MATERIALS
             : is_in(element, MC_3MF_MATERIALS, "colorgroup") ? COLOR_GROUP
                                                              : IGNORED;
    int64_t id;
    if (*inner == IGNORED && mc_3mf_index("id", id_text, &id) != MC_OK) return MC_OK;
    MC_TRY(mc_3mf_index("id", id_text, &id));
    mc_3mf_kind kind = *inner == OBJECT ? MC_3MF_OBJECT : *inner == IGNORED ? MC_3MF_OTHER : MC_3MF_COLORS;
    MC_TRY(mc_3mf_add_resource(package, state->model, id, kind, mc_xml_attribute(element->attributes, "name"),
                               &state->resource));
    state->resource->first = kind == MC_3MF_OBJECT ? package->component_count : package->color_count;
    if (kind != MC_3MF_OBJECT) return MC_OK;
    const char *type = mc_xml_attribute(element->attributes, "type");
    state->resource->is_built = !type || strcmp(type, "other") != 0;
    state->has_geometry = false;
    state->foreign[0] = '\0';
    state->mesh = (mc_3mf_mesh){package, state->model, state->resource};
    return mc_3mf_read_properties(&state->mesh, element->attributes);
}

static mc_status add_color(parser *state, const mc_xml_element *element, const char *attribute) {
    mc_3mf_package *package = state->package;
    MC_TRY(mc_buffer_reserve(&package->colors, (package->color_count + 1) * sizeof(mc_rgba)));
    state->resource->count++;
    return mc_3mf_color(attribute, mc_xml_attribute(element->attributes, attribute),
                        (mc_rgba *)package->colors.data + package->color_count++,
                        &state->resource->has_alpha);
}

static mc_status start_geometry(parser *state, const mc_xml_element *element, place *inner) {
    *inner = is_core(element, "mesh") ? MESH : is_core(element, "components") ? COMPONENTS : IGNORED;
    if (*inner == IGNORED) {
        if (!is_core(element, "metadatagroup"))
            (void)snprintf(state->foreign, sizeof state->foreign, "%s", element->name);
        return MC_OK;
    }
    if (state->has_geometry)
        return mc_fail(MC_ERR_FORMAT, "object %" PRId64 " has more than one mesh or list of components",
                       state->resource->id);
    state->has_geometry = true;
    if (*inner == COMPONENTS) return MC_OK;
    state->resource->shape = state->package->file->shape_count;
    return mc_add_shape(state->package->file, &state->mesh.shape);
}

static mc_status refuse_geometry(const parser *state, const char *name) {
    return mc_fail(MC_ERR_UNSUPPORTED, "object %" PRId64 " is made of a <%s>, which is not supported",
                   state->resource->id, name);
}

static mc_status add_use(parser *state, const mc_xml_element *element, mc_buffer *uses, int64_t *count) {
    if (*count == MC_MOST_PARTS)
        return mc_fail(MC_ERR_UNSUPPORTED, "it has more than %d of <%s>", MC_MOST_PARTS, element->name);
    mc_xml_attributes attributes = element->attributes;
    const char *path = mc_xml_attribute(attributes, MC_3MF_PRODUCTION " path");
    mc_3mf_use use = {state->model};
    if (path && *path) MC_TRY(mc_3mf_name_model(state->package, path, &use.model));
    MC_TRY(mc_3mf_index("objectid", mc_xml_attribute(attributes, "objectid"), &use.id));
    MC_TRY(mc_3mf_transform("transform", mc_xml_attribute(attributes, "transform"), &use.transform));
    MC_TRY(mc_buffer_reserve(uses, (*count + 1) * sizeof use));
    ((mc_3mf_use *)uses->data)[(*count)++] = use;
    return MC_OK;
}

/* Only an extension may add to a list. To pass over a <Triangle> would leave a hole. */
static mc_status pass_over(const mc_xml_element *element) {
    if (!is_core(element, element->name)) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "there is a <%.32s> where 3MF has none", element->name);
}

/* `*inner` starts as IGNORED. */
static mc_status start_within(parser *state, place outer, const mc_xml_element *element, place *inner) {
    mc_3mf_package *package = state->package;
    switch (outer) {
    case DOCUMENT: *inner = MODEL; return start_model(state, element);
    case MODEL: *inner = place_in_model(state, element); return MC_OK;
    case RESOURCES: return start_resource(state, element, inner);
    case OBJECT: return start_geometry(state, element, inner);
    case BASE_MATERIALS:
        if (is_core(element, "base")) return add_color(state, element, "displaycolor");
        return pass_over(element);
    case COLOR_GROUP:
        if (is_in(element, MC_3MF_MATERIALS, "color")) return add_color(state, element, "color");
        return pass_over(element);
    case MESH:
        if (strcmp(element->name, "beamlattice") == 0) return refuse_geometry(state, element->name);
        *inner = is_core(element, "vertices")    ? VERTICES
                 : is_core(element, "triangles") ? TRIANGLES
                                                 : IGNORED;
        return *inner == IGNORED ? pass_over(element) : MC_OK;
    case VERTICES:
        if (is_core(element, "vertex")) return mc_3mf_add_vertex(&state->mesh, element->attributes);
        return pass_over(element);
    case TRIANGLES:
        if (is_core(element, "triangle")) return mc_3mf_add_triangle(&state->mesh, element->attributes);
        return pass_over(element);
    case COMPONENTS:
        if (!is_core(element, "component")) return pass_over(element);
        state->resource->count++;
        return add_use(state, element, &package->components, &package->component_count);
    case BUILD:
        if (is_core(element, "item")) return add_use(state, element, &package->items, &package->item_count);
        return pass_over(element);
    default: return MC_OK;
    }
}

static mc_status start_element(void *context, const mc_xml_element *element) {
    parser *state = context;
    place outer = state->places[element->depth - 1], inner = IGNORED;
    MC_TRY(start_within(state, outer, element, &inner));
    state->places[element->depth] = inner;
    state->depth = element->depth;
    return MC_OK;
}

static mc_status end_element(void *context, int depth) {
    parser *state = context;
    state->depth = depth - 1;
    if (state->places[depth] != OBJECT || state->has_geometry) return MC_OK;
    if (*state->foreign) return refuse_geometry(state, state->foreign);
    return mc_fail(MC_ERR_FORMAT, "object %" PRId64 " has neither a mesh nor components",
                   state->resource->id);
}

static mc_status take_text(void *context, const char *text, int length) {
    const parser *state = context;
    char *kept = state->package->application;
    if (state->places[state->depth] == APPLICATION)
        strncat(kept, text, MC_MIN((size_t)length, sizeof state->package->application - 1 - strlen(kept)));
    return MC_OK;
}

mc_status mc_3mf_read_model(mc_3mf_package *package, mc_3mf_model *model) {
    parser state = {package, model};
    return mc_3mf_parse(package, model->path,
                        (mc_xml_handlers){.context = &state,
                                          .start = start_element,
                                          .end = end_element,
                                          .text = take_text,
                                          .prefix = note_prefix,
                                          .namespaces = true});
}
