/* The vertices and triangles of one 3MF object, as they come from the parser. */
#pragma once
#include "formats/mesh/3mf/package.h"

typedef struct {
    mc_3mf_package *package;
    const mc_3mf_model *model;
    mc_3mf_resource *object;
    mc_file_shape *shape;
    const mc_3mf_resource *usual_group, *last_group; /* the object's properties, and the last triangle's */
    int64_t usual_index;
} mc_3mf_mesh;

/* Takes the object's own properties, from its attributes. The first three fields are set. */
mc_status mc_3mf_read_properties(mc_3mf_mesh *mesh, mc_xml_attributes attributes);
mc_status mc_3mf_add_vertex(mc_3mf_mesh *mesh, mc_xml_attributes attributes);
/* The object keeps one colour as long as its triangles agree. After that each vertex has that of its first
 * triangle, since splitting vertices would open the surface. */
mc_status mc_3mf_add_triangle(mc_3mf_mesh *mesh, mc_xml_attributes attributes);
