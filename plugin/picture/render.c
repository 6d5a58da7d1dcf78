/* A picture of a mesh. Each pixel is the mean of its samples. Each face at a sample is lit by three lamps,
 * and an opaque one by only as much of the sky as the surface around it leaves open. */
#include "core/threads.h"
#include "picture/canvas.h"
#include "picture/normals.h"
#include "picture/png.h"

enum { MOST_SAMPLES = 9, PROBES = 8, PASSES = 14 };
/* The same sample of so many pixels in a row is lit at once, in vector registers. */
enum { RUN = 16 };

typedef struct {
    float x, y, z;
} triple;

/* Of a mesh that has no colour. */
static const uint8_t OUTSIDE[3] = {176, 200, 228}, INSIDE[3] = {206, 104, 92};
/* The light is nearly white, so that colours can be read against a colour bar. */
static const triple SKY = {0.36F, 0.36F, 0.38F};
static const struct {
    triple direction, color;
} lamps[] = {
    {{-0.48F, 0.6F, 0.64F}, {0.78F, 0.76F, 0.72F}},
    {{0.8F, -0.168F, 0.576F}, {0.15F, 0.16F, 0.19F}},
    {{0.768F, 0.576F, -0.28F}, {0.25F, 0.28F, 0.34F}},
};
/* Halfway between the first lamp and the eye. */
static const triple GLINT = {-0.265F, 0.3313F, 0.9055F};
/* The light that the back of a coloured face keeps, and that the furthest place loses. */
static const float BACK_LIGHT = 0.6F, DIMMING = 0.45F;
/* How far shadows reach, as a share of the picture's shorter side. */
static const double REACH = 0.07;

typedef struct {
    mc_raster raster;
    mc_bands bands;
    mc_seen_normals normals;
    const uint8_t *color; /* of the whole mesh, or NULL */
    float *heights;       /* z at the middle sample of each pixel, and in a margin; 0 for nothing */
    int64_t height_pitch;
    float reach, depth; /* in samples */
    struct {
        int32_t offset[PROBES];     /* in `heights` */
        float x[PROBES], y[PROBES]; /* from the sample */
    } probes[MOST_SAMPLES];
    mc_canvas canvas;
} scene;

