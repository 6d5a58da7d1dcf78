/* Launches the passes of marching cubes. The host waits once, for the counts. */
#include "core/devices.h"
#include "cuda/device.h"
#include "cuda/generate.h"
#include "cuda/mailbox.h"
#include "kernels/common/surface/launch.h"
#include "surface/devices.h"

#include <stdlib.h>

enum { ENOUGH_WARPS = 8192, LEAST_SHARE = 64, MOST_SHARE = 1024 };

static int64_t section_count(const mc_lattice *lattice) {
    return mc_ceil_div(mc_group_count(lattice), MC_THREADS);
}

static size_t workspace_bytes(const mc_lattice *lattice) {
    return offsetof(mc_surface_workspace, sections) + (size_t)section_count(lattice) * sizeof(mc_section);
}

static mc_launch on_words(const mc_extraction *extraction, const char *name) {
    return (mc_launch){extraction->device, name, mc_group_count(&extraction->lattice), MC_GROUP_WORDS};
}

static mc_launch on_warps(const mc_extraction *extraction, const char *name, int64_t warps, int threads) {
    return (mc_launch){extraction->device, name, mc_ceil_div(warps * MC_WARP, threads), threads};
}

static mc_status open_workspace(mc_extraction *extraction) {
    if (extraction->workspace.data) return MC_OK;
    size_t bytes = workspace_bytes(&extraction->lattice);
    size_t bundles = (size_t)mc_group_count(&extraction->lattice) * MC_GROUP_BUNDLES;
    MC_TRY(mc_buffer_allocate(extraction->device, bytes + (bundles + 1) * sizeof(uint32_t),
                              &extraction->workspace));
    extraction->busy_before = (uint32_t *)((char *)extraction->workspace.data + bytes);
    return mc_cuda_clear(extraction->device, extraction->workspace.data, bytes);
}

/* Whether memory runs across the lattice's rows, as it does in a thin field. */
static bool lies_across_rows(const mc_program *samples) {
    bool across = false;
    for (int n = 0; n < samples->input_count; n++) {
        const mc_program_input *input = &samples->inputs[n];
        across |= input->data && llabs(input->strides[1]) == 1 && llabs(input->strides[2]) > 1;
    }
    return across;
}

static void swap_last_two(int64_t of[3]) {
    int64_t last = of[2];
    of[2] = of[1];
    of[1] = last;
}

/* One bit for each sample, without regard to rows. */
static mc_status pack_samples(mc_extraction *extraction, const mc_classification *request, bool across,
                              void *bits) {
    mc_program program;
    MC_TRY(mc_program_copy(request->samples, &program));
    if (across) swap_last_two(program.shape.extent);
    for (int n = 0; across && n < program.input_count; n++)
        swap_last_two(program.inputs[n].strides);
    mc_program_merge_axes(&program, NULL);
    mc_generated code = {.pack = mc_best_pack(&program, 1)};
    mc_status status = mc_generate(&program, &code);
    if (status == MC_OK) {
        int unroll = mc_is_short(&program) ? 4 : 1;
        mc_source_add(&code.source, "enum { UNROLL = %d };\n", unroll);
        mc_surface_workspace *workspace = extraction->workspace.data;
        mc_classify_request work = {bits, request->threshold, request->invert ? ~0U : 0,
                                    mc_shape_size(&program.shape), &workspace->saw_nan};
        mc_element_grid grid = mc_grid_of(&program.shape, code.pack, code.wide);
        mc_launch launch = {extraction->device, "surface/classify",
                            mc_ceil_div(grid.count, (int64_t)MC_THREADS * unroll), MC_THREADS};
        status = mc_launch_generated(launch, &code, &grid, &work);
    }
    mc_program_free(&program);
    return status;
}

static mc_status classify(mc_extraction *extraction, const mc_classification *request) {
    MC_TRY(open_workspace(extraction));
    mc_lattice *lattice = &extraction->lattice;
    bool across = lies_across_rows(request->samples);
    if (!across && mc_needs_no_cutting(lattice, request))
        return pack_samples(extraction, request, false, request->plane);

    mc_buffer packed;
    size_t words = (size_t)mc_ceil_div(mc_shape_size(&request->samples->shape), 64);
    MC_TRY(mc_buffer_allocate(extraction->device, words * sizeof(uint64_t), &packed));
    mc_status status = pack_samples(extraction, request, across, packed.data);
    void *arguments[] = {lattice, &packed.data, &across, (void *)&request->intersect,
                         (void *)&request->plane};
    if (status == MC_OK) status = mc_cuda_launch(on_words(extraction, "surface/cut_words"), NULL, arguments);
    mc_buffer_free(&packed);
    return status;
}

static mc_status exclude(mc_extraction *extraction) {
    return mc_cuda_launch(on_words(extraction, "surface/exclude"), NULL, (void *[]){&extraction->lattice});
}

