/* LAPACK's geqrf, orgqr, gesvd and syevd for the threads of one block, on a finite M by N matrix whose
 * largest element is near 1 (Golub and Van Loan, Matrix Computations, 5.2 and 8.5). Include it after defining
 *
 *     M, N, HEIGHT            the extents, and the rows of the table; see launch.h
 *     REAL, TYPED(name)       the C type, and the name of its copy of a function in small.h
 *     MC_TOGETHER(i, count)   a loop whose turns run in any order, and all end before what follows it starts
 *     MC_ANYONE(flag)         whether a variable is true in any thread
 *
 * The workspace is touched only inside such loops, so the results do not depend on the number of threads. */
#include "kernels/common/linalg/launch.h"

#define MC_SMALL MC_INLINE
#define MC_SMALL_UNROLL
#include "kernels/common/linalg/small_floats.h"
#define MC_T REAL
#define MC_TYPED TYPED

enum {
    TOP = MC_EVEN(M), /* the row where the product of the turns starts */
    WIDTH = MC_EVEN(N),
    PAIRS = WIDTH / 2,
    LEAST = MC_MIN(M, N),
    SLICES = MC_MAX(MC_MIN(M / 8, 512 / WIDTH), 1), /* the threads that share a sum down a column */
    MOST_SWEEPS = 100                               /* most matrices take about ten */
};

typedef struct {
    int first, second;
    MC_T sine, half_tangent;
} mc_plane_turn;

typedef struct {
    union {
        double of_column[SLICES][N];
        MC_T of_pair[3][SLICES][PAIRS];
    } sums;
    mc_plane_turn turns[PAIRS];
    MC_T scales[LEAST], shares[N], values[N], corner;
    int ranks[N];
} mc_block_notes;

/* The operands are column-major, as mc_lapack_call has them. The table is row-major, so that neighbouring
 * threads take neighbouring columns. */
typedef struct {
    MC_T *a, *vector, *b, *vt;
    MC_T (*table)[WIDTH];
    mc_block_notes *notes;
} mc_block;

/* Pads the matrix with zeros, and puts the identity in any rows below those. */
MC_INLINE void mc_load_table(mc_block w, const MC_T *from, bool is_symmetric) {
    MC_TOGETHER(item, HEIGHT * WIDTH) {
        int i = item / WIDTH, j = item % WIDTH;
        int place = is_symmetric && j > i ? i * M + j : j * M + i;
        w.table[i][j] = i < M && j < N ? from[place] : (MC_T)(i - TOP == j);
    }
}

MC_INLINE void mc_store_table(mc_block w, MC_T *to) {
    MC_TOGETHER(item, M * N) to[item] = w.table[item % M][item / M];
}

/* Multiplies each column from j on with column j, or with itself, from a row down. In float64, the squares
 * of a tiny float32 column do not vanish. */
MC_INLINE void mc_multiply_columns(mc_block w, int j, bool with_itself, int first_row) {
    MC_TOGETHER(item, SLICES * N) {
        int slice = item / N, column = item % N, other = with_itself ? column : j;
        double sum = 0;
        for (int i = first_row + slice; i < M && column >= j; i += SLICES)
            sum = fma((double)w.table[i][other], (double)w.table[i][column], sum);
        w.notes->sums.of_column[slice][column] = sum;
    }
}

MC_INLINE double mc_column_product(mc_block w, int column) {
    double sum = 0;
    for (int slice = 0; slice < SLICES; slice++)
        sum += w.notes->sums.of_column[slice][column];
    return sum;
}

/* Below row j, takes from each later column its share of column j, and then scales that by its own. */
MC_INLINE void mc_finish_reflection(mc_block w, int j) {
    MC_TOGETHER(item, (M - j - 1) * N) {
        MC_T *row = w.table[j + 1 + item / N];
        int column = item % N;
        if (column > j) row[column] = MC_MATHS(fma, -row[j], w.notes->shares[column], row[column]);
    }
    MC_TOGETHER(below, M - j) {
        MC_T *element = &w.table[j + below][j];
        *element = below ? *element * w.notes->shares[j] : w.notes->corner;
    }
}

/* Leaves the triangle, and below it the reflections' normals, whose first element is an unwritten 1. */
MC_INLINE void mc_triangulate_table(mc_block w) {
    for (int j = 0; j < LEAST; j++) {
        mc_multiply_columns(w, j, false, j + 1);
        MC_TOGETHER(later, N - j) {
            double head = w.table[j][j], tail = mc_column_product(w, j);
            bool is_clear = tail <= (sizeof(MC_T) == 4 ? 0x1p-200 : 0x1p-960);
            double corner = is_clear ? head : -copysign(sqrt(head * head + tail), head);
            double scale = is_clear ? 0 : (corner - head) / corner, unit = is_clear ? 0 : 1 / (head - corner);
            double share = 1;
            if (later) {
                share = scale * (w.table[j][j + later] + unit * mc_column_product(w, j + later));
                w.table[j][j + later] = (MC_T)(w.table[j][j + later] - share);
            } else {
                w.notes->scales[j] = (MC_T)scale;
                w.notes->corner = (MC_T)corner;
            }
            w.notes->shares[j + later] = (MC_T)(share * unit);
        }
        mc_finish_reflection(w, j);
    }
}

