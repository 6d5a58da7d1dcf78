#include "surface/pruning/tiers.h"

#include "core/threads.h"
#include "kernels/common/surface/pruning.h"
#include "ordering/primitives.h"
#include "surface/pruning/sampled_bricks.h"
#include "volume/slabs.h"

enum {
    /* A tier's planes need two after them for their numbers. */
    PLANES_AHEAD = 2,
    REGION_SIDE = 1 << MC_REGION_BITS,
    WORD_BYTES = 11,
    BRICK_BIT_BYTES = 2 * MC_BRICK_SAMPLES / 8,
    /* A tier takes this much for each brick of the field: about a tenth of what its mesh does. */
    SHARE_BYTES = 192,
    LEAST_CPU_BYTES = 24 << 20,
    LEAST_GPU_BYTES = 64 << 20, /* each tier costs launches and waits */
    /* A small field gets less than those: a sixteenth of what storing it as float32 would take. */
    SAMPLES_PER_BYTE = 4,
    SMALLEST_BYTES = 2 << 20,
    LEAST_METHOD_BYTES = 64 << 20, /* the other methods also mesh the planes around a tier */
    FEWEST_LAYERS = 3              /* one more is computed, for the planes ahead */
};

typedef struct {
    int64_t first[3], end[3];
} span;

/* Where a tier's own rows start or end, among all of its rows. */
typedef struct {
    int32_t word;
    mc_counts rows;
} seam;

struct mc_tier {
    span held; /* samples */
    int64_t own_first, own_end;
    seam seams[2];
    mc_counts before, size; /* of its own rows, in the mesh */
};

static const span NOWHERE = {{0, INT64_MAX, INT64_MAX}, {0}};

static void widen(span *crop, const span *more) {
    for (int axis = 1; axis < 3; axis++) {
        crop->first[axis] = MC_MIN(crop->first[axis], more->first[axis]);
        crop->end[axis] = MC_MAX(crop->end[axis], more->end[axis]);
    }
}

/* For each layer of regions, the samples that a tier there must hold. A closed surface goes around all that
 * is inside, and a crop's own border must fall outside it. */
static mc_status find_crops(mc_tiers *tiers, span **crops) {
    const mc_brick_directory *directory = &tiers->pruned->directory;
    const mc_box_grid *grid = &tiers->pruned->formula.judging.grid;
    const int64_t *along = directory->regions_along;
    int32_t *verdict = NULL, inside = tiers->setup->inverted ? MC_ALL_BELOW : MC_ALL_ABOVE;
    MC_TAKE(&tiers->host, along[0] * along[1] * along[2], verdict);
    MC_READ_BACK(tiers->pruned->scratch.device, verdict, directory->regions, along[0] * along[1] * along[2]);
    MC_TAKE(&tiers->host, along[0], *crops);
    for (int64_t i = 0; i < along[0]; i++) {
        (*crops)[i] = NOWHERE;
        for (int64_t place = 0; place < along[1] * along[2]; place++, verdict++) {
            if (*verdict < 0 && !(grid->border && *verdict == inside)) continue;
            span region = {{0, place / along[2], place % along[2]}};
            for (int axis = 1; axis < 3; axis++) {
                region.end[axis] =
                    MC_MIN((region.first[axis] + 1) * REGION_SIDE - grid->border, grid->extent[axis]);
                region.first[axis] = MC_MAX(region.first[axis] - grid->border, 0) * REGION_SIDE;
            }
            widen(&(*crops)[i], &region);
        }
    }
    return MC_OK;
}

/* For normals and holes, and for the dual vertices that the first quads have. */
static int planes_behind(const mc_tiers *tiers) { return tiers->setup->method == MC_DUAL ? 2 : 1; }

/* The first plane that a tier from this layer of bricks owns. Those behind it start the layer. */
static int64_t plane_of_layer(const mc_tiers *tiers, int64_t layer) {
    const mc_box_grid *grid = &tiers->pruned->formula.judging.grid;
    return layer ? MC_MIN(layer * MC_BRICK_SIDE + planes_behind(tiers) - grid->border, grid->extent[0]) : 0;
}

static mc_tier tier_of_layers(const mc_tiers *tiers, const span *crops, int64_t first, int64_t end) {
    const mc_box_grid *grid = &tiers->pruned->formula.judging.grid;
    mc_tier tier = {NOWHERE, plane_of_layer(tiers, first), plane_of_layer(tiers, end)};
    span *held = &tier.held;
    held->first[0] = MC_MAX(tier.own_first - planes_behind(tiers), 0);
    held->end[0] = MC_MIN(tier.own_end + PLANES_AHEAD, grid->extent[0]);
    for (int64_t i = (held->first[0] + grid->border) / REGION_SIDE;
         i <= (held->end[0] - 1 + grid->border) / REGION_SIDE; i++)
        widen(held, &crops[i]);
    return tier;
}