MC_INLINE float dot(triple a, triple b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

/* a + scale b */
MC_INLINE triple add(triple a, float scale, triple b) {
    return (triple){a.x + scale * b.x, a.y + scale * b.y, a.z + scale * b.z};
}

static void note_heights(const void *context, int64_t first, int64_t end) {
    const scene *s = context;
    int64_t grain = s->raster.grain;
    for (int64_t y = first; y < end; y++)
        for (int64_t x = 0; x < s->canvas.width; x++)
            s->heights[y * s->height_pitch + x] =
                mc_hit_z(s->raster.hits[(y * grain + grain / 2) * s->raster.width + x * grain + grain / 2]);
}

/* The samples of a pixel share one sunflower spiral of probes between them. */
static mc_status prepare_shadows(mc_scratch *scratch, scene *s) {
    const double golden_angle = 2.399963229728653;
    int grain = (int)s->raster.grain, samples = grain * grain, middle = grain / 2;
    double reach = REACH * (double)MC_MIN(s->canvas.width, s->canvas.height);
    int64_t margin = (int64_t)reach + 2;
    s->reach = (float)(reach * grain);
    s->height_pitch = s->canvas.width + 2 * margin + RUN;
    MC_TAKE_ZEROS(scratch, s->height_pitch * (s->canvas.height + 2 * margin), s->heights);
    s->heights += margin * s->height_pitch + margin;
    for (int i = 0; i < samples * PROBES; i++) {
        double radius = 1 + reach * pow((i + 0.5) / (samples * PROBES), 1.4);
        int64_t x = lround(radius * cos(i * golden_angle)), y = lround(radius * sin(i * golden_angle));
        int sample = i % samples, row = sample / grain, probe = i / samples;
        s->probes[sample].offset[probe] = (int32_t)(y * s->height_pitch + x);
        s->probes[sample].x[probe] = (float)(x * grain + middle - sample % grain);
        s->probes[sample].y[probe] = (float)(y * grain + middle - row);
    }
    return mc_share_items(note_heights, s, s->canvas.height, s->raster.width);
}

/* What is seen at a run of samples. Where that is nothing, the opacity is 0. */
typedef struct {
    float normal[3][RUN]; /* on the eye's side */
    float color[3][RUN], opacity[RUN], z[RUN];
    float light[RUN];  /* the share that this side of the face keeps */
    float hidden[RUN]; /* the share of the sky */
} surfaces;

MC_INLINE triple color_of(const uint8_t *bytes) { return (triple){bytes[0], bytes[1], bytes[2]}; }

MC_INLINE void find_surface(const scene *s, mc_hit hit, int64_t x, int64_t y, surfaces *run, int place) {
    const mc_host_mesh *mesh = &s->raster.mesh;
    const uint32_t face = hit;
    const int64_t vertices[3] = {mc_corner(mesh, face, 0), mc_corner(mesh, face, 1),
                                 mc_corner(mesh, face, 2)};
    float weights[3], total = 0, sharp = 0, clearness = 0;
    triple normal = {0}, color = {0};
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        weights[n] =
            (float)mc_area_to(x * MC_SUBSAMPLES, y * MC_SUBSAMPLES, s->raster.points[vertices[(n + 1) % 3]],
                              s->raster.points[vertices[(n + 2) % 3]]);
        total += weights[n];
    }
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        float share = weights[n] * (1 / total),
              is_smooth = s->normals.kinds[vertices[n]] == MC_VERTEX_SMOOTH ? 1.0F : 0.0F;
        const float *direction = s->normals.directions + 3 * vertices[n];
        normal = add(normal, share * is_smooth, (triple){direction[0], direction[1], direction[2]});
        sharp += share * (1 - is_smooth);
        if (!mesh->colors) continue;
        const uint8_t *own = mesh->colors + mesh->color_channels * vertices[n];
        color = add(color, share, color_of(own));
        if (mesh->color_channels == 4) clearness += share * (float)(UINT8_MAX - own[3]) * (1.0F / UINT8_MAX);
    }
    if (sharp > 0) {
        mc_vector flat = mc_vector_unit(mc_seen_cross(&s->raster, face));
        normal = add(normal, sharp, (triple){(float)flat.x, (float)flat.y, (float)flat.z});
    }
    bool is_front = hit & MC_HIT_FRONT, is_marked = !mesh->colors && !s->color && s->raster.opacity == 1;
    if (!mesh->colors) color = color_of(s->color ? s->color : is_marked && !is_front ? INSIDE : OUTSIDE);
    float side = is_front ? 1 : -1;
    run->normal[0][place] = side * normal.x;
    run->normal[1][place] = side * normal.y;
    run->normal[2][place] = side * normal.z;
    run->color[0][place] = color.x;
    run->color[1][place] = color.y;
    run->color[2][place] = color.z;
    run->opacity[place] = s->raster.opacity * (1 - clearness);
    run->z[place] = mc_hit_z(hit);
    run->light[place] = is_front || is_marked ? 1 : BACK_LIGHT;
}

/* `x` and `y` are those of the first sample. False if nothing is seen. */
static bool find_surfaces(const scene *s, const mc_hit hits[RUN], int64_t x, int64_t y, surfaces *run) {
    mc_hit any = 0;
    for (int n = 0; n < RUN; n++)
        any |= hits[n];
    if (!any) return false;
    *run = (surfaces){0};
    for (int n = 0; n < RUN; n++)
        if (hits[n]) find_surface(s, hits[n], x + n * s->raster.grain, y, run, n);
#pragma omp simd
    for (int n = 0; n < RUN; n++) {
        triple normal = {run->normal[0][n], run->normal[1][n], run->normal[2][n]};
        float scale = 1 / sqrtf(dot(normal, normal) + 1e-30F);
        run->normal[0][n] *= scale;
        run->normal[1][n] *= scale;
        run->normal[2][n] *= scale;
    }
    return true;
}