/* Replaces the normals with the product of their reflections. Needs M >= N. */
MC_INLINE void mc_multiply_reflections(mc_block w) {
    for (int j = LEAST - 1; j >= 0; j--) {
        mc_multiply_columns(w, j, false, j + 1);
        MC_TOGETHER(later, N - j) {
            MC_T scale = w.notes->scales[j];
            MC_T share = later ? (MC_T)(scale * mc_column_product(w, j + later)) : -scale;
            w.notes->shares[j + later] = share;
            if (later)
                w.table[j][j + later] = -share;
            else
                w.notes->corner = 1 - scale;
        }
        mc_finish_reflection(w, j);
    }
}

MC_INLINE bool mc_block_geqrf(mc_block w) {
    mc_load_table(w, w.a, false);
    mc_triangulate_table(w);
    mc_store_table(w, w.a);
    MC_TOGETHER(j, LEAST) w.vector[j] = w.notes->scales[j];
    return true;
}

MC_INLINE bool mc_block_orgqr(mc_block w) {
    mc_load_table(w, w.a, false);
    MC_TOGETHER(j, LEAST) w.notes->scales[j] = w.vector[j];
    mc_multiply_reflections(w);
    mc_store_table(w, w.a);
    return true;
}

/* As in a tournament, the pairs of a round share no column, and WIDTH - 1 rounds have every pair. */
MC_INLINE mc_plane_turn mc_pair_of(int round, int pair) {
    mc_plane_turn turn = {(round + pair) % (WIDTH - 1),
                          pair ? (round + WIDTH - 1 - pair) % (WIDTH - 1) : WIDTH - 1, 0, 0};
    return turn;
}

MC_INLINE void mc_set_angle(mc_plane_turn *turn, MC_T tangent) {
    MC_T secant = MC_MATHS(sqrt, 1 + tangent * tangent);
    turn->sine = tangent / secant;
    turn->half_tangent = tangent / (1 + secant);
}

/* With no cosine, which would round to 1 in a small turn, and so lengthen the columns. */
MC_INLINE void mc_turn_pair(mc_plane_turn turn, MC_T *first, MC_T *second) {
    MC_T x = *first, y = *second;
    *first = MC_MATHS(fma, -turn.sine, MC_MATHS(fma, turn.half_tangent, x, y), x);
    *second = MC_MATHS(fma, turn.sine, MC_MATHS(fma, -turn.half_tangent, y, x), y);
}

MC_INLINE void mc_turn_columns(mc_block w, int first_row) {
    MC_TOGETHER(item, (HEIGHT - first_row) * PAIRS) {
        mc_plane_turn turn = w.notes->turns[item % PAIRS];
        MC_T *row = w.table[first_row + item / PAIRS];
        if (turn.sine != 0) mc_turn_pair(turn, &row[turn.first], &row[turn.second]);
    }
}

/* The places of the values in ascending or descending order. */
MC_INLINE void mc_rank_values(mc_block w, bool descends) {
    MC_TOGETHER(j, N) {
        MC_T own = w.notes->values[j];
        int rank = 0;
        for (int other = 0; other < N; other++)
            rank += w.notes->values[other] == own ? other < j : (w.notes->values[other] > own) == descends;
        w.notes->ranks[j] = rank;
        w.vector[rank] = own;
    }
}