static bool is_empty(const mc_tier *tier) {
    return tier->held.end[1] == 0 || tier->own_first == tier->own_end;
}

static int64_t words_in(const mc_box_grid *grid, const mc_tier *tier) {
    if (is_empty(tier)) return 0;
    int64_t points[3];
    for (int axis = 0; axis < 3; axis++)
        points[axis] = tier->held.end[axis] - tier->held.first[axis] + 2LL * grid->border;
    return points[0] * points[1] * mc_ceil_div(points[2], 64);
}

static void add_tier(mc_tiers *tiers, mc_tier tier) {
    if (is_empty(&tier)) return;
    const mc_pruned *pruned = tiers->pruned;
    int64_t words = words_in(&pruned->formula.judging.grid, &tier),
            bricks = mc_bricks_in_planes(pruned, tier.held.first[0], tier.held.end[0]);
    tiers->most_words = MC_MAX(tiers->most_words, words);
    tiers->most_bricks = MC_MAX(tiers->most_bricks, bricks);
    tiers->list[tiers->count++] = tier;
}

static mc_status plan(mc_tiers *tiers) {
    const mc_pruned *pruned = tiers->pruned;
    const mc_box_grid *grid = &pruned->formula.judging.grid;
    const uint32_t *starts = pruned->layer_starts;
    span *crops = NULL;
    MC_TRY(find_crops(tiers, &crops));
    int64_t layers = mc_boxes_along(grid, 0, 0), chosen = mc_chosen_pruning().window_bytes;
    int64_t brick_bytes =
        MC_BRICK_SAMPLES * mc_dtypes[mc_program_dtype(&pruned->formula.program)].size + BRICK_BIT_BYTES;
    int64_t least = pruned->scratch.device == MC_CPU ? LEAST_CPU_BYTES : LEAST_GPU_BYTES;
    least = MC_MIN(least, MC_MAX(mc_array_size(tiers->field) / SAMPLES_PER_BYTE, SMALLEST_BYTES));
    if (tiers->setup->method != MC_CLASSIC) least = LEAST_METHOD_BYTES;
    int64_t allowed = chosen ? chosen : MC_MAX(least, (int64_t)SHARE_BYTES * starts[layers]);
    MC_TAKE(&tiers->host, layers, tiers->list);
    for (int64_t first = 0, end; first < layers; first = end) {
        end = MC_MIN(first + (chosen ? 1 : FEWEST_LAYERS), layers);
        for (int64_t most = layers; end < most;) {
            int64_t middle = most - (most - end) / 2;
            mc_tier trial = tier_of_layers(tiers, crops, first, middle);
            if (WORD_BYTES * words_in(grid, &trial) +
                    brick_bytes * (starts[MC_MIN(middle + 1, layers)] - starts[first]) <=
                allowed)
                end = middle;
            else
                most = middle - 1;
        }
        add_tier(tiers, tier_of_layers(tiers, crops, first, end));
    }
    return MC_OK;
}

static mc_status view_span(const mc_array *a, const mc_order *order, const span *held, mc_array *out) {
    mc_layout layout = a->view->layout;
    for (int place = 0; place < 3; place++)
        layout = mc_layout_part(&layout, order->axis[place], held->first[place],
                                held->end[place] - held->first[place]);
    return mc_array_view(a, &layout, out);
}

static void close_tier(mc_tiers *tiers) {
    (void)mc_meshing_end(&tiers->meshing, MC_OK);
    tiers->meshing = (mc_meshing){0};
    mc_survey_free(&tiers->survey);
}

static mc_status open_tier(mc_tiers *tiers, const mc_tier *tier, bool will_emit) {
    if (tiers->open == tier) return MC_OK;
    close_tier(tiers);
    tiers->open = tier;
    const mc_order *order = &tiers->setup->order;
    bool is_classic = tiers->setup->method == MC_CLASSIC;
    mc_pruned_box box = {
        tiers->pruned, {0}, tiers->most_words, tiers->most_bricks, is_classic && !tiers->setup->halo};
    box.goes_on[0] = !is_classic && tier->held.first[0] > 0;
    box.goes_on[1] = !is_classic && tier->held.end[0] < tiers->pruned->formula.judging.grid.extent[0];
    box.is_only_counted = is_classic && !will_emit;
    tiers->own_setup = *tiers->setup;
    for (int place = 0; place < 3; place++) {
        box.corner[place] = (int32_t)tier->held.first[place];
        tiers->own_setup.geometry.start[order->axis[place]] += box.corner[place];
    }
    MC_TRY(view_span(tiers->field, order, &tier->held, &tiers->own_field));
    if (tiers->mask) MC_TRY(view_span(tiers->mask, order, &tier->held, &tiers->own_mask));
    MC_TRY(mc_survey_box(&tiers->own_field, tiers->mask ? &tiers->own_mask : NULL, &tiers->own_setup, box,
                         &tiers->survey));
    return is_classic ? MC_OK : mc_meshing_count(&tiers->survey, 0, &tiers->meshing);
}

