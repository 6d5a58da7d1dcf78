#include "formats/mesh/space.h"
#include "mesh/host_mesh.h"
#include "volume/lengths.h"

#include <stdio.h>

#define KNOWN_UNITS "km, m, inch, cm, mm, um, nm, angstrom or pm"

enum { UNIT_SIZE = sizeof((mc_volume_info *)0)->unit };

static const mc_length *length_named(const char *name) { return mc_find_length(name, strlen(name)); }

mc_status mc_unit_check(const char *unit) {
    if (length_named(unit)) return MC_OK;
    return mc_fail(MC_ERR_ARGUMENT, "cannot convert to the unit \"%.32s\"; use " KNOWN_UNITS, unit);
}

/* NULL to leave the numbers as they are. A cell or a molecule at its true size would be too small to see. */
static const char *customary_unit(mc_frame frame, const mc_length *own, mc_unit_custom custom) {
    bool is_patient = frame != MC_FRAME_NONE,
         is_tangible = own && own->angstroms >= length_named("mm")->angstroms;
    if (!is_patient && (!is_tangible || custom == MC_ANY_UNIT)) return NULL;
    return custom == MC_METRES_BY_NODE ? "m" : "mm";
}

/* A unit may be any text, and must not end a comment or a JSON string. */
static void write_title(const char *unit, mc_file_space *file) {
    static const char *const frames[] = {
        [MC_FRAME_NONE] = "", [MC_FRAME_RAS] = " SPACE=RAS", [MC_FRAME_LPS] = " SPACE=LPS"};
    char word[UNIT_SIZE];
    (void)snprintf(word, sizeof word, "%s", unit);
    for (char *c = word; *c; c++)
        if (!((*c >= 'a' && *c <= 'z') || (*c >= 'A' && *c <= 'Z') || (*c >= '0' && *c <= '9'))) *c = '_';
    (void)snprintf(file->title, sizeof file->title, "mooncube%s%s%s", frames[file->frame],
                   *word ? " UNITS=" : "", word);
}

static mc_status choose_unit(mc_mesh_space own, const char *wanted, mc_unit_custom custom,
                             mc_file_space *file) {
    const char *name = own.unit && *own.unit ? own.unit : own.frame != MC_FRAME_NONE ? "mm" : "";
    const mc_length *from = length_named(name);
    if (!wanted) wanted = customary_unit(own.frame, from, custom);
    if (!wanted) {
        write_title(from ? from->name : name, file);
        return MC_OK;
    }
    MC_TRY(mc_unit_check(wanted));
    const mc_length *to = length_named(wanted);
    if (!*name)
        return mc_fail(MC_ERR_ARGUMENT, "the mesh has no unit to convert from; set its unit if you know it");
    if (!from)
        return mc_fail(MC_ERR_ARGUMENT,
                       "cannot convert the mesh's unit \"%.32s\" to %s; set it to " KNOWN_UNITS, name,
                       to->name);
    *(custom == MC_METRES_BY_NODE ? &file->node_scale : &file->stored.scale) =
        from->angstroms / to->angstroms;
    file->stored.scaled = file->stored.scale != 1;
    write_title(to->name, file);
    return MC_OK;
}

mc_status mc_choose_file_space(mc_mesh_space own, mc_mesh_space wanted, mc_unit_custom custom,
                               mc_file_space *file) {
    MC_TRY(mc_frame_check(own.frame));
    MC_TRY(mc_frame_check(wanted.frame));
    if (wanted.frame != MC_FRAME_NONE && own.frame == MC_FRAME_NONE)
        return mc_fail(MC_ERR_ARGUMENT,
                       "the mesh has no frame to convert from; set its frame if you know it");
    mc_frame frame = wanted.frame == MC_FRAME_NONE ? own.frame : wanted.frame;
    *file = (mc_file_space){frame, {.turned = frame != own.frame, .scale = 1}, .node_scale = 1};
    return choose_unit(own, wanted.unit, custom, file);
}
