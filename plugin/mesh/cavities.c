/* Which cavities belong to a body. Rays leave one vertex of each cavity, both ways along an axis, and count
 * the walls they leave less those they enter: a positive count means inside. The vertices are binned on a
 * grid, so that a face meets only the rays near it. A ray may slip out of an open wall, so then all three
 * axes count. */
#include "mesh/pieces.h"

typedef struct {
    mc_piece *cavity;
    float start[3];
    int64_t next;               /* in its cell, from 1; 0 ends the list */
    int64_t in_body, in_others; /* counts of walls */
} ray;

typedef struct {
    ray *rays;
    int64_t ray_count, side, *cells; /* each cell's first ray, from 1 */
    int along, across[2];
    double low[2], high[2], scale[2];
} ray_grid;

static int64_t cell_of(const ray_grid *grid, int i, double position) {
    double cell = (position - grid->low[i]) * grid->scale[i];
    return cell <= 0 ? 0 : cell >= (double)grid->side ? grid->side - 1 : (int64_t)cell;
}

static void bin_rays(ray_grid *grid, int axis) {
    grid->along = axis;
    for (int i = 0; i < 2; i++) {
        int across = grid->across[i] = (axis + 1 + i) % 3;
        double low = INFINITY, high = -INFINITY;
        for (int64_t n = 0; n < grid->ray_count; n++) {
            low = fmin(low, grid->rays[n].start[across]);
            high = fmax(high, grid->rays[n].start[across]);
        }
        grid->low[i] = low;
        grid->high[i] = high;
        grid->scale[i] = high > low ? (double)grid->side / (high - low) : 0;
    }
    memset(grid->cells, 0, grid->side * grid->side * sizeof *grid->cells);
    for (int64_t n = 0; n < grid->ray_count; n++) {
        const float *start = grid->rays[n].start;
        int64_t cell =
            cell_of(grid, 0, start[grid->across[0]]) * grid->side + cell_of(grid, 1, start[grid->across[1]]);
        grid->rays[n].next = grid->cells[cell];
        grid->cells[cell] = n + 1;
    }
}

/* 1 if a ray from `start` leaves through the face, -1 if it enters, and 0 if it misses. A ray through an edge
 * or a vertex counts as slightly to one side, the same for every face. */
static int crossing(const ray_grid *grid, const float *const corners[3], const float *start) {
    int u = grid->across[0], v = grid->across[1], sides = 0;
    double height = 0;
    for (int edge = 0; edge < 3; edge++) {
        const float *a = corners[edge], *b = corners[(edge + 1) % 3], *opposite = corners[(edge + 2) % 3];
        double weight = ((double)a[u] - start[u]) * ((double)b[v] - start[v]) -
                        ((double)a[v] - start[v]) * ((double)b[u] - start[u]);
        double side = weight != 0 ? weight : a[v] != b[v] ? a[v] - b[v] : b[u] - a[u];
        sides += (side > 0) - (side < 0);
        height += weight * ((double)opposite[grid->along] - start[grid->along]);
    }
    return sides == 3 || sides == -3 ? (height > 0) - (height < 0) : 0;
}

static void count_face(ray_grid *grid, const mc_host_mesh *mesh, int64_t face, bool of_body) {
    const float *corners[3];
    for (int corner = 0; corner < 3; corner++)
        corners[corner] = mesh->vertices + 3 * mc_corner(mesh, face, corner);
    int64_t first[2], last[2];
    for (int i = 0; i < 2; i++) {
        float a = corners[0][grid->across[i]], b = corners[1][grid->across[i]],
              c = corners[2][grid->across[i]];
        float low = MC_MIN(MC_MIN(a, b), c), high = MC_MAX(MC_MAX(a, b), c);
        if (high < grid->low[i] || low > grid->high[i]) return;
        first[i] = cell_of(grid, i, low);
        last[i] = cell_of(grid, i, high);
    }
    for (int64_t row = first[0]; row <= last[0]; row++)
        for (int64_t column = first[1]; column <= last[1]; column++)
            for (int64_t n = grid->cells[row * grid->side + column]; n; n = grid->rays[n - 1].next) {
                ray *r = &grid->rays[n - 1];
                *(of_body ? &r->in_body : &r->in_others) += crossing(grid, corners, r->start);
            }
}

mc_status mc_keep_cavities(const mc_host_mesh *mesh, mc_pieces *pieces, const mc_piece *body,
                           mc_scratch *scratch) {
    int outwards = !body->open && body->volume < 0 ? -1 : 1; /* the whole mesh may be inside out */
    int axes = 1;
    ray_grid grid = {0};
    MC_TAKE(scratch, pieces->count, grid.rays);
    for (mc_piece *piece = pieces->list; piece < pieces->list + pieces->count; piece++) {
        if (piece->open) axes = 3;
        if (piece == body || outwards * piece->volume >= 0) continue;
        ray *r = &grid.rays[grid.ray_count++];
        r->cavity = piece;
        memcpy(r->start, mesh->vertices + 3 * piece->sample, sizeof r->start);
    }
    if (grid.ray_count == 0) return MC_OK;
    grid.side = 2 * (int64_t)sqrt((double)grid.ray_count);
    MC_TAKE(scratch, grid.side * grid.side, grid.cells);

    for (int axis = 0; axis < axes; axis++) {
        bin_rays(&grid, axis);
        for (int64_t face = 0; face < mesh->face_count; face++) {
            const mc_piece *piece = &pieces->list[pieces->of_vertex[mc_corner(mesh, face, 0)]];
            if (piece == body || outwards * piece->volume > 0) count_face(&grid, mesh, face, piece == body);
        }
    }
    for (const ray *r = grid.rays; r < grid.rays + grid.ray_count; r++)
        r->cavity->kept = outwards * r->in_body > 0 && outwards * r->in_others <= 0;
    return MC_OK;
}
