/* A picture of a mesh. Each pixel is the mean of a square of samples, and each sample is lit by three lamps
 * and by as much of the sky as the surface around it leaves open. */
#include "core/threads.h"
#include "mesh/host_mesh.h"
#include "picture/png.h"
#include "picture/raster.h"

enum { MOST_GRAIN = 3, PROBES = 8, ROW_COST = MC_TASK_ELEMENTS / 4, FINE_PIXELS = 1 << 21 };

/* Colours are in linear light. */
static const mc_vector BACKGROUND = {0.014, 0.018, 0.028}, OUTSIDE = {0.88, 0.76, 0.58},
                       INSIDE = {0.62, 0.3, 0.24};
static const mc_vector SKY = {0.3, 0.32, 0.38};
static const struct {
    mc_vector direction, colour;
} lamps[] = {
    {{-0.48, 0.6, 0.64}, {0.8, 0.74, 0.66}},
    {{0.8, -0.168, 0.576}, {0.1, 0.14, 0.24}},
    {{0.768, 0.576, -0.28}, {0.2, 0.27, 0.42}},
};
/* Halfway between the first lamp and the eye. */
static const mc_vector GLINT = {-0.265, 0.3313, 0.9055};
/* Below this cosine between a vertex's normal and any of its faces, the vertex is drawn sharp. */
static const double CREASE = 0.87;
/* How far shadows reach, as a share of the picture's shorter side. */
static const double REACH = 0.07;

typedef struct {
    mc_raster raster;
    int64_t width, height, grain; /* a pixel has `grain` by `grain` samples */
    float *normals;
    float *heights; /* z at the middle sample of each pixel; 0 for nothing */
    double reach;
    struct {
        int x, y;
    } probes[MOST_GRAIN * MOST_GRAIN][PROBES]; /* for each sample of a pixel, offsets in pixels */
    uint8_t *pixels;
} picture;

/* The samples of a pixel share one sunflower spiral of probes between them. */
static void spread_probes(picture *p) {
    const double golden_angle = 2.399963229728653;
    int samples = (int)(p->grain * p->grain);
    double reach = REACH * (double)MC_MIN(p->width, p->height);
    p->reach = reach * (double)p->grain;
    for (int i = 0; i < samples * PROBES; i++) {
        double radius = 1 + reach * pow((i + 0.5) / (samples * PROBES), 1.4);
        p->probes[i % samples][i / samples].x = (int)lround(radius * cos(i * golden_angle));
        p->probes[i % samples][i / samples].y = (int)lround(radius * sin(i * golden_angle));
    }
}

static int64_t middle_sample(const picture *p, int64_t pixel) { return pixel * p->grain + p->grain / 2; }

static void note_heights(const void *context, int64_t first, int64_t end) {
    const picture *p = context;
    for (int64_t y = first; y < end; y++)
        for (int64_t x = 0; x < p->width; x++)
            p->heights[y * p->width + x] =
                mc_hit_z(p->raster.hits[middle_sample(p, y) * p->raster.width + middle_sample(p, x)]);
}

/* From 0 to 1. What stands above the tangent plane hides sky, unless it is far in front. */
static double openness(const picture *p, int64_t column, int64_t row, int sample, mc_vector at,
                       mc_vector normal) {
    double hidden = 0;
    for (int i = 0; i < PROBES; i++) {
        int64_t x = column + p->probes[sample][i].x, y = row + p->probes[sample][i].y;
        if (x < 0 || x >= p->width || y < 0 || y >= p->height || p->heights[y * p->width + x] == 0) continue;
        mc_vector other = {(double)middle_sample(p, x), (double)middle_sample(p, y),
                           p->heights[y * p->width + x]};
        mc_vector offset = mc_vector_add(other, -1, at);
        double rise = mc_vector_dot(offset, normal), square = mc_vector_dot(offset, offset);
        if (rise > 0) hidden += rise / (sqrt(square + 1) * (1 + square / (9 * p->reach * p->reach)));
    }
    double open = 1 - hidden / PROBES;
    return open * open * open;
}

