/* The collapses of one stage of simplifying, kept so that they can be undone.
 *
 * The mesh that a stage starts from is its *base*, and a *row* is a vertex or face of that. Collapses gather
 * the rows into trees. A face is left as long as its corners lie in three trees, so splitting any tree at its
 * root gives a mesh of the same topology again, whatever has happened around it since. */
#pragma once
#include "kernels/common/core/atomics.h"
#include "kernels/common/mesh/triangles.h"

#define MC_NO_ROW (~0U)

/* The labels on the two sides of a face. */
typedef struct {
    uint32_t front, back;
} mc_face_labels;

typedef struct {
    float before[3];  /* where the vertex that took this one was */
    uint32_t earlier; /* the one that it took before, or MC_NO_ROW */
    uint32_t round;   /* from 1 */
} mc_past_collapse;

/* All by row. */
typedef struct {
    float *positions;
    uint32_t *into;              /* the row that took it; itself if none has; MC_NO_ROW if no face uses it */
    uint32_t *latest;            /* the last that it took, or MC_NO_ROW */
    mc_past_collapse *collapses; /* for a row that was taken */
    uint32_t *roots;             /* at the last trial */
    uint8_t *has_changed;        /* since then */
    uint8_t *is_blamed, *was_split;
} mc_history;

/* The mesh that the history gives as it stands, or some faces of that. */
typedef struct {
    mc_triangles mesh;
    uint32_t *vertex_rows, *face_rows;
    mc_face_labels *labels; /* NULL if the source has none */
    uint8_t *is_new;        /* by face: whether it has changed since the last trial */
} mc_trial;

/* 0 if the row has nothing to undo. */
MC_INLINE uint32_t mc_latest_round(const mc_history *history, uint32_t row) {
    uint32_t taken = history->latest[row];
    return taken == MC_NO_ROW ? 0 : history->collapses[taken].round;
}

/* Blames those of three roots that changed last, and gives whether any has something to undo. */
MC_INLINE bool mc_blame_rows(const mc_history *history, const uint32_t rows[3]) {
    const uint32_t rounds[3] = {mc_latest_round(history, rows[0]), mc_latest_round(history, rows[1]),
                                mc_latest_round(history, rows[2])};
    uint32_t last = MC_MAX(MC_MAX(rounds[0], rounds[1]), rounds[2]);
    for (int n = 0; n < 3 && last; n++)
        if (rounds[n] == last) MC_POKE(history->is_blamed + rows[n], 1);
    return last != 0;
}

MC_INLINE bool mc_blame_face(const mc_history *history, const mc_trial *trial, int64_t face) {
    const uint32_t *corners = trial->mesh.faces + 3 * face;
    const uint32_t rows[3] = {trial->vertex_rows[corners[0]], trial->vertex_rows[corners[1]],
                              trial->vertex_rows[corners[2]]};
    return mc_blame_rows(history, rows);
}
