/* Launches the kernels of pruning that depend on the formula. */
#include "cuda/interpret.h"
#include "jit/embedded.h"
#include "kernels/common/core/pass.h"
#include "surface/pruning/pruning_devices.h"

static mc_status run_bounding(mc_device device, const mc_tape *tape, const mc_pass *pass,
                              const void *arguments, int64_t count) {
    mc_source_text source = {0};
    mc_write_tape_calls(tape, true, &source);
    mc_source_add(&source, "#include \"%s\"\n", mc_embedded_name(pass->file));
    const char *text = NULL;
    void *code = NULL;
    mc_status status = mc_source_read(&source, &text);
    if (status == MC_OK) status = mc_cuda_build(device, text, pass->name, false, &code);
    mc_source_free(&source);
    MC_TRY(status);
    mc_launch launch = {device, pass->name, mc_ceil_div(count, MC_PASS_THREADS), MC_PASS_THREADS};
    return mc_cuda_launch_built(launch, code, (void *[]){(void *)arguments, &count});
}

static int planes_per_thread(const mc_tape *tape) {
    for (int planes = MC_BRICK_SIDE; !tape->call_count && planes >= MC_BRICK_SIDE / 2; planes /= 2)
        if (tape->registers * planes <= MC_THREAD_REGISTER_WORDS) return planes;
    return 1;
}

static mc_status sample_bricks(const mc_program *formula, const mc_tape *tape,
                               const mc_brick_sampling *request) {
    bool has_own_tapes = tape->has_choices && formula->step_count > MC_MOST_UNSHORTENED_STEPS;
    mc_generated code = {.pack = 1, .way = has_own_tapes ? MC_INTERPRETED : MC_BY_LENGTH, .tape = tape};
    MC_TRY(mc_generate(formula, &code));
    int planes = has_own_tapes ? planes_per_thread(tape) : 1;
    mc_source_add(&code.source, "#define OWN_TAPES %d\n#define THREAD_PLANES %d\n", has_own_tapes, planes);
    mc_launch launch = {formula->device, "surface/sample_bricks",
                        MC_MAX(mc_ceil_div(request->count * (MC_BRICK_SAMPLES / planes), MC_THREADS), 1),
                        MC_THREADS};
    return mc_launch_generated(launch, &code, request, &(int){0});
}

const mc_pruning_table mc_cuda_pruning = {run_bounding, sample_bricks};