/* Takes the normal from each vertex on a crease, so that all of its faces use their own there. */
static void sharpen_creases(const mc_host_mesh *mesh, float *normals) {
    for (int64_t face = 0; face < mesh->face_count; face++) {
        mc_vector cross = mc_face_cross(mesh, face);
        double least = CREASE * sqrt(mc_vector_dot(cross, cross));
        for (int corner = 0; corner < 3; corner++) {
            int64_t vertex = mc_corner(mesh, face, corner);
            if (mc_vector_dot(mc_vector_at(normals, vertex), cross) < least)
                mc_vector_store(normals, vertex, (mc_vector){0, 0, 0});
        }
    }
}

/* Gives a normal on the eye's side of the face. */
static mc_vector normal_at(const picture *p, int64_t face, int64_t x, int64_t y, bool *from_behind) {
    const mc_host_mesh *mesh = &p->raster.seen;
    mc_vector corners[3] = {mc_corner_position(mesh, face, 0), mc_corner_position(mesh, face, 1),
                            mc_corner_position(mesh, face, 2)};
    mc_vector flat = mc_vector_unit(mc_face_cross(mesh, face)), sum = {0, 0, 0};
    double weights[3];
    mc_corner_weights(corners, x, y, weights);
    for (int corner = 0; corner < 3; corner++) {
        mc_vector smooth = mc_vector_at(p->normals, mc_corner(mesh, face, corner));
        sum = mc_vector_add(sum, weights[corner], mc_vector_dot(smooth, flat) > 0 ? smooth : flat);
    }
    *from_behind = flat.z < 0;
    return mc_vector_unit(sum); /* the weights are negative from behind */
}

static mc_vector shade(const picture *p, int64_t column, int64_t row, int sample, int64_t x, int64_t y) {
    uint64_t hit = p->raster.hits[y * p->raster.width + x];
    if (!hit) return BACKGROUND;
    bool from_behind = false;
    mc_vector at = {(double)x, (double)y, mc_hit_z(hit)},
              normal = normal_at(p, (uint32_t)hit, x, y, &from_behind);
    double open = openness(p, column, row, sample, at, normal), lit = 0.15 + 0.85 * open;
    mc_vector light = mc_vector_scale(SKY, open * (0.7 + 0.3 * normal.y));
    for (size_t i = 0; i < sizeof lamps / sizeof *lamps; i++) {
        double facing = mc_vector_dot(normal, lamps[i].direction);
        if (facing > 0) light = mc_vector_add(light, lit * facing, lamps[i].colour);
    }
    double glint = mc_vector_dot(normal, GLINT);
    glint = MC_MAX(glint, 0);
    for (int squarings = 0; squarings < 6; squarings++)
        glint *= glint;
    mc_vector paint = from_behind ? INSIDE : OUTSIDE;
    mc_vector colour = {paint.x * light.x, paint.y * light.y, paint.z * light.z};
    colour = mc_vector_add(colour, 0.22 * lit * glint, lamps[0].colour);
    double distance = (1 + p->raster.depth - at.z) / (p->raster.depth + p->reach);
    return mc_vector_add(colour, 0.6 * distance * distance, mc_vector_add(BACKGROUND, -1, colour));
}

static uint8_t to_srgb(double linear) {
    float level =
        linear <= 0.0031308 ? 12.92F * (float)linear : 1.055F * powf((float)linear, 1 / 2.4F) - 0.055F;
    return level >= 1 ? UINT8_MAX : level > 0 ? (uint8_t)lrintf(UINT8_MAX * level) : 0;
}

static void shade_rows(const void *context, int64_t first, int64_t end) {
    const picture *p = context;
    for (int64_t row = first; row < end; row++) {
        uint8_t *next = p->pixels + 3 * (p->height - 1 - row) * p->width;
        for (int64_t column = 0; column < p->width; column++) {
            mc_vector sum = {0, 0, 0};
            int sample = 0;
            for (int64_t y = row * p->grain; y < (row + 1) * p->grain; y++)
                for (int64_t x = column * p->grain; x < (column + 1) * p->grain; x++)
                    sum = mc_vector_add(sum, 1, shade(p, column, row, sample++, x, y));
            *next++ = to_srgb(sum.x / sample);
            *next++ = to_srgb(sum.y / sample);
            *next++ = to_srgb(sum.z / sample);
        }
    }
}

