/* Reading a mesh file. A reader turns bytes into shapes, and into parts that place, name and colour them. It
 * leaves the rest to read/finish.h: checking indices and positions, triangulating, welding, moving and
 * joining. Messages give the cause alone, since the caller knows which file the user named. */
#pragma once
#include <string.h>

#include "core/memory.h"
#include "io/sources.h"

enum {
    MC_READ_PADDING = 16,    /* zero bytes after a file's own, so that a parser may look ahead */
    MC_MOST_PARTS = 1 << 20, /* and as many shapes */
    MC_PART_NAME_SIZE = 256
};
#define MC_MOST_READ_VERTICES ((int64_t)INT32_MAX)

typedef struct {
    const char *bytes;
    int64_t size;
    const char *path;    /* NULL for bytes from memory, which must lead to no file */
    int64_t max_bytes;   /* for mc_check_read_size */
    bool weld;           /* equal positions will become one vertex, so a reader may make them one sooner */
    bool as_scene;       /* the parts will stay apart */
    bool outside_folder; /* lets the file name others outside its folder */
} mc_mesh_source;

typedef struct {
    uint8_t red, green, blue, alpha; /* sRGB */
} mc_rgba;

/* Of a face that has none, and of its vertices where others have colours. */
#define MC_NO_COLOR ((mc_rgba){0, 0, 0, 0})
#define MC_PLAIN_COLOR ((mc_rgba){200, 200, 200, UINT8_MAX})

static inline bool mc_same_color(mc_rgba a, mc_rgba b) { return memcmp(&a, &b, sizeof a) == 0; }

/* Geometry in its own coordinates. All buffers are on the host, and may be larger than they need be. */
typedef struct {
    int64_t vertex_count, face_count;
    int64_t corner_count;  /* counts only with face_sizes */
    mc_buffer vertices;    /* three floats each */
    mc_buffer corners;     /* int32: the faces' vertices, from 0 */
    mc_buffer face_sizes;  /* empty if all are triangles, or int32: 3 or more corners each */
    mc_buffer normals;     /* empty, or three floats for each vertex */
    mc_buffer colors;      /* empty, or mc_rgba for each vertex */
    mc_buffer face_colors; /* empty, or mc_rgba for each face; `colors` go before them */
    bool has_alpha;        /* the file gives the colours one */
    bool is_soup; /* the file does not number its vertices, so it is welded even if it seems closed */
} mc_file_shape;

typedef struct {
    int64_t shape; /* from 0; several parts may show the same one */
    mc_affine transform;
    char name[MC_PART_NAME_SIZE]; /* UTF-8, perhaps empty */
    mc_rgba color;
    bool has_color;
} mc_file_part;

/* Zeroed, it is empty. It owns the shapes' buffers, so a reader may just fail. */
typedef struct {
    mc_buffer shapes, parts; /* of pointers, so that adding one moves no other */
    int64_t shape_count, part_count;
    mc_frame frame;
    char unit[16];
    mc_sources companions; /* the other files that were read */
} mc_mesh_file;

typedef mc_status (*mc_mesh_reader)(const mc_mesh_source *source, mc_mesh_file *file);

static inline mc_file_shape *mc_shape_of_file(const mc_mesh_file *file, int64_t index) {
    return ((mc_file_shape **)file->shapes.data)[index];
}

static inline mc_file_part *mc_part_of_file(const mc_mesh_file *file, int64_t index) {
    return ((mc_file_part **)file->parts.data)[index];
}

/* Adds an empty shape, whose index is `file->shape_count` - 1. */
mc_status mc_add_shape(mc_mesh_file *file, mc_file_shape **shape);
/* Adds a part that shows a shape where it is, with no name or colour. */
mc_status mc_add_part(mc_mesh_file *file, int64_t shape, mc_file_part **part);
/* Both of those, for a shape that is shown once. */
mc_status mc_add_shape_and_part(mc_mesh_file *file, mc_file_shape **shape, mc_file_part **part);
void mc_file_shape_free(mc_file_shape *shape);
void mc_mesh_file_free(mc_mesh_file *file);

/* Sets the counts of a shape that has no buffers yet, and allocates its vertices and corners, and its
 * face_sizes unless there are three corners to a face. Check first that the file can hold so many. */
mc_status mc_allocate_shape(const mc_mesh_source *source, int64_t vertex_count, int64_t face_count,
                            int64_t corner_count, mc_file_shape *shape);
/* The two halves of that. */
mc_status mc_allocate_vertices(const mc_mesh_source *source, int64_t count, mc_file_shape *shape);
mc_status mc_allocate_faces(const mc_mesh_source *source, int64_t count, int64_t corner_count,
                            mc_file_shape *shape);
/* Refuses more than the source's max_bytes. `what` is like "the mesh takes". */
mc_status mc_check_read_size(const mc_mesh_source *source, const char *what, int64_t bytes);

/* Cuts a long name between two characters. */
size_t mc_kept_name_length(const char *name, size_t length);
/* Also drops space at its ends. */
void mc_name_part(mc_file_part *part, const char *name, size_t length);
/* Takes the frame and the unit from a title or comment that has them, as in "SPACE=RAS UNITS=mm". Gives
 * whether it has either. */
bool mc_read_title(mc_mesh_file *file, const char *title, size_t length);

/* Reads all of a file, with MC_READ_PADDING. The caller frees `bytes`, also on failure. */
mc_status mc_read_file(const char *path, mc_buffer *bytes, int64_t *size);
/* Likewise for a file that the source names, which must lie within its folder. If `missing` is not NULL, it
 * is set in place of a failure for a file that does not exist, and for a source in memory. */
mc_status mc_read_companion(const mc_mesh_source *source, mc_mesh_file *file, const char *name,
                            mc_buffer *bytes, int64_t *size, bool *missing);
