/* Smoothing goes in stages, each twice as long as the last. A stage fairs the mesh, gives each closed piece
 * its volume back by a push along the normals, and takes back what would spoil the mesh. */
#include "kernels/common/mesh/smooth/smooth.h"
#include "core/threads.h"
#include "kernels/common/mesh/pieces.h"
#include "mesh/edit.h"
#include "mesh/smooth/fairing.h"
#include "mesh/smooth/motion_guard.h"

enum { FIRST_STAGE = 20, ITERATIONS_IN_A_BATCH = 10, MOST_PUSHES = 6, PASSES_OF_A_STAGE = 60 };

/* The share of a thin part's width that the first stage may take. The nth may take an nth of that. */
static const double THINNING = 0.05;
/* Shares of a piece's volume. One push mends the first, to about its square. */
static const double SLIGHT_LOSS = 0.02, MOST_LOSS = 0.01;

typedef struct {
    mc_smoothing passes;
    mc_device device;
    mc_pieces pieces;
    mc_kept_piece *kept; /* these two are the host's copies, with an entry for the vertices of no piece */
    mc_size_tally *tallies;
} smoother;

static int steps_for(int64_t iterations) { return (int)MC_MIN(iterations, 1 + iterations / 2); }

static mc_status send_kept(const smoother *work) {
    return mc_copy_bytes(work->device, work->passes.pieces, MC_CPU, work->kept,
                         (work->pieces.map.count + (size_t)1) * sizeof *work->kept);
}

/* Sets each piece's push and `is_off`, and gives the greatest share by which a volume is off. */
static mc_status measure_losses(smoother *work, double *worst) {
    int64_t count = work->pieces.map.count;
    for (int64_t n = 0; n < count; n++)
        work->tallies[n].volume = work->tallies[n].area = 0;
    MC_TRY(mc_copy_bytes(work->device, work->passes.tallies, MC_CPU, work->tallies,
                         (size_t)count * sizeof *work->tallies));
    MC_TRY(MC_RUN_PASS(work->device, mc_measure_pieces, mc_ceil_div(work->passes.links.count, MC_SIZE_RUN),
                       &work->passes));
    MC_READ_BACK(work->device, work->tallies, work->passes.tallies, count);
    *worst = 0;
    for (int64_t n = 0; n < count; n++) {
        const mc_piece *piece = &work->pieces.list[n];
        const mc_size_tally *tally = &work->tallies[n];
        if (piece->open || piece->volume == 0) continue;
        double loss = piece->volume - (double)tally->volume / tally->volume_steps,
               share = fabs(loss / piece->volume);
        work->kept[n].push = tally->area > 0 ? loss * tally->area_steps / (double)tally->area : 0;
        work->kept[n].is_off = share > MOST_LOSS;
        *worst = fmax(*worst, share);
    }
    return send_kept(work);
}

/* `is_sure` tells whether that has worked. */
static mc_status give_volumes_back(smoother *work, bool *is_sure) {
    *is_sure = false;
    for (int push = 0; push < MOST_PUSHES && !*is_sure; push++) {
        double worst = 0;
        MC_TRY(measure_losses(work, &worst));
        MC_TRY(MC_RUN_PASS(work->device, mc_push_vertex, work->passes.links.count, &work->passes));
        *is_sure = worst <= SLIGHT_LOSS;
    }
    return MC_OK;
}

static mc_status find_lost_volumes(void *context, uint8_t *by_face, bool *found) {
    smoother *work = context;
    double worst = 0;
    MC_TRY(measure_losses(work, &worst));
    *found = worst > MOST_LOSS;
    work->passes.is_off = by_face;
    return *found ? MC_RUN_PASS(work->device, mc_flag_face_if_off, work->pieces.map.mesh.face_count,
                                &work->passes)
                  : MC_OK;
}

static mc_status run_stage(smoother *work, int64_t iterations, double thinning) {
    mc_device device = work->device;
    mc_smoothing *passes = &work->passes;
    int64_t count = passes->links.count, batches = iterations / ITERATIONS_IN_A_BATCH;
    double strength = (double)batches * mc_fairing_strength(steps_for(ITERATIONS_IN_A_BATCH)) +
                      mc_fairing_strength(steps_for(iterations % ITERATIONS_IN_A_BATCH));
    MC_TRY(MC_RUN_PASS(device, mc_link_vertex, count, passes));
    MC_TRY(mc_hold_thin_parts(device, &passes->links, strength, thinning));
    MC_TRY(MC_RUN_PASS(device, mc_load_position, count, passes));
    for (int64_t left = iterations; left > 0; left -= ITERATIONS_IN_A_BATCH)
        MC_TRY(mc_fair(device, &passes->links, steps_for(MC_MIN(left, ITERATIONS_IN_A_BATCH))));
    MC_TRY(MC_RUN_PASS(device, mc_store_position, count, passes));
    mc_mesh_move move = {passes->map.mesh, &passes->lists,    &work->pieces,
                         passes->after,    find_lost_volumes, work};
    MC_TRY(give_volumes_back(work, &move.has_no_faults));
    return mc_guard_move(device, &move);
}

