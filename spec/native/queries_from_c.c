/* Usage: queries_from_c MESH_FILE
 * Reads the unit cube, and prints what its tree and its distance field say, through the public header alone.
 */
#include <mooncube.h>

#include <stdio.h>
#include <stdlib.h>

static void check(mc_status status) {
    if (status == MC_OK) return;
    fprintf(stderr, "%s\n", mc_last_error());
    exit(1);
}

static void print(const char *name, const mc_array *array, int count) {
    mc_array numbers = {0};
    double values[4];
    check(mc_astype(array, MC_FLOAT64, &numbers));
    check(mc_to_bytes(&numbers, values, count * sizeof *values));
    printf("%s", name);
    for (int n = 0; n < count; n++)
        printf(" %g", values[n]);
    printf("\n");
    mc_array_release(&numbers);
}

static void ask(const mc_bvh *tree) {
    static const double places[2][3] = {{0.25, 0.5, 3}, {0.5, 0.25, 0.125}}, down[3] = {0, 0, -2};
    mc_array points = {0}, direction = {0}, answer = {0}, index = {0};
    check(mc_from_bytes(places, sizeof places, &(mc_shape){2, {2, 3}}, MC_FLOAT64, MC_CPU, &points));
    check(mc_from_bytes(down, sizeof down, &(mc_shape){1, {3}}, MC_FLOAT64, MC_CPU, &direction));
    check(mc_bvh_closest(tree, &points, NULL, &answer, &index, NULL));
    print("closest", &answer, 2);
    print("index", &index, 2);
    check(mc_bvh_ray(tree, &points, &direction, NULL, &answer, NULL, NULL, NULL));
    print("ray", &answer, 2);
    check(mc_bvh_winding(tree, &points, &answer));
    print("winding", &answer, 2);
    check(mc_bvh_signed_distance(tree, &points, &points));
    print("signed", &points, 2);
    mc_array *arrays[] = {&points, &direction, &answer, &index};
    for (size_t n = 0; n < sizeof arrays / sizeof arrays[0]; n++)
        mc_array_release(arrays[n]);
}

int main(int count, char **words) {
    mc_array vertices = {0}, faces = {0}, field = {0};
    mc_mesh_info info;
    mc_bvh tree = {0};
    check(mc_load_mesh(words[count - 1], NULL, &(mc_mesh_result){.vertices = &vertices, .faces = &faces},
                       &info));
    printf("%s in %s\n", info.format, info.unit);
    check(mc_bvh_build(&(mc_bvh_source){.mesh = &(mc_mesh){.vertices = &vertices, .faces = &faces}}, &tree));
    check(mc_bvh_refit(&tree, &(mc_bvh_source){.points = &vertices}, &tree));
    mc_array_release(&vertices);
    mc_array_release(&faces);
    ask(&tree);

    const mc_affine row = {{{1, 0, 0, 0.5}, {0, 1, 0, 0.5}, {0, 0, 0.5, -0.75}}};
    check(mc_bvh_distance_field(&tree, &(mc_shape){3, {1, 1, 4}}, &row, 0.5, &field));
    mc_bvh_release(&tree);
    print("field", &field, 4);
    if (mc_bvh_winding(&tree, &field, &field) == MC_ERR_ARGUMENT) printf("%s\n", mc_last_error());
    mc_array_release(&field);
    return 0;
}
