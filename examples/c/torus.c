/* mooncube with no Lua: meshes a torus from a formula, measures it and saves it.
 *
 *   cc torus.c $(pkg-config --cflags --libs mooncube) -o torus && ./torus torus.stl */
#include <mooncube.h>
#include <stdio.h>

enum { SAMPLES = 128 };
static const double RING = 1.0, TUBE = 0.4, REACH = 1.5;

#define TRY(call)                         \
    do {                                  \
        mc_status tried = (call);         \
        if (tried != MC_OK) return tried; \
    } while (0)

typedef struct {
    mc_array axes[3], scratch, field, vertices, faces;
} arrays;

static mc_argument array(const mc_array *a) { return (mc_argument){.array = a}; }
static mc_argument number(double x) { return (mc_argument){.scalar = {.dtype = MC_FLOAT64, .f = x}}; }

static mc_status apply(const char *name, mc_argument a, mc_argument b, mc_array *out) {
    return mc_apply(mc_op_find(name), (mc_argument[]){a, b}, 2, out);
}

/* sqrt(a^2 + b^2). `out` may be `a`. */
static mc_status hypotenuse(const mc_array *a, const mc_array *b, mc_array *scratch, mc_array *out) {
    TRY(apply("mul", array(b), array(b), scratch));
    TRY(apply("mul", array(a), array(a), out));
    TRY(apply("add", array(out), array(scratch), out));
    return mc_apply(mc_op_find("sqrt"), (mc_argument[]){array(out)}, 1, out);
}

/* The distance from a ring. It stays lazy, so its samples are never stored. */
static mc_status make_field(arrays *all) {
    for (int axis = 0; axis < 3; axis++) {
        mc_shape along = {3, {1, 1, 1}};
        along.extent[axis] = SAMPLES;
        TRY(mc_linspace(-REACH, REACH, SAMPLES, MC_FLOAT32, MC_CPU, &all->axes[axis]));
        TRY(mc_reshape(&all->axes[axis], &along, &all->axes[axis]));
    }
    TRY(hypotenuse(&all->axes[0], &all->axes[1], &all->scratch, &all->field));
    TRY(apply("sub", array(&all->field), number(RING), &all->field));
    return hypotenuse(&all->field, &all->axes[2], &all->scratch, &all->field);
}

static mc_status save_torus(arrays *all, const char *path) {
    TRY(mc_check_version(MC_VERSION_NUMBER));
    TRY(make_field(all));

    double step = 2 * REACH / (SAMPLES - 1), volume;
    mc_affine world = {{{step, 0, 0, -REACH}, {0, step, 0, -REACH}, {0, 0, step, -REACH}}};
    mc_surface_options options = {.level = number(TUBE).scalar, .below = true, .affine = &world};
    TRY(mc_marching_cubes(&all->field, &options, &all->vertices, &all->faces, NULL));

    mc_mesh mesh = {.vertices = &all->vertices, .faces = &all->faces};
    mc_array_info faces;
    TRY(mc_array_describe(&all->faces, &faces));
    TRY(mc_mesh_volume(&mesh, &volume));
    TRY(mc_mesh_save(&mesh, path, NULL));
    printf("%lld triangles enclose %.4f\n", (long long)faces.shape.extent[0], volume);
    return MC_OK;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: torus OUTPUT.stl\n");
        return 2;
    }
    arrays all = {0};
    mc_status status = save_torus(&all, argv[1]);
    if (status != MC_OK) fprintf(stderr, "torus: %s\n", mc_last_error());

    for (int axis = 0; axis < 3; axis++)
        mc_array_release(&all.axes[axis]);
    mc_array_release(&all.scratch);
    mc_array_release(&all.field);
    mc_array_release(&all.vertices);
    mc_array_release(&all.faces);
    return status != MC_OK;
}
