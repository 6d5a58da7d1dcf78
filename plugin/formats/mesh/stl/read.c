/* Reading binary STL. Each vertex is there about six times, mostly in nearby triangles. So each run of
 * triangles drops the repeats that a small cache finds, which leaves the weld a fifth of the work. */
#include "formats/mesh/stl/stl.h"

#include <inttypes.h>

#include "core/threads.h"
#include "formats/mesh/read/words.h"

enum {
    HEADER_SIZE = MC_STL_TITLE_SIZE + sizeof(uint32_t),
    POSITION_SIZE = 3 * sizeof(float),
    RUN_FACES = 1 << 16,
    CACHE_BITS = 15,
    SNIFFED_BYTES = 1024,
    COLOR_FLAG = 1 << 15
};

typedef struct {
    uint64_t xy;
    uint32_t z;
    int32_t vertex; /* negative if the entry is empty */
} cached_position;

typedef struct {
    int64_t vertices; /* its own, and later those of the runs before it */
    uint16_t attribute_bits;
} run_summary;

typedef struct {
    const char *faces;
    int64_t face_count;
    bool weld;
    int32_t *corners;
    run_summary *runs;
    float *vertices;
} stl_reading;

static const char *position_of(const char *faces, int64_t face, int64_t corner) {
    return faces + face * MC_STL_FACE_SIZE + (corner + 1) * POSITION_SIZE;
}

static uint16_t attribute_of(const char *faces, int64_t face) {
    uint16_t attribute;
    memcpy(&attribute, position_of(faces, face, 3), sizeof attribute);
    return attribute;
}

/* Numbers the run's vertices from 0, in the order in which they appear. */
static void number_run(stl_reading reading, int64_t run, cached_position *cache) {
    int64_t end = MC_MIN((run + 1) * RUN_FACES, reading.face_count);
    int32_t count = 0;
    uint16_t attribute_bits = 0;
    memset(cache, -1, sizeof *cache << CACHE_BITS);
    for (int64_t face = run * RUN_FACES; face < end; face++) {
        attribute_bits |= attribute_of(reading.faces, face);
        MC_UNROLL
        for (int corner = 0; corner < 3; corner++) {
            const char *position = position_of(reading.faces, face, corner);
            uint64_t xy;
            uint32_t z;
            memcpy(&xy, position, sizeof xy);
            memcpy(&z, position + sizeof xy, sizeof z);
            uint64_t hash = (xy ^ xy >> 29) * 0x9e3779b97f4a7c15 + z * 0xc2b2ae3d27d4eb4f;
            cached_position *entry = &cache[hash >> (64 - CACHE_BITS)];
            int32_t known = (entry->xy == xy) & (entry->z == z) & (entry->vertex >= 0) & reading.weld;
            int32_t vertex = count ^ ((count ^ entry->vertex) & -known); /* a branch could not be predicted */
            *entry = (cached_position){xy, z, vertex};
            reading.corners[3 * face + corner] = vertex;
            count += 1 - known;
        }
    }
    reading.runs[run] = (run_summary){count, attribute_bits};
}

static mc_status number_runs(void *context, mc_tasks *tasks) {
    mc_buffer cache;
    MC_TRY(mc_buffer_allocate_items(1 << CACHE_BITS, sizeof(cached_position), &cache));
    for (int64_t run; mc_next_task(tasks, &run);)
        number_run(*(stl_reading *)context, run, cache.data);
    mc_buffer_free(&cache);
    return MC_OK;
}

/* Every use of a vertex stores the same bits, which is faster than telling the first. */
static mc_status store_runs(void *context, mc_tasks *tasks) {
    const stl_reading reading = *(stl_reading *)context;
    for (int64_t run; mc_next_task(tasks, &run);) {
        int64_t end = MC_MIN((run + 1) * RUN_FACES, reading.face_count), before = reading.runs[run].vertices;
        for (int64_t face = run * RUN_FACES; face < end; face++) {
            MC_UNROLL
            for (int corner = 0; corner < 3; corner++) {
                int64_t vertex = before + reading.corners[3 * face + corner];
                reading.corners[3 * face + corner] = (int32_t)vertex;
                memcpy(reading.vertices + 3 * vertex, position_of(reading.faces, face, corner),
                       POSITION_SIZE);
            }
        }
    }
    return MC_OK;
}