static void start_lattice_kernel(const mc_lattice *lattice, mc_source_text *source) {
    mc_source_add(source, "enum { HAS_VALID = %d, HAS_CELLS = %d };\n", lattice->valid != NULL,
                  lattice->cells != NULL);
}

static mc_status scan_groups(void *context, void *report) {
    mc_extraction *extraction = context;
    void *arguments[] = {&extraction->lattice, &extraction->workspace.data,
                         (void *)extraction->cases->entries, &extraction->busy_before, &report};
    mc_launch launch = {extraction->device, "surface/scan_groups", section_count(&extraction->lattice),
                        MC_THREADS};
    return mc_cuda_launch(launch, NULL, arguments);
}

static mc_status count(mc_extraction *extraction) {
    MC_TRY(open_workspace(extraction));
    mc_device device = extraction->device;
    mc_lattice *lattice = &extraction->lattice;
    mc_surface_workspace *workspace = extraction->workspace.data;
    bool is_recount = extraction->busy_words > 0;
    if (is_recount)
        MC_TRY(
            mc_cuda_clear(device, workspace->sections, (size_t)section_count(lattice) * sizeof(mc_section)));

    mc_source_text source = {0};
    start_lattice_kernel(lattice, &source);
    MC_TRY(mc_cuda_launch(on_warps(extraction, "surface/count", mc_group_count(lattice), MC_COUNT_THREADS),
                          &source, (void *[]){lattice, &workspace}));

    mc_count_report report;
    _Static_assert(sizeof report <= MC_MAILBOX_BYTES, "the report fits the mailbox");
    MC_TRY(mc_cuda_receive(device, scan_groups, extraction, &report, sizeof report));
    extraction->total = report.total;
    extraction->busy_words = report.busy_words;
    extraction->saw_nan = report.saw_nan != 0;
    return MC_OK;
}

/* A warp's share is as large as leaves enough warps to fill a GPU. One below a bundle's would leave some
 * idle. */
static int64_t vertex_share(const mc_emission *request) {
    int64_t share = MC_MIN(request->vertex_count / ENOUGH_WARPS, MOST_SHARE);
    int64_t of_bundle =
        request->vertex_count / (request->end_group - request->first_group) / MC_GROUP_BUNDLES;
    return MC_MAX(MC_MAX(share, of_bundle), LEAST_SHARE);
}

static mc_status emit(mc_extraction *extraction, const mc_emission *request) {
    const mc_lattice *lattice = &extraction->lattice;
    mc_generated code = {.pack = 1};
    MC_TRY(mc_generate(request->samples, &code));
    start_lattice_kernel(lattice, &code.source);
    mc_source_add(&code.source,
                  "enum { CLOSED = %d, NORMALS = %d, FACES = %d };\ntypedef int%d_t face_t;\n"
                  "#define HEIGHT MC_HEIGHT_%s\n#define SAMPLER %s\n",
                  lattice->border, request->normals != NULL, request->faces != NULL,
                  request->wide_faces ? 64 : 32, mc_dtypes[mc_program_dtype(request->samples)].kind_name,
                  mc_is_short(request->samples) ? "__forceinline__" : "__noinline__");
    mc_source_add(&code.source, "enum { EDGES = %d, MARGIN_VARIES = %d, PATCHED = %d };\n",
                  request->edges != NULL, request->geometry.margin_varies, request->patching != NULL);
    /* Normals and long formulas leave no registers for the samples of more edges. */
    mc_source_add(&code.source, "enum { EDGES_AHEAD = %d };\n",
                  request->normals || !mc_is_short(request->samples) ? 1 : 4);
    const mc_surface_workspace *workspace = extraction->workspace.data;
    /* The kernel counts rows from the lattice's start. */
    int64_t floats = 3 * request->skipped.vertices,
            face_bytes = request->skipped.triangles * (request->wide_faces ? 24 : 12);
    mc_emit_request work = {request->geometry,
                            workspace->cases,
                            request->vertices - floats,
                            request->normals ? request->normals - floats : NULL,
                            request->faces ? (char *)request->faces - face_bytes : NULL,
                            request->edges ? request->edges - MC_EDGE_ROW * request->skipped.vertices : NULL,
                            request->index_base,
                            request->first_group * MC_GROUP_BUNDLES,
                            request->end_group * MC_GROUP_BUNDLES,
                            request->skipped.vertices,
                            vertex_share(request) / MC_WARP};
    if (request->patching) work.patching = *request->patching;
    int64_t effort = request->vertex_count + (work.end_bundle - work.first_bundle) * work.bundle_work;
    mc_launch launch = on_warps(extraction, "surface/emit", mc_ceil_div(effort, MC_WARP * work.bundle_work),
                                MC_EMIT_THREADS);
    return mc_launch_generated(launch, &code, lattice, &work);
}

const mc_surface_table mc_cuda_surface = {classify, exclude, count, emit, mc_cuda_receive};