/* In the open tier. A border is its own only at the field's two ends. */
static int32_t lattice_plane_of(const mc_tiers *tiers, int64_t plane) {
    const mc_lattice *lattice = &tiers->survey.extraction.lattice;
    if (plane == tiers->pruned->formula.judging.grid.extent[0]) return lattice->extent[0];
    return plane == 0 ? 0 : (int32_t)(plane - tiers->open->held.first[0] + lattice->border);
}

static mc_status find_seam(mc_scratch *scratch, const mc_tiers *tiers, int64_t plane, seam *found) {
    const mc_lattice *lattice = &tiers->survey.extraction.lattice;
    if (tiers->setup->method != MC_CLASSIC) {
        const mc_counts *before = tiers->meshing.before;
        if (before) MC_READ_BACK(scratch->device, &found->rows, before + lattice_plane_of(tiers, plane), 1);
        return MC_OK;
    }
    found->word = lattice_plane_of(tiers, plane) * lattice->plane_words;
    int32_t within = found->word % MC_GROUP_WORDS;
    mc_word_counting counting = {*lattice, found->word - within};
    MC_TAKE(scratch, 1, counting.sum);
    MC_TRY(mc_copy_bytes(scratch->device, counting.sum, scratch->device,
                         &lattice->before[found->word / MC_GROUP_WORDS], sizeof(mc_counts)));
    MC_TRY(MC_RUN_PASS(scratch->device, mc_count_words, within, &counting));
    MC_READ_BACK(scratch->device, &found->rows, counting.sum, 1);
    return MC_OK;
}

static mc_counts difference(mc_counts a, mc_counts b) {
    return (mc_counts){a.vertices - b.vertices, a.triangles - b.triangles};
}

/* Points a request at the rows from `skipped` on. */
static mc_emission from_row(mc_emission request, mc_counts skipped) {
    request.vertices += 3 * skipped.vertices;
    if (request.normals) request.normals += 3 * skipped.vertices;
    if (request.edges) request.edges += MC_EDGE_ROW * skipped.vertices;
    request.faces = (char *)request.faces + skipped.triangles * (request.wide_faces ? 24 : 12);
    return request;
}

static mc_status copy_rows(mc_device device, void *to, const void *from, int64_t rows, size_t row_bytes) {
    return to && rows > 0 ? mc_copy_bytes(device, to, device, from, (size_t)rows * row_bytes) : MC_OK;
}

/* Points a request at memory of its own for `rows`. */
static mc_status stage(mc_scratch *scratch, mc_counts rows, mc_emission *request) {
    MC_TAKE(scratch, 3 * rows.vertices + 1, request->vertices);
    if (request->normals) MC_TAKE(scratch, 3 * rows.vertices + 1, request->normals);
    if (request->edges) MC_TAKE(scratch, MC_EDGE_ROW * rows.vertices + 1, request->edges);
    return mc_scratch_take(scratch, rows.triangles + 1, request->wide_faces ? 24 : 12, false,
                           &request->faces);
}

static mc_status copy_staged(mc_device device, const mc_emission *to, mc_emission from, mc_counts rows) {
    MC_TRY(copy_rows(device, to->vertices, from.vertices, rows.vertices, 3 * sizeof(float)));
    MC_TRY(copy_rows(device, to->normals, from.normals, rows.vertices, 3 * sizeof(float)));
    MC_TRY(copy_rows(device, to->edges, from.edges, rows.vertices, MC_EDGE_ROW * sizeof(int32_t)));
    return copy_rows(device, to->faces, from.faces, rows.triangles, to->wide_faces ? 24 : 12);
}

/* Writes the own rows among some groups to `own`. Groups that hold others too are written elsewhere first. */
static mc_status emit_groups(mc_scratch *scratch, mc_survey *survey, const mc_emission *own,
                             const seam seams[2], int32_t first_group, int32_t end_group) {
    if (first_group >= end_group) return MC_OK;
    mc_device device = scratch->device;
    mc_counts from, to;
    MC_READ_BACK(device, &from, &survey->extraction.lattice.before[first_group], 1);
    MC_READ_BACK(device, &to, &survey->extraction.lattice.before[end_group], 1);
    mc_counts first = {MC_MAX(from.vertices, seams[0].rows.vertices),
                       MC_MAX(from.triangles, seams[0].rows.triangles)};
    mc_counts end = {MC_MIN(to.vertices, seams[1].rows.vertices),
                     MC_MIN(to.triangles, seams[1].rows.triangles)};
    mc_counts all = difference(to, from), wanted = difference(end, first);
    if (wanted.vertices == 0 && wanted.triangles == 0) return MC_OK;

    mc_emission target = from_row(*own, difference(first, seams[0].rows));
    target.first_group = first_group;
    target.end_group = end_group;
    target.skipped = from;
    target.vertex_count = all.vertices;
    if (wanted.vertices == all.vertices && wanted.triangles == all.triangles)
        return survey->passes->emit(&survey->extraction, &target);

    mc_emission staged = target;
    MC_TRY(stage(scratch, all, &staged));
    MC_TRY(survey->passes->emit(&survey->extraction, &staged));
    return copy_staged(device, &target, from_row(staged, difference(first, from)), wanted);
}