static uint8_t channel_at(int attribute, int shift) {
    int five_bits = attribute >> shift & 31;
    return (uint8_t)(five_bits << 3 | five_bits >> 2);
}

/* Magics puts "COLOR=" and the part's colour in the title, and clears the flag of a triangle that has its
 * own, with red in the lowest bits. VisCAM and SolidView set the flag, and have blue there. */
static mc_status read_colors(const mc_mesh_source *source, uint16_t attribute_bits, mc_file_shape *shape,
                             mc_file_part *part) {
    static const char key[] = "COLOR=";
    const char *stated = memmem(source->bytes, MC_STL_TITLE_SIZE - sizeof part->color, key, strlen(key));
    part->has_color = stated;
    if (stated) memcpy(&part->color, stated + strlen(key), sizeof part->color);
    if (stated && part->color.alpha == 0) part->color.alpha = UINT8_MAX;
    if (!(stated ? attribute_bits : attribute_bits & COLOR_FLAG)) return MC_OK;
    MC_TRY(mc_buffer_allocate_items(shape->face_count, sizeof(mc_rgba), &shape->face_colors));
    mc_rgba *colors = shape->face_colors.data;
    for (int64_t face = 0; face < shape->face_count; face++) {
        int attribute = attribute_of(source->bytes + HEADER_SIZE, face), red_shift = stated ? 0 : 10;
        mc_rgba own = {channel_at(attribute, red_shift), channel_at(attribute, 5),
                       channel_at(attribute, 10 - red_shift), UINT8_MAX};
        bool is_flagged = attribute & COLOR_FLAG;
        colors[face] = stated ? (is_flagged ? part->color : own) : is_flagged ? own : MC_NO_COLOR;
    }
    return MC_OK;
}

static mc_status read_faces(mc_scratch *scratch, const mc_mesh_source *source, int64_t face_count,
                            mc_mesh_file *file) {
    mc_file_shape *shape;
    mc_file_part *part;
    MC_TRY(mc_add_shape_and_part(file, &shape, &part));
    MC_TRY(mc_allocate_faces(source, face_count, 3 * face_count, shape));
    stl_reading reading = {source->bytes + HEADER_SIZE, face_count, source->weld, shape->corners.data};
    int64_t run_count = mc_ceil_div(face_count, RUN_FACES), vertex_count = 0;
    MC_TAKE(scratch, run_count, reading.runs);
    MC_TRY(mc_parallel(run_count, number_runs, &reading));
    uint16_t attribute_bits = 0;
    for (run_summary *run = reading.runs; run < reading.runs + run_count; run++) {
        vertex_count += run->vertices;
        run->vertices = vertex_count - run->vertices;
        attribute_bits |= run->attribute_bits;
    }
    MC_TRY(mc_allocate_vertices(source, vertex_count, shape));
    reading.vertices = shape->vertices.data;
    shape->is_soup = true;
    MC_TRY(mc_parallel(run_count, store_runs, &reading));
    return read_colors(source, attribute_bits, shape, part);
}

static bool is_padding(const char *bytes, int64_t size) {
    return size < MC_STL_FACE_SIZE || (!bytes[0] && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Binary files may start with "solid" too, so the length tells them, or else a zero byte. */
mc_status mc_read_stl(const mc_mesh_source *source, mc_mesh_file *file) {
    uint32_t face_count = 0;
    if (source->size >= HEADER_SIZE)
        memcpy(&face_count, source->bytes + MC_STL_TITLE_SIZE, sizeof face_count);
    int64_t needed = HEADER_SIZE + (int64_t)face_count * MC_STL_FACE_SIZE;
    if (source->size != needed && (mc_is_utf16((mc_span){source->bytes, source->bytes + source->size}) ||
                                   !memchr(source->bytes, 0, MC_MIN(source->size, SNIFFED_BYTES))))
        return mc_read_text_stl(source, file);
    if (source->size < needed || !is_padding(source->bytes + needed, source->size - needed))
        return mc_fail(MC_ERR_FORMAT,
                       "%s: binary STL of %" PRIu32 " triangles has %" PRId64 " bytes, not %" PRId64,
                       source->size < needed ? "the file is truncated or its header is wrong"
                                             : "it holds more than its header says",
                       face_count, needed, source->size);
    mc_read_title(file, source->bytes, MC_STL_TITLE_SIZE);
    mc_scratch scratch = {MC_CPU};
    return mc_scratch_end(&scratch, read_faces(&scratch, source, face_count, file));
}
