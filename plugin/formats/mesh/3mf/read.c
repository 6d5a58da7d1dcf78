/* Makes a part of each mesh that the build's items come to. The build is measured before any is made. */
#include "formats/mesh/3mf/3mf.h"

#include <inttypes.h>
#include <stdio.h>

#include "formats/mesh/3mf/model.h"
#include "kernels/common/core/base.h"
#include "volume/lengths.h"

enum { DEEPEST = 64 };

static const mc_3mf_use *component_of(const mc_3mf_package *package, const mc_3mf_resource *object,
                                      int64_t n) {
    return (const mc_3mf_use *)package->components.data + object->first + n;
}

static void add_size(mc_scene_size *total, mc_scene_size more) {
    total->rows += more.rows;
    total->parts += more.parts;
    total->steps += more.steps + 1;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static mc_status measure(const mc_3mf_package *package, const mc_3mf_use *use, int depth,
                         mc_3mf_resource **found) {
    mc_3mf_resource *object = *found = mc_3mf_find_resource(use->model, use->id);
    if (!object || object->kind != MC_3MF_OBJECT)
        return mc_fail(MC_ERR_FORMAT, "it names object %" PRId64 ", but \"%.200s\" has none with that id",
                       use->id, use->model->path);
    if (object->height < 0)
        return mc_fail(MC_ERR_FORMAT, "object %" PRId64 " is a component of itself", use->id);
    if (depth + MC_MAX(object->height, 1) > DEEPEST)
        return mc_fail(MC_ERR_UNSUPPORTED, "its components are nested more than %d deep", DEEPEST);
    if (object->height) return MC_OK;

    if (object->shape >= 0 && object->is_built) {
        const mc_file_shape *shape = mc_shape_of_file(package->file, object->shape);
        object->size =
            (mc_scene_size){(double)(shape->vertex_count + shape->face_count), shape->vertex_count > 0};
    }
    int height = 1;
    object->height = -1;
    for (int64_t n = 0; n < object->count; n++) {
        mc_3mf_resource *inner;
        MC_TRY(measure(package, component_of(package, object, n), depth + 1, &inner));
        add_size(&object->size, inner->size);
        height = MC_MAX(height, inner->height + 1);
    }
    object->height = height;
    return MC_OK;
}

static mc_status check_build(const mc_3mf_package *package) {
    mc_scene_size size = {0};
    for (int64_t n = 0; n < package->item_count; n++) {
        mc_3mf_resource *object;
        MC_TRY(measure(package, (const mc_3mf_use *)package->items.data + n, 0, &object));
        add_size(&size, object->size);
    }
    int64_t stored = 0;
    for (int64_t n = 0; n < package->file->shape_count; n++)
        stored +=
            mc_shape_of_file(package->file, n)->vertex_count + mc_shape_of_file(package->file, n)->face_count;
    if (stored > 0 && size.parts == 0)
        return mc_fail(MC_ERR_FORMAT, "it has meshes, but its build uses none");
    return mc_check_scene_size(package->source, size, stored);
}

static double angstroms_of(const mc_3mf_unit *unit) {
    return unit->own_count * mc_find_length(unit->own_name, strlen(unit->own_name))->angstroms;
}

static void scale_axes(mc_affine *affine, double scale) {
    for (int cell = 0; cell < 9; cell++)
        affine->rows[cell / 3][cell % 3] *= scale;
}

/* What an object inherits from those that it is a component of. */
typedef struct {
    mc_affine transform;
    const mc_3mf_unit *unit;
    const char *name;
} surroundings;

/* NOLINTNEXTLINE(misc-no-recursion) */
static mc_status place(const mc_3mf_package *package, const mc_3mf_use *use, const surroundings *outer) {
    const mc_3mf_resource *object = mc_3mf_find_resource(use->model, use->id);
    if (object->size.parts == 0) return MC_OK;
    surroundings own = {mc_affine_product(&outer->transform, &use->transform), use->model->unit,
                        *object->name ? object->name : outer->name};
    if (own.unit != outer->unit)
        scale_axes(&own.transform, angstroms_of(own.unit) / angstroms_of(outer->unit));
    for (int64_t n = 0; n < object->count; n++)
        MC_TRY(place(package, component_of(package, object, n), &own));
    if (object->shape < 0) return MC_OK;

    mc_file_part *part;
    MC_TRY(mc_add_part(package->file, object->shape, &part));
    part->transform = own.transform;
    part->color = object->color;
    part->has_color = object->has_color && !mc_shape_of_file(package->file, object->shape)->colors.data;
    mc_name_part(part, own.name, MC_PART_NAME_SIZE);
    return MC_OK;
}

/* A file must have a unit, so ours say millimeter for one that 3MF lacks, or none, and the truth in their
 * title. */
static void take_space(const mc_3mf_package *package) {
    mc_mesh_file *file = package->file;
    const mc_3mf_unit *unit = package->root->unit;
    bool is_own = mc_is_own_title(package->application);
    if (is_own) mc_read_title(file, package->application, strlen(package->application));
    if (!is_own || unit != &mc_3mf_units[0] || mc_3mf_unit_for(file->unit))
        (void)snprintf(file->unit, sizeof file->unit, "%s", unit->own_name);
}

static mc_status read_package(mc_3mf_package *package) {
    MC_TRY(mc_3mf_open(package));
    MC_TRY(mc_3mf_read_model(package, package->root));
    for (mc_3mf_model *model = package->root->next; model; model = model->next)
        MC_TRY(mc_3mf_read_model(package, model));
    MC_TRY(check_build(package));
    take_space(package);
    surroundings build = {MC_IDENTITY, package->root->unit, ""};
    scale_axes(&build.transform, build.unit->own_count);
    for (int64_t n = 0; n < package->item_count; n++)
        MC_TRY(place(package, (const mc_3mf_use *)package->items.data + n, &build));
    return MC_OK;
}

mc_status mc_read_3mf(const mc_mesh_source *source, mc_mesh_file *file) {
    mc_3mf_package package = {source, file};
    mc_status status = read_package(&package);
    mc_3mf_close(&package);
    return status;
}