/* What stands above the tangent plane hides sky, unless it is far in front. */
static void cast_shadows(const scene *s, const float *heights, int sample, surfaces *run) {
    float falloff = 1 / (9 * s->reach * s->reach);
    for (int probe = 0; probe < PROBES; probe++) {
        const float *others = heights + s->probes[sample].offset[probe];
        float x = s->probes[sample].x[probe], y = s->probes[sample].y[probe];
#pragma omp simd
        for (int n = 0; n < RUN; n++) {
            float above = others[n] - run->z[n], square = x * x + y * y + above * above;
            float rise = x * run->normal[0][n] + y * run->normal[1][n] + above * run->normal[2][n];
            float share = rise / (PROBES * sqrtf(square + 1) * (1 + square * falloff));
            run->hidden[n] += ((rise > 0) & (others[n] > 0)) ? share : 0;
        }
    }
}

typedef struct {
    float color[3][RUN], opacity[RUN]; /* as in mc_paint */
} paints;

/* Lights the surfaces, and puts them behind what is there. The square of a colour stands for its light. */
static void paint_behind(const scene *s, const surfaces *run, paints *front) {
    float top = 1 + s->depth, per_depth = 1 / (s->depth + s->reach);
#pragma omp simd
    for (int n = 0; n < RUN; n++) {
        triple normal = {run->normal[0][n], run->normal[1][n], run->normal[2][n]};
        float open = (1 - run->hidden[n]) * (1 - run->hidden[n]) * (1 - run->hidden[n]);
        float lit = 0.15F + 0.85F * open, glint = dot(normal, GLINT);
        triple light = add((triple){0}, open * (0.7F + 0.3F * normal.y), SKY);
        MC_UNROLL
        for (size_t i = 0; i < sizeof lamps / sizeof *lamps; i++) {
            float facing = dot(normal, lamps[i].direction);
            light = add(light, lit * MC_MAX(facing, 0), lamps[i].color);
        }
        glint = MC_MAX(glint, 0.7F); /* lower ones would end as slow denormal numbers */
        MC_UNROLL
        for (int squarings = 0; squarings < 6; squarings++)
            glint *= glint;
        glint *= 0.14F * UINT8_MAX * UINT8_MAX * lit;
        float distance = (top - run->z[n]) * per_depth, share = (1 - front->opacity[n]) * run->opacity[n];
        float kept = run->light[n] * (1 - DIMMING * distance * distance);
        MC_UNROLL
        for (int channel = 0; channel < 3; channel++) {
            float color = run->color[channel][n], own = channel == 0   ? light.x
                                                        : channel == 1 ? light.y
                                                                       : light.z;
            float level = sqrtf(fabsf(kept * (color * color * own + glint)));
            front->color[channel][n] += share * MC_MIN(level, UINT8_MAX);
        }
        front->opacity[n] += share;
    }
}

/* Behind this, nothing changes a pixel. */
static const float SOLID = 1 - 1.0F / 1024;

/* Adds one sample of each of `count` pixels to their sums. */
static void shade_samples(const scene *s, const mc_layers *layers, int64_t column, int64_t row, int sample,
                          int count, mc_paint sums[RUN]) {
    int64_t grain = s->raster.grain, x = column * grain + sample % grain, y = row * grain + sample / grain;
    int64_t first = y * s->raster.width + x;
    mc_hit hits[RUN] = {0};
    paints seen = {0};
    surfaces run;
    for (int layer = 0; layers->hits; layer++) {
        for (int n = 0; n < count; n++) {
            int64_t at = first + n * grain - layers->first_sample;
            bool shows = layer < layers->counts[at] && seen.opacity[n] < SOLID;
            hits[n] = shows ? layers->hits[layer * layers->samples + at] : 0;
        }
        if (!find_surfaces(s, hits, x, y, &run)) break;
        paint_behind(s, &run, &seen);
    }
    for (int n = 0; n < count; n++)
        hits[n] = s->raster.hits[first + n * grain];
    if (find_surfaces(s, hits, x, y, &run)) {
        cast_shadows(s, s->heights + row * s->height_pitch + column, sample, &run);
        paint_behind(s, &run, &seen);
    }
    for (int n = 0; n < count; n++)
        sums[n] =
            mc_paint_add(sums[n], 1 / (float)(grain * grain),
                         (mc_paint){seen.color[0][n], seen.color[1][n], seen.color[2][n], seen.opacity[n]});
}