static mc_status describe_pieces(mc_scratch *scratch, mc_scratch *host, smoother *work) {
    int64_t count = work->pieces.map.count;
    double area = 0;
    MC_TAKE_ZEROS(host, count + 1, work->kept);
    MC_TAKE_ZEROS(host, count, work->tallies);
    MC_TAKE(scratch, count + 1, work->passes.pieces);
    MC_TAKE(scratch, count, work->passes.tallies);
    for (int64_t n = 0; n < count; n++) {
        const mc_piece *piece = &work->pieces.list[n];
        mc_vector least = mc_vector_of(piece->min[0], piece->min[1], piece->min[2]);
        mc_vector sides = mc_vector_add(mc_vector_of(piece->max[0], piece->max[1], piece->max[2]), -1, least);
        double width = sqrt(mc_vector_dot(sides, sides)), most_area = 16 * (piece->area + width * width);
        work->kept[n].middle = mc_vector_add(least, 0.5, sides);
        work->tallies[n] = (mc_size_tally){mc_steps_for(most_area * width), mc_steps_for(most_area)};
        area += piece->area;
    }
    work->passes.normal_scale = area > 0 ? (double)work->pieces.map.mesh.face_count / area : 1;
    return send_kept(work);
}

static mc_status run_stages(mc_edit *edit, mc_scratch *host, int64_t iterations) {
    mc_scratch *scratch = &edit->scratch;
    const mc_made_mesh *made = &edit->draft.memory;
    int64_t count = edit->source.vertex_count;
    smoother work = {{.links = {count}, .after = made->vertices}, scratch->device};
    mc_smoothing *passes = &work.passes;
    float *settled = NULL;
    MC_TRY(mc_find_pieces(scratch, host, &edit->source, &work.pieces));
    if (work.pieces.map.count == 0) return MC_OK;
    MC_TRY(describe_pieces(scratch, host, &work));
    MC_TRY(mc_gather_corners(scratch, &edit->source, &passes->lists));
    passes->map = work.pieces.map;
    passes->links.starts = passes->lists.starts;
    MC_TAKE(scratch, 3 * edit->source.face_count, passes->links.neighbours);
    MC_TAKE(scratch, count, passes->links.weights);
    MC_TAKE(scratch, count, passes->links.values);
    MC_TAKE(scratch, count, passes->links.spare);
    for (int64_t stage = 1, length = FIRST_STAGE;; stage++, length *= 2) {
        MC_TRY(run_stage(&work, MC_MIN(iterations, length), THINNING / (double)stage));
        iterations -= length;
        if (iterations <= 0) break;
        if (!settled) MC_TAKE(scratch, 3 * count, settled);
        MC_TRY(mc_copy_bytes(work.device, settled, work.device, made->vertices,
                             (size_t)count * 3 * sizeof *settled));
        passes->map.mesh.vertices = settled;
    }
    passes->map.mesh.vertices = made->vertices;
    return made->normals
               ? mc_normals_from_faces(work.device, &passes->map.mesh, &passes->lists, made->normals)
               : MC_OK;
}

static mc_status smooth(mc_edit *edit, void *context) {
    int64_t iterations = *(const int64_t *)context;
    mc_scratch host = {MC_CPU};
    mc_expect_passes(
        (int64_t)PASSES_OF_A_STAGE * (1 + mc_bits_below(iterations / FIRST_STAGE)) + iterations / 2, 0);
    MC_TRY(mc_edit_pick(edit, &(mc_picks){edit->source.vertex_count, edit->source.face_count}));
    return iterations ? mc_scratch_end(&host, run_stages(edit, &host, iterations)) : MC_OK;
}

mc_status mc_mesh_smooth(const mc_mesh *mesh, const mc_mesh_result *result, int64_t iterations) {
    if (iterations < 0)
        return mc_fail(MC_ERR_ARGUMENT, "iterations must be at least 0, got %lld", (long long)iterations);
    return mc_edit_mesh(mesh, result, smooth, &iterations);
}
