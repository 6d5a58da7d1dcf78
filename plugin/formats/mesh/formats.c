#include "formats/mesh/formats.h"

#include <stdio.h>

#include "formats/mesh/3mf/3mf.h"
#include "formats/mesh/gltf/gltf.h"
#include "formats/mesh/obj/obj.h"
#include "formats/mesh/off/off.h"
#include "formats/mesh/ply/ply.h"
#include "formats/mesh/stl/stl.h"
#include "io/paths.h"

static const mc_mesh_format formats[] = {
    {"PLY", ".ply", mc_read_ply, &mc_ply_writer, &mc_text_ply_writer},
    {"STL", ".stl", mc_read_stl, &mc_stl_writer, &mc_text_stl_writer},
    {"OBJ", ".obj", mc_read_obj, &mc_obj_writer, &mc_obj_writer, mc_write_obj_scene, .has_companions = true},
    {"glTF", ".gltf", mc_read_gltf, .has_companions = true},
    {"GLB", ".glb", mc_read_gltf, &mc_glb_writer, NULL, mc_write_glb_scene, .has_companions = true},
    {"3MF", ".3mf", mc_read_3mf, &mc_3mf_writer, NULL, mc_write_3mf_scene},
    {"OFF", ".off", mc_read_off, &mc_off_writer, &mc_off_writer},
};
enum { FORMAT_COUNT = sizeof formats / sizeof *formats };

const mc_mesh_format *mc_mesh_format_at(int index) { return index < FORMAT_COUNT ? &formats[index] : NULL; }

static bool serves(const mc_mesh_format *format, mc_format_use use) {
    if (use == MC_TO_READ) return format->read;
    return format->write_scene || (use == MC_TO_WRITE && format->writer);
}

typedef struct {
    char text[8 * FORMAT_COUNT];
} format_list;

static format_list list_formats(mc_format_use use, bool with_dots) {
    format_list list = {""};
    for (int i = 0, length = 0; i < FORMAT_COUNT; i++)
        if (serves(&formats[i], use))
            length += snprintf(list.text + length, sizeof list.text - length, "%s%s", length ? ", " : "",
                               formats[i].extension + !with_dots);
    return list;
}

mc_status mc_mesh_format_of(const char *path, mc_format_use use, const mc_mesh_format **format) {
    if (!path) return mc_fail(MC_ERR_ARGUMENT, "the path is NULL");
    for (*format = formats; *format < formats + FORMAT_COUNT; ++*format)
        if (serves(*format, use) && mc_has_extension(path, (*format)->extension)) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "\"%s\" does not end in a %s format's extension: %s", path,
                   use == MC_TO_WRITE_SCENE ? "scene" : "mesh", list_formats(use, true).text);
}

mc_status mc_mesh_format_named(const char *name, mc_format_use use, const mc_mesh_format **format) {
    for (*format = formats; *format < formats + FORMAT_COUNT; ++*format)
        if (serves(*format, use) && strcmp(name, (*format)->extension + 1) == 0) return MC_OK;
    return mc_fail(MC_ERR_FORMAT, "the format \"%.32s\" is not one of %s", name,
                   list_formats(use, false).text);
}

mc_status mc_pick_mesh_writer(const mc_mesh_format *format, bool ascii, const mc_mesh_writer **writer) {
    *writer = ascii ? format->text_writer : format->writer;
    return *writer ? MC_OK : mc_fail(MC_ERR_ARGUMENT, "a %s file has no ASCII form", format->extension);
}

mc_status mc_mesh_writer_for(const char *path, bool ascii, const mc_mesh_writer **writer) {
    const mc_mesh_format *format = NULL;
    MC_TRY(mc_mesh_format_of(path, MC_TO_WRITE, &format));
    MC_TRY(mc_pick_mesh_writer(format, ascii, writer));
    if ((*writer)->encode_header) return MC_OK;
    return mc_fail(
        MC_ERR_UNSUPPORTED,
        "%s cannot be written slab by slab; use PLY, STL, OBJ or GLB, or save a mesh that is in memory",
        format->name);
}

mc_status mc_mesh_check_extension(const char *path) {
    const mc_mesh_format *format = NULL;
    return mc_mesh_format_of(path, MC_TO_WRITE, &format);
}
