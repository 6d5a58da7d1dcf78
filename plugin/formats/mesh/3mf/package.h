/* What a 3MF package defines: model files, and the objects and colours in each. */
#pragma once
#include "formats/mesh/3mf/names.h"
#include "formats/mesh/placement.h"
#include "io/archive.h"
#include "io/xml.h"

typedef struct mc_3mf_model {
    const char *path; /* in the archive */
    const mc_3mf_unit *unit;
    void *resources; /* a tree for tsearch */
    struct mc_3mf_model *next;
} mc_3mf_model;

/* A component of an object, or an item of the build. */
typedef struct {
    mc_3mf_model *model;
    int64_t id;
    mc_affine transform;
} mc_3mf_use;

typedef enum {
    MC_3MF_OBJECT,
    MC_3MF_COLORS,
    MC_3MF_OTHER /* such as a texture */
} mc_3mf_kind;

typedef struct {
    int64_t id;
    mc_3mf_kind kind;
    int64_t first, count; /* an object's components, or a group's colours, in the package's lists */
    bool has_alpha;

    int64_t shape; /* of an object with a mesh, or -1 */
    bool is_built; /* objects of the type "other" are not to be made */
    bool has_color;
    mc_rgba color;
    int height; /* how deep its components nest; 0 until it is measured, and -1 meanwhile */
    mc_scene_size size;
    char name[];
} mc_3mf_resource;

typedef struct {
    const mc_mesh_source *source;
    mc_mesh_file *file;
    mc_archive *archive;
    mc_3mf_model *root, *last;
    void *models; /* a tree for tsearch */
    int64_t model_count, resource_count, unpacked_bytes;
    mc_buffer components, items, colors;
    int64_t component_count, item_count, color_count;
    mc_buffer painted;    /* whether each vertex of the open mesh has its colour */
    char application[64]; /* that wrote it */
} mc_3mf_package;

/* Opens the archive, and adds the root model. End with mc_3mf_close, also on failure. */
mc_status mc_3mf_open(mc_3mf_package *package);
void mc_3mf_close(mc_3mf_package *package);

/* Adds a model to the end of the list, unless it is there. */
mc_status mc_3mf_name_model(mc_3mf_package *package, const char *path, mc_3mf_model **model);
/* Refuses an id that the model has already. `name` may be NULL. */
mc_status mc_3mf_add_resource(mc_3mf_package *package, mc_3mf_model *model, int64_t id, mc_3mf_kind kind,
                              const char *name, mc_3mf_resource **resource);
/* NULL if there is none. */
mc_3mf_resource *mc_3mf_find_resource(const mc_3mf_model *model, int64_t id);

/* Parses a file of the package. Refuses one that would unpack to too much, before reading it. */
mc_status mc_3mf_parse(mc_3mf_package *package, const char *path, mc_xml_handlers handlers);
