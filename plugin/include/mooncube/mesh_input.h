/* Part of mooncube.h: reading meshes from STL, PLY, OBJ, OFF, glTF, GLB and 3MF files, by the rules in
 * docs/reference/mesh-files.md. Options may be NULL. A result's `normals` and `colors` may be NULL, and are
 * used only if the mesh has them. Its vertex map is not used. */

/* All zeros is the default. */
typedef struct {
    mc_device device;
    int64_t index_base;  /* the number that faces give the first vertex: 0 or 1 */
    bool keeps_repeats;  /* does not weld vertices that have the same position */
    bool outside_folder; /* lets the file name materials and buffers outside its own folder */
    uint64_t reserved[4];
} mc_mesh_load_options;

typedef struct {
    const char *format; /* such as "STL"; static */
    int64_t part_count; /* in the file */
    mc_frame frame;
    char unit[16];  /* empty if the file names none */
    char name[256]; /* likewise; a longer one is cut */
    uint8_t color[4];
    uint8_t color_channels; /* how many of those are set: 0, 3 or 4 */
    bool has_normals, has_colors;
    uint64_t reserved[4];
} mc_mesh_info;

/* All parts of the file as one mesh, with float32 vertices and int32 faces. */
MC_API mc_status mc_load_mesh(const char *path, const mc_mesh_load_options *options,
                              const mc_mesh_result *result, mc_mesh_info *info);
/* Likewise, for a format such as "stl". Opens no file, and keeps no pointer to `bytes`. MC_ERR_UNSUPPORTED if
 * they, what they unpack to or the mesh exceed `max_bytes`. */
MC_API mc_status mc_decode_mesh(const void *bytes, int64_t size, const char *format, int64_t max_bytes,
                                const mc_mesh_load_options *options, const mc_mesh_result *result,
                                mc_mesh_info *info);

/* A mesh for each part of a file. */
typedef struct mc_loaded_scene mc_loaded_scene;
/* On MC_OK, end with mc_loaded_scene_free. */
MC_API mc_status mc_load_scene(const char *path, const mc_mesh_load_options *options,
                               mc_loaded_scene **scene);
MC_API int64_t mc_loaded_scene_count(const mc_loaded_scene *scene);
/* Hands over a mesh, once. */
MC_API mc_status mc_loaded_scene_take(mc_loaded_scene *scene, int64_t index, const mc_mesh_result *result,
                                      mc_mesh_info *info);
/* Accepts NULL. */
MC_API void mc_loaded_scene_free(mc_loaded_scene *scene);

MC_API mc_status mc_load_mesh_start(const char *path, const mc_mesh_load_options *options, mc_job **job);
MC_API mc_status mc_decode_mesh_start(const void *bytes, int64_t size, const char *format, int64_t max_bytes,
                                      const mc_mesh_load_options *options, mc_job **job);
/* For either of those. */
MC_API mc_status mc_load_mesh_finish(mc_job *job, const mc_mesh_result *result, mc_mesh_info *info);

MC_API mc_status mc_load_scene_start(const char *path, const mc_mesh_load_options *options, mc_job **job);
MC_API mc_status mc_load_scene_finish(mc_job *job, mc_loaded_scene **scene);