static void shade_row(const scene *s, const mc_layers *layers, int64_t row) {
    const uint8_t *color = s->raster.camera.background;
    const mc_paint background = mc_paint_of(color, (float)color[3] / UINT8_MAX);
    for (int64_t column = 0; column < s->canvas.width; column += RUN) {
        int count = (int)MC_MIN(s->canvas.width - column, RUN);
        mc_paint sums[RUN] = {0};
        for (int sample = 0; sample < s->raster.grain * s->raster.grain; sample++)
            shade_samples(s, layers, column, row, sample, count, sums);
        for (int n = 0; n < count; n++)
            mc_canvas_set(&s->canvas, column + n, s->canvas.height - 1 - row,
                          mc_paint_over(sums[n], background));
    }
}

static mc_status shade_bands(void *context, mc_tasks *tasks) {
    const scene *s = context;
    int64_t rows = s->bands.band_rows / s->raster.grain;
    mc_scratch scratch = {0};
    mc_layers layers = {&s->bands};
    mc_status status = MC_OK;
    for (int64_t band;
         mc_next_task(tasks, &band) && (status = mc_layers_gather(&scratch, band, &layers)) == MC_OK;)
        for (int64_t row = band * rows; row < MC_MIN((band + 1) * rows, s->canvas.height); row++)
            shade_row(s, &layers, row);
    return mc_scratch_end(&scratch, status);
}

static mc_status draw(mc_scratch *scratch, scene *s, mc_array *picture) {
    const mc_camera *camera = &s->raster.camera;
    mc_shape shape = {3, {camera->height, camera->width, camera->background[3] < UINT8_MAX ? 4 : 3}};
    MC_TRY(mc_empty(&shape, MC_UINT8, MC_CPU, picture));
    MC_TRY(mc_canvas_open(picture, &s->canvas));
    mc_expect_passes(PASSES, 0);
    MC_TRY(mc_rasterise(scratch, &s->raster));
    s->depth = (float)(camera->depth / camera->pixel_size * (double)s->raster.grain);
    MC_TRY(mc_bands_make(scratch, &s->raster, &s->bands));
    MC_TRY(mc_find_seen_normals(scratch, &s->bands, &s->normals));
    MC_TRY(prepare_shadows(scratch, s));
    mc_expect_passes(1, 0);
    return mc_parallel(s->bands.count, shade_bands, s);
}

mc_status mc_mesh_draw(const mc_mesh *mesh, const mc_camera *camera, const mc_array *marks, const char *path,
                       mc_array *picture) {
    if (path) MC_TRY(mc_image_check(&(mc_image){NULL, camera->height, camera->width}, path));
    scene s = {.raster = {.camera = *camera, .opacity = (float)camera->opacity}};
    MC_TRY(mc_host_mesh_open(mesh, MC_MESH_VERTICES | MC_MESH_FACES | MC_MESH_COLORS, &s.raster.mesh));
    if (!mesh->colors && mesh->color_channels) s.color = mesh->color;
    if (s.color && mesh->color_channels == 4) s.raster.opacity *= (float)mesh->color[3] / UINT8_MAX;
    mc_scratch scratch = {0};
    mc_array result = {0};
    mc_status status = mc_scratch_end(&scratch, draw(&scratch, &s, &result));
    mc_host_mesh_close(&s.raster.mesh);
    if (status == MC_OK && marks) status = mc_paint_marks(&result, marks);
    if (status == MC_OK && path) status = mc_save_image(&result, path);
    if (picture) return mc_array_deliver(status, &result, picture);
    mc_array_release(&result);
    return status;
}

mc_status mc_mesh_render(const mc_mesh *mesh, const char *path, const mc_render_options *options) {
    const mc_render_options defaults = {0};
    mc_camera camera;
    if (!path) return mc_fail(MC_ERR_ARGUMENT, "the path is NULL");
    MC_TRY(mc_camera_aim(mesh, options ? options : &defaults, 0, 0, &camera));
    return mc_mesh_draw(mesh, &camera, NULL, path, NULL);
}