/* The last one stays open. */
static mc_status count_tier(mc_scratch *scratch, mc_tiers *tiers, mc_tier *tier) {
    MC_TRY(open_tier(tiers, tier, tier == &tiers->list[tiers->count - 1]));
    MC_TRY(find_seam(scratch, tiers, tier->own_first, &tier->seams[0]));
    MC_TRY(find_seam(scratch, tiers, tier->own_end, &tier->seams[1]));
    tier->before = tiers->total;
    tier->size = difference(tier->seams[1].rows, tier->seams[0].rows);
    tiers->total.vertices += tier->size.vertices;
    tiers->total.triangles += tier->size.triangles;
    return MC_OK;
}

/* The other methods make all of a lattice's mesh at once. */
static mc_status emit_by_method(mc_scratch *scratch, mc_meshing *meshing, const mc_tier *tier,
                                mc_emission own) {
    if (tier->size.vertices == meshing->total.vertices && tier->size.triangles == meshing->total.triangles)
        return mc_meshing_emit(meshing, mc_rows_of_emission(&own));
    mc_emission staged = own;
    MC_TRY(stage(scratch, meshing->total, &staged));
    MC_TRY(mc_meshing_emit(meshing, mc_rows_of_emission(&staged)));
    return copy_staged(scratch->device, &own, from_row(staged, tier->seams[0].rows), tier->size);
}

static mc_status emit_classic(mc_scratch *scratch, mc_tiers *tiers, const seam seams[2], mc_emission own) {
    own.samples = &tiers->survey.samples;
    own.geometry = tiers->own_setup.geometry;
    int32_t first = seams[0].word / MC_GROUP_WORDS, end = (int32_t)mc_ceil_div(seams[1].word, MC_GROUP_WORDS);
    int32_t cuts[] = {first, first + 1, MC_MAX(end - 1, first + 1), end};
    for (int n = 0; n < 3; n++)
        MC_TRY(emit_groups(scratch, &tiers->survey, &own, seams, cuts[n], cuts[n + 1]));
    return MC_OK;
}

static mc_status emit_tier(mc_scratch *scratch, mc_tiers *tiers, const mc_tier *tier,
                           const mc_emission *mesh) {
    if (tier->size.vertices == 0 && tier->size.triangles == 0) return MC_OK;
    MC_TRY(open_tier(tiers, tier, true));
    mc_emission own = from_row(*mesh, tier->before);
    own.index_base += tier->before.vertices - tier->seams[0].rows.vertices;
    return tiers->setup->method == MC_CLASSIC ? emit_classic(scratch, tiers, tier->seams, own)
                                              : emit_by_method(scratch, &tiers->meshing, tier, own);
}

/* Counts the tiers, or writes their rows if there is a mesh. The way back starts with the tier that counting
 * left open. */
static mc_status take_tiers(mc_tiers *tiers, const mc_emission *mesh) {
    mc_expect_passes(mesh ? 1 : 2, 0);
    for (int64_t n = 0; n < tiers->count; n++) {
        mc_scratch scratch = {tiers->pruned->scratch.device};
        MC_TRY(mc_check_interrupt());
        mc_mute_progress();
        mc_status status = mesh ? emit_tier(&scratch, tiers, &tiers->list[tiers->count - 1 - n], mesh)
                                : count_tier(&scratch, tiers, &tiers->list[n]);
        mc_unmute_progress();
        MC_TRY(mc_scratch_end(&scratch, status));
        mc_report_progress(n + 1, tiers->count);
    }
    return MC_OK;
}

mc_status mc_tiers_count(mc_tiers *tiers) {
    tiers->host.device = MC_CPU;
    MC_TRY(plan(tiers));
    return take_tiers(tiers, NULL);
}

mc_status mc_tiers_emit(mc_tiers *tiers, const mc_emission *mesh) { return take_tiers(tiers, mesh); }

void mc_tiers_free(mc_tiers *tiers) {
    close_tier(tiers);
    mc_array_release(&tiers->own_field);
    mc_array_release(&tiers->own_mask);
    (void)mc_scratch_end(&tiers->host, MC_OK);
}
