/* The diffuse colours and opacities in an OBJ file's MTL files. Models often travel without those, so one
 * that is missing leaves its faces without a colour. */
#include <limits.h>
#include <stdlib.h>

#include "formats/mesh/obj/contents.h"
#include "kernels/common/core/base.h"

enum { MOST_LIBRARIES = 256 };

typedef struct {
    mc_span name;
    mc_raw_color color;
} material;

typedef struct {
    mc_scratch *scratch;
    const mc_mesh_source *source;
    mc_mesh_file *file;
    mc_span library_names[MOST_LIBRARIES];
    int library_count;
    material *wanted; /* those that faces use, each once, in the order of their names */
    int64_t wanted_count;
} material_search;

static int compare_names(const void *a, const void *b) {
    return mc_compare_spans(((const material *)a)->name, ((const material *)b)->name);
}

static material *find_material(const material_search *search, mc_span name) {
    return bsearch(&(material){name}, search->wanted, search->wanted_count, sizeof(material), compare_names);
}

/* A single number is a grey. A spectrum and CIE's XYZ are passed over. */
static bool read_diffuse(const char *at, float channels[3]) {
    if (mc_take_keyword(&at, "spectral") || mc_take_keyword(&at, "xyz")) return true;
    if (!mc_take_float(&at, &channels[0])) return false;
    channels[1] = channels[2] = channels[0];
    return mc_ends_row(*at) || (mc_take_float(&at, &channels[1]) && mc_take_float(&at, &channels[2]));
}

static mc_status parse_library(material_search *search, mc_span text) {
    MC_TRY(mc_unmark_text(search->scratch, &text));
    MC_TRY(mc_check_text(text, text.start));
    material *current = NULL;
    for (const char *at = mc_skip_to_word(text.start); *at; at = mc_skip_to_word(mc_line_end(at))) {
        if (mc_take_keyword(&at, "newmtl")) {
            current = find_material(search, mc_rest_of_line(at));
        } else if (current && mc_take_keyword(&at, "kd")) {
            if (!read_diffuse(at, current->color.channels))
                return mc_refuse_line(text, at, "should hold three numbers");
        } else if (current && mc_take_keyword(&at, "d")) {
            mc_take_keyword(&at, "-halo");
            if (!mc_take_float(&at, &current->color.channels[3]))
                return mc_refuse_line(text, at, "should hold a number");
        }
    }
    return MC_OK;
}

static mc_status read_library(material_search *search, mc_span name, bool *missing) {
    *missing = mc_span_length(name) == 0 || mc_span_length(name) > NAME_MAX;
    if (*missing) return MC_OK;
    for (int n = 0; n < search->library_count; n++)
        if (mc_compare_spans(search->library_names[n], name) == 0) return MC_OK;
    if (search->library_count == MOST_LIBRARIES)
        return mc_fail(MC_ERR_UNSUPPORTED, "it names more than %d libraries of materials", MOST_LIBRARIES);
    search->library_names[search->library_count++] = name;

    char path[NAME_MAX + 1] = "";
    for (int64_t n = 0; n < mc_span_length(name); n++)
        path[n] = (char)(name.start[n] == '\\' ? '/' : name.start[n]);
    mc_buffer bytes = {0};
    int64_t size = 0;
    mc_status status = mc_read_companion(search->source, search->file, path, &bytes, &size, missing);
    if (status == MC_OK && !*missing) {
        status = parse_library(search, (mc_span){bytes.data, (char *)bytes.data + size});
        if (status != MC_OK) mc_set_message("its materials in \"%s\": %s", path, mc_last_error());
    }
    mc_buffer_free(&bytes);
    return status;
}

/* Spaces part several names, unless all of the text names a file. */
static mc_status read_libraries(material_search *search, mc_span names) {
    if (mc_span_length(names) > 2 && names.start[0] == '"' && names.end[-1] == '"')
        names = (mc_span){names.start + 1, names.end - 1};
    bool is_list, missing;
    MC_TRY(read_library(search, names, &is_list));
    for (const char *at = names.start, *end; is_list && at < names.end && *at != '#';
         at = mc_skip_blanks(end)) {
        for (end = at; end < names.end && !mc_is_white(*end);)
            end++;
        MC_TRY(read_library(search, (mc_span){at, end}, &missing));
    }
    return MC_OK;
}

static mc_status list_wanted(const mc_obj_contents *obj, material_search *search) {
    MC_TAKE(search->scratch, obj->mark_count, search->wanted);
    int64_t uses = 0;
    for (const mc_obj_mark *mark = obj->marks; mark < obj->marks + obj->mark_count; mark++)
        if (mark->kind == MC_OBJ_MATERIAL) search->wanted[uses++] = (material){mark->text, MC_NO_RAW_COLOR};
    qsort(search->wanted, uses, sizeof(material), compare_names);
    for (int64_t use = 0; use < uses; use++)
        if (use == 0 || compare_names(&search->wanted[use], &search->wanted[search->wanted_count - 1]) != 0)
            search->wanted[search->wanted_count++] = search->wanted[use];
    return MC_OK;
}

static void paint_faces(const material_search *search, mc_obj_contents *obj) {
    mc_rgba *colors = obj->all.face_colors.data, current = MC_NO_COLOR;
    const mc_obj_mark *mark = obj->marks;
    for (int64_t face = 0; face < obj->all.face_count; face++) {
        for (; mark < obj->marks + obj->mark_count && mark->face == face; mark++) {
            if (mark->kind != MC_OBJ_MATERIAL) continue;
            mc_raw_color color = find_material(search, mark->text)->color;
            current = mc_scale_color(color, 1, MC_NO_COLOR);
            obj->all.has_alpha |= !isnan(color.channels[0]) && current.alpha < UINT8_MAX;
        }
        colors[face] = current;
    }
}

mc_status mc_color_obj_faces(mc_scratch *scratch, const mc_mesh_source *source, mc_obj_contents *contents,
                             mc_mesh_file *file) {
    if (!source->path) return MC_OK;
    material_search search = {scratch, source, file};
    MC_TRY(list_wanted(contents, &search));
    if (search.wanted_count == 0) return MC_OK;
    for (const mc_obj_mark *mark = contents->marks; mark < contents->marks + contents->mark_count; mark++)
        if (mark->kind == MC_OBJ_LIBRARY) MC_TRY(read_libraries(&search, mark->text));
    MC_TRY(mc_buffer_allocate_items(contents->all.face_count, sizeof(mc_rgba), &contents->all.face_colors));
    paint_faces(&search, contents);
    return MC_OK;
}
