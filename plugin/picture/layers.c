#include "picture/layers.h"
#include "core/threads.h"

enum { BAND_SAMPLES = 1 << 15 };

typedef struct {
    mc_bands *bands;
    int64_t *places; /* for each run of MC_TASK_ELEMENTS faces and each band: a count, then the next place */
} sorting;

/* Counts while there is no list to fill. */
static void sort_faces(const void *context, int64_t first, int64_t end) {
    const mc_bands bands = *((const sorting *)context)->bands;
    const mc_raster raster = *bands.raster;
    int64_t *places = ((const sorting *)context)->places + first / MC_TASK_ELEMENTS * bands.count;
    for (int64_t face = first; face < end; face++) {
        mc_seen_face seen;
        if (mc_is_opaque(&raster, face) || !mc_see_face(&raster, face, &seen) || mc_is_hidden(&raster, &seen))
            continue;
        for (int64_t band = seen.bottom / bands.band_rows; band * bands.band_rows <= seen.top; band++) {
            if (bands.faces) bands.faces[places[band]] = (uint32_t)face;
            places[band]++;
        }
    }
}

mc_status mc_bands_make(mc_scratch *scratch, const mc_raster *raster, mc_bands *bands) {
    int64_t rows = raster->grain * mc_ceil_div(BAND_SAMPLES, raster->grain * raster->width);
    *bands = (mc_bands){raster, MC_MIN(rows, raster->height), mc_ceil_div(raster->height, rows)};
    if (!mc_has_translucency(raster) || raster->opacity == 0) return MC_OK;
    int64_t runs = mc_ceil_div(raster->mesh.face_count, MC_TASK_ELEMENTS), total = 0;
    sorting sorted = {bands};
    MC_TAKE_ZEROS(scratch, runs * bands->count, sorted.places);
    MC_TAKE_ZEROS(scratch, bands->count + 1, bands->starts);
    MC_TRY(mc_share_items(sort_faces, &sorted, raster->mesh.face_count, 1));
    for (int64_t band = 0; band < bands->count; bands->starts[++band] = total)
        for (int64_t run = 0; run < runs; run++) {
            int64_t *place = &sorted.places[run * bands->count + band], count = *place;
            *place = total;
            total += count;
        }
    if (total == 0) return MC_OK;
    MC_TAKE(scratch, total, bands->faces);
    return mc_share_items(sort_faces, &sorted, raster->mesh.face_count, 1);
}

static uint64_t color_sum(const mc_host_mesh *mesh, mc_hit hit) {
    uint64_t sum = 0;
    for (int corner = 0; corner < 3 && mesh->colors; corner++) {
        uint32_t color = 0;
        memcpy(&color, mesh->colors + mesh->color_channels * mc_corner(mesh, (uint32_t)hit, corner),
               mesh->color_channels);
        sum += color;
    }
    return sum;
}

/* Where two bodies share a wall, the eye leaves one before it enters the other. Faces that coincide otherwise
 * go by their colours, so that their order in the mesh does not show. */
MC_INLINE bool is_nearer(const mc_raster *raster, mc_hit a, mc_hit b) {
    if ((a ^ b) >> 32) return (a ^ MC_HIT_FRONT) > (b ^ MC_HIT_FRONT);
    return color_sum(&raster->mesh, a) > color_sum(&raster->mesh, b);
}

MC_INLINE void insert_hit(const void *context, int64_t x, int64_t y, mc_hit hit) {
    const mc_layers *layers = context;
    const mc_raster *raster = layers->bands->raster;
    if (mc_hit_z(hit) < mc_hit_z(raster->hits[y * raster->width + x])) return;
    int64_t sample = y * raster->width + x - layers->first_sample, step = layers->samples;
    mc_hit *hits = layers->hits + sample;
    int place = layers->counts[sample];
    for (; place > 0 && is_nearer(raster, hit, hits[(place - 1) * step]); place--)
        if (place < MC_MOST_LAYERS) hits[place * step] = hits[(place - 1) * step];
    if (place < MC_MOST_LAYERS) hits[place * step] = hit;
    layers->counts[sample] += layers->counts[sample] < MC_MOST_LAYERS;
}

mc_status mc_layers_gather(mc_scratch *scratch, int64_t band, mc_layers *layers) {
    const mc_bands *bands = layers->bands;
    if (!bands->faces) return MC_OK;
    layers->samples = bands->band_rows * bands->raster->width;
    layers->first_sample = band * layers->samples;
    if (!layers->hits) {
        MC_TAKE(scratch, layers->samples, layers->counts);
        MC_TAKE(scratch, layers->samples * MC_MOST_LAYERS, layers->hits);
    }
    memset(layers->counts, 0, layers->samples);
    for (int64_t place = bands->starts[band]; place < bands->starts[band + 1]; place++) {
        mc_seen_face seen;
        mc_see_face(bands->raster, bands->faces[place], &seen);
        seen.bottom = MC_MAX(seen.bottom, band * bands->band_rows);
        seen.top = MC_MIN(seen.top, (band + 1) * bands->band_rows - 1);
        mc_scan_face(&seen, bands->faces[place], insert_hit, layers);
    }
    return MC_OK;
}