/* Makes the columns of each pair orthogonal. Gives whether this thread found a turn. */
MC_INLINE bool mc_column_round(mc_block w, int round) {
    MC_TOGETHER(item, SLICES * PAIRS) {
        int slice = item / PAIRS, pair = item % PAIRS;
        mc_plane_turn turn = mc_pair_of(round, pair);
        MC_T first = 0, second = 0, between = 0;
        for (int i = slice; i < M; i += SLICES) {
            MC_T x = w.table[i][turn.first], y = w.table[i][turn.second];
            first = MC_MATHS(fma, x, x, first);
            second = MC_MATHS(fma, y, y, second);
            between = MC_MATHS(fma, x, y, between);
        }
        w.notes->sums.of_pair[0][slice][pair] = first;
        w.notes->sums.of_pair[1][slice][pair] = second;
        w.notes->sums.of_pair[2][slice][pair] = between;
    }
    bool turned = false;
    MC_TOGETHER(pair, PAIRS) {
        mc_plane_turn turn = mc_pair_of(round, pair);
        MC_T first = 0, second = 0, between = 0;
        for (int slice = 0; slice < SLICES; slice++) {
            first += w.notes->sums.of_pair[0][slice][pair];
            second += w.notes->sums.of_pair[1][slice][pair];
            between += w.notes->sums.of_pair[2][slice][pair];
        }
        if (MC_MIN(first, second) > MC_ROUNDOFF * MC_ROUNDOFF &&
            MC_MATHS(fabs, between) > MC_ROUNDOFF * MC_MATHS(sqrt, (MC_T)MC_MAX(M, 16) * first * second)) {
            mc_set_angle(&turn, MC_TYPED(mc_jacobi_tangent)(first, second, between));
            turned = true;
        }
        w.notes->turns[pair] = turn;
    }
    mc_turn_columns(w, 0);
    return turned;
}

/* Clears the element between each pair by turns on both sides. Gives whether this thread found one. */
MC_INLINE bool mc_symmetric_round(mc_block w, int round) {
    bool turned = false;
    MC_TOGETHER(pair, PAIRS) {
        mc_plane_turn turn = mc_pair_of(round, pair);
        int p = turn.first, q = turn.second;
        MC_T between = w.table[p][q];
        if (MC_MATHS(fabs, between) > MC_ROUNDOFF / 4) {
            MC_T tangent = MC_TYPED(mc_jacobi_tangent)(w.table[p][p], w.table[q][q], between);
            mc_set_angle(&turn, tangent);
            w.table[p][p] -= tangent * between;
            w.table[q][q] += tangent * between;
            w.table[p][q] = w.table[q][p] = 0;
            turned = true;
        }
        w.notes->turns[pair] = turn;
    }
    MC_TOGETHER(item, PAIRS * PAIRS) {
        mc_plane_turn down = w.notes->turns[item / PAIRS], across = w.notes->turns[item % PAIRS];
        if (down.first == across.first || (down.sine == 0 && across.sine == 0)) continue;
        MC_T *upper = w.table[down.first], *lower = w.table[down.second];
        MC_T a = upper[across.first], b = upper[across.second];
        MC_T c = lower[across.first], d = lower[across.second];
        mc_turn_pair(across, &a, &b);
        mc_turn_pair(across, &c, &d);
        mc_turn_pair(down, &a, &c);
        mc_turn_pair(down, &b, &d);
        upper[across.first] = a;
        upper[across.second] = b;
        lower[across.first] = c;
        lower[across.second] = d;
    }
    mc_turn_columns(w, TOP);
    return turned;
}

/* Gives whether a sweep came that needed no turn. */
MC_INLINE bool mc_sweep_table(mc_block w, bool is_symmetric) {
    for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
        bool turned = false;
        for (int round = 0; round < WIDTH - 1; round++)
            turned |= is_symmetric ? mc_symmetric_round(w, round) : mc_column_round(w, round);
        if (!MC_ANYONE(turned)) return true;
    }
    return false;
}

MC_INLINE bool mc_block_syevd(mc_block w) {
    mc_load_table(w, w.a, true);
    bool converged = mc_sweep_table(w, true);
    MC_TOGETHER(j, N) w.notes->values[j] = w.table[j][j];
    mc_rank_values(w, false);
    MC_TOGETHER(item, N * N) w.a[w.notes->ranks[item / N] * N + item % N] = w.table[TOP + item % N][item / N];
    return converged;
}

/* As for a small matrix, u comes from a QR decomposition, and so is orthogonal at any rank. */
MC_INLINE bool mc_block_gesvd(mc_block w) {
    mc_load_table(w, w.a, false);
    bool converged = mc_sweep_table(w, false);
    mc_multiply_columns(w, 0, true, 0);
    MC_TOGETHER(j, N) w.notes->values[j] = (MC_T)sqrt(mc_column_product(w, j));
    mc_rank_values(w, true);
    MC_TOGETHER(item, N * N) {
        w.vt[item / N * N + w.notes->ranks[item % N]] = w.table[TOP + item / N][item % N];
    }
    MC_TOGETHER(item, M * N) w.b[w.notes->ranks[item / M] * M + item % M] = w.table[item % M][item / M];

    mc_load_table(w, w.b, false);
    mc_triangulate_table(w);
    MC_TOGETHER(j, N) w.notes->values[j] = w.table[j][j] < 0 ? -1 : 1;
    mc_multiply_reflections(w);
    MC_TOGETHER(item, M * N) w.b[item] = w.table[item % M][item / M] * w.notes->values[item / M];
    return converged;
}