/* Finds the eye's right, up and backward axes. Up is towards +z; seen along z, the front or else +y is up. */
static mc_status aim(const mc_render_options *options, mc_frame frame, mc_vector axes[3]) {
    static const mc_vector sides[] = {[MC_VIEW_OBLIQUE] = {0.55, -0.8, 0.42},
                                      [MC_VIEW_FRONT] = {0, -1, 0},
                                      [MC_VIEW_BACK] = {0, 1, 0},
                                      [MC_VIEW_LEFT] = {-1, 0, 0},
                                      [MC_VIEW_RIGHT] = {1, 0, 0},
                                      [MC_VIEW_TOP] = {0, 0, 1},
                                      [MC_VIEW_BOTTOM] = {0, 0, -1}};
    if ((unsigned)options->view > MC_VIEW_DIRECTION)
        return mc_fail(MC_ERR_ARGUMENT, "unknown view %d", (int)options->view);
    mc_vector eye = {options->direction[0], options->direction[1], options->direction[2]};
    if (options->view != MC_VIEW_DIRECTION) {
        eye = sides[options->view];
        if (frame == MC_FRAME_RAS) eye.y = -eye.y;
        if (frame == MC_FRAME_LPS) eye.x = -eye.x;
    }
    axes[2] = mc_vector_unit(eye);
    if (mc_vector_dot(axes[2], axes[2]) == 0)
        return mc_fail(MC_ERR_ARGUMENT, "the view's direction must be finite and not zero");
    bool along_z = hypot(axes[2].x, axes[2].y) < 1e-9;
    mc_vector up = along_z ? (mc_vector){0, frame == MC_FRAME_LPS ? -1 : 1, 0} : (mc_vector){0, 0, 1};
    axes[0] = mc_vector_unit(mc_vector_cross(up, axes[2]));
    axes[1] = mc_vector_cross(axes[2], axes[0]);
    return MC_OK;
}

static mc_status draw(const mc_host_mesh *mesh, const mc_vector axes[3], mc_scratch *scratch, picture *p) {
    MC_TRY(mc_host_mesh_check_finite(mesh));
    p->grain = p->width * p->height <= FINE_PIXELS ? MOST_GRAIN : 2;
    p->raster.width = p->grain * p->width;
    p->raster.height = p->grain * p->height;
    MC_TRY(mc_rasterise(mesh, axes, scratch, &p->raster));
    MC_TAKE_ZEROS(scratch, 3 * mesh->vertex_count, p->normals);
    MC_TAKE_ZEROS(scratch, p->width * p->height, p->heights);
    MC_TAKE_ZEROS(scratch, 3 * p->width * p->height, p->pixels);
    MC_TRY(mc_vertex_normals(&p->raster.seen, p->normals));
    sharpen_creases(&p->raster.seen, p->normals);
    spread_probes(p);
    MC_TRY(mc_share_items(note_heights, p, p->height, ROW_COST));
    return mc_share_items(shade_rows, p, p->height, ROW_COST);
}

mc_status mc_mesh_render(const mc_mesh *mesh, const char *path, const mc_render_options *options) {
    const mc_render_options defaults = {0};
    if (!options) options = &defaults;
    MC_TRY(mc_mesh_check_shapes(mesh));
    picture p = {.width = options->width ? options->width : MC_RENDER_DEFAULT_SIZE,
                 .height = options->height ? options->height : MC_RENDER_DEFAULT_SIZE};
    if (MC_MIN(p.width, p.height) < 1 || MC_MAX(p.width, p.height) > MC_RENDER_MOST_SIZE)
        return mc_fail(MC_ERR_ARGUMENT, "a picture's side is 1 to %d pixels", MC_RENDER_MOST_SIZE);
    if (mc_row_count(mesh->faces) > UINT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "at most %u triangles can be drawn", UINT32_MAX);
    mc_image image = {NULL, p.height, p.width, 3, 8};
    MC_TRY(mc_image_check(&image, path));
    mc_vector axes[3];
    MC_TRY(aim(options, mesh->frame, axes));

    mc_host_mesh host;
    MC_TRY(mc_host_mesh_open(mesh, MC_MESH_VERTICES | MC_MESH_FACES, &host));
    mc_scratch scratch = {0};
    mc_status status = draw(&host, axes, &scratch, &p);
    image.pixels = p.pixels;
    if (status == MC_OK) status = mc_write_png(&image, path);
    mc_scratch_end(&scratch, MC_OK);
    mc_host_mesh_close(&host);
    return status;
}
