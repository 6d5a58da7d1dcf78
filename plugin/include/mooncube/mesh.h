/* Part of mooncube.h: triangle meshes. */

/* Which way a patient's axes point: to the right, anterior, superior, or to the left, posterior, superior. */
typedef enum { MC_FRAME_NONE, MC_FRAME_RAS, MC_FRAME_LPS } mc_frame;

/* Borrowed arrays: any views, on one device. A call that reads faces refuses one that names no vertex. */
typedef struct {
    const mc_array *vertices; /* (n, 3), read as float32 */
    const mc_array *faces;    /* (m, 3) int32 or int64, counter-clockwise seen from outside */
    const mc_array *normals;  /* NULL, or like the vertices */
    int64_t index_base;       /* the number that faces give the first vertex */
    mc_frame frame;
    const char *unit;       /* of the coordinates, such as "mm"; NULL or empty for none */
    const mc_array *colors; /* NULL, or (n, 3) or (n, 4) uint8: each vertex's red, green, blue and opacity */
    const char *name;       /* may be NULL */
    uint8_t color[4];       /* of the whole mesh */
    uint8_t color_channels; /* how many of those are set: 0, 3 or 4 */
    uint8_t reserved[3];
} mc_mesh;

/* Checks and copies a mesh whose faces may have any type that holds whole numbers. Gives float32 vertices
 * and normals, and faces of int32 or, where the numbers need it, int64.
 * `normals` is used only if the source has them. Colors are checked, and mc_copy copies them. */
MC_API mc_status mc_mesh_copy(const mc_mesh *source, mc_array *vertices, mc_array *faces, mc_array *normals);

/* These two sum in float64, in an order that depends on neither the device nor the thread count. */
MC_API mc_status mc_mesh_area(const mc_mesh *mesh, double *area);
/* Positive if the faces point outwards. MC_ERR_ARGUMENT unless the surface is closed: each edge, known by the
 * positions of its ends, is used as often one way as the other. */
MC_API mc_status mc_mesh_volume(const mc_mesh *mesh, double *volume);

typedef struct {
    double min[3], max[3];
} mc_bounds;
/* Of all vertices. With none, min is infinity and max its negative; a NaN makes its axis NaN. */
MC_API mc_status mc_mesh_bounds(const mc_mesh *mesh, mc_bounds *bounds);

/* Whether every edge joins two different vertex numbers and is used exactly once in each direction. */
MC_API mc_status mc_mesh_is_closed(const mc_mesh *mesh, bool *closed);

typedef enum {
    MC_MESH_BOUNDARY_EDGES,  /* used by one triangle */
    MC_MESH_BRANCHING_EDGES, /* used by more than two */
    MC_MESH_FLIPPED_EDGES,   /* used by two, in the same direction */
    MC_MESH_PINCHES,         /* vertices whose triangles form several fans */
    MC_MESH_INVERTED_PIECES, /* sought only in a closed mesh */
    MC_MESH_CROSSINGS,       /* triangles that cross or touch another */
    MC_MESH_DEGENERATE,      /* triangles with no area */
    MC_MESH_FAULT_KINDS
} mc_mesh_fault_kind;

typedef struct {
    int64_t count;
    double position[3]; /* of the first, if there is any */
} mc_mesh_fault;

typedef struct {
    bool printable, closed, manifold, outward;
    int64_t pieces, cavities, euler;
    double area, volume; /* the volume is NaN unless the mesh is closed */
    mc_mesh_fault faults[MC_MESH_FAULT_KINDS];
    uint64_t reserved[16];
} mc_mesh_report;

/* Whether the mesh can be printed, by the rules in docs/reference/checking-meshes.md.
 * `faulty_faces`, which may be NULL, becomes (MC_MESH_FAULT_KINDS, m) bool on the mesh's device: which faces
 * have each kind of fault. Refuses a vertex that is not finite. */
MC_API mc_status mc_mesh_check(const mc_mesh *mesh, mc_mesh_report *report, mc_array *faulty_faces);

/* All zeros is the default. */
typedef struct {
    mc_frame frame;   /* to convert to; MC_FRAME_NONE keeps the mesh's own */
    bool ascii;       /* PLY or STL as text. OBJ always is, and GLB and 3MF cannot be */
    const char *unit; /* to convert to; NULL for the format's choice: see docs/reference/mesh-files.md */
    uint64_t reserved[3];
} mc_mesh_save_options;

/* MC_ERR_FORMAT unless the path ends in .ply, .stl, .obj, .glb or .3mf, in any letter case. */
MC_API mc_status mc_mesh_check_extension(const char *path);
/* Fails as mc_mesh_save would on a path that cannot be written, and leaves nothing behind. */
MC_API mc_status mc_mesh_check_destination(const char *path);
/* Writes the format that the extension names, whole or not at all. Refuses a vertex that is not finite.
 * `options` may be NULL. */
MC_API mc_status mc_mesh_save(const mc_mesh *mesh, const char *path, const mc_mesh_save_options *options);

/* MC_ERR_FORMAT unless the path ends in .glb, .3mf or .obj, in any letter case. */
MC_API mc_status mc_scene_check_extension(const char *path);
/* Writes `count` meshes, which may be on any devices, with their names and colours. They are converted to the
 * first frame and the first unit that any has, and the rest is as for mc_mesh_save. */
MC_API mc_status mc_scene_save(const mc_mesh *meshes, int64_t count, const char *path,
                               const mc_mesh_save_options *options);
