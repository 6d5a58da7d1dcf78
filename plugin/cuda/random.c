#include "cuda/array.h"
#include "cuda/launch.h"
#include "kernels/common/core/launch.h"

#define ROW(name, T, count) {#name, #T, count},
static const struct {
    const char *name, *element;
    int per_block;
} draws[] = {MC_DRAWS(ROW)};

mc_status mc_cuda_random(mc_device device, mc_draw draw, mc_distribution from, void *data, int64_t count) {
    mc_source_text preamble = {0};
    mc_source_add(&preamble, "#define DRAW mc_draw_%s\n#define element_t %s\n#define PER_BLOCK %d\n",
                  draws[draw].name, draws[draw].element, draws[draw].per_block);
    int64_t blocks = mc_ceil_div(count, (int64_t)draws[draw].per_block * MC_THREADS);
    return mc_cuda_launch((mc_launch){device, "array/random", blocks, MC_THREADS}, &preamble,
                          (void *[]){&from, &data, &count});
}
