/* Usage: optional_modules DICOM_FILE
 * Uses each optional module through the public header alone, and prints a line for each. */
#include <mooncube.h>
#include <stdio.h>

enum { SIDE = 100 };

static mc_status print_determinant(void) {
    mc_array matrix = {0}, determinant = {0};
    mc_scalar value;
    mc_status status = mc_eye(SIDE, SIDE, MC_FLOAT64, MC_CPU, &matrix);
    if (status == MC_OK) status = mc_set(&matrix, (int64_t[]){7, 7}, &(mc_scalar){MC_FLOAT64, .f = 42});
    if (status == MC_OK)
        status = mc_routine_apply(mc_routine_find("det"), (const mc_array *[]){&matrix}, NULL,
                                  (mc_array *[]){&determinant});
    if (status == MC_OK) status = mc_get(&determinant, NULL, &value);
    if (status == MC_OK) printf("determinant %g\n", value.f);
    mc_array_release(&matrix);
    mc_array_release(&determinant);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    if (print_determinant() != MC_OK) puts(mc_last_error());

    mc_volume_info info;
    if (mc_volume_describe(argv[1], NULL, &info) == MC_OK)
        printf("%s of %d by %d\n", info.format, (int)info.extent[0], (int)info.extent[1]);
    else
        puts(mc_last_error());

    puts(mc_device_check(MC_CUDA) == MC_OK ? "a GPU" : mc_last_error());
    return 0;
}
