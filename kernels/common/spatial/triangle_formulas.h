/* Part of triangle_distance.h, which includes it once for plain numbers and once for lanes, so that both have
 * the same bits. It defines MC_REAL, and MC_NAMED to name things for that type, and this file undefines them.
 */

/* Edge n runs from corner n to the next. */
typedef struct {
    MC_REAL corners[3][3], edges[3][3];
    MC_REAL inward[3][3]; /* across each edge, in the triangle's plane */
    MC_REAL edge_squares[3], edge_reciprocals[3];
    MC_REAL normal[3], normal_reciprocal; /* of its square */
} MC_NAMED(prepared_triangle);

MC_INLINE MC_REAL MC_NAMED(dot3)(const MC_REAL a[3], const MC_REAL b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

MC_INLINE void MC_NAMED(cross3)(const MC_REAL a[3], const MC_REAL b[3], MC_REAL out[3]) {
    out[0] = a[1] * b[2] - a[2] * b[1];
    out[1] = a[2] * b[0] - a[0] * b[2];
    out[2] = a[0] * b[1] - a[1] * b[0];
}

/* As mc_square_between. */
MC_INLINE MC_REAL MC_NAMED(square_of_gap)(const MC_REAL p[3], const MC_REAL q[3]) {
    MC_REAL gap[3] = {p[0] - q[0], p[1] - q[1], p[2] - q[2]};
    return MC_NAMED(dot3)(gap, gap);
}

/* Works out the rest from the corners. */
MC_INLINE void MC_NAMED(complete_triangle)(MC_NAMED(prepared_triangle) * triangle) {
    MC_UNROLL
    for (int n = 0; n < 3; n++) {
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            triangle->edges[n][axis] = triangle->corners[(n + 1) % 3][axis] - triangle->corners[n][axis];
        triangle->edge_squares[n] = MC_NAMED(dot3)(triangle->edges[n], triangle->edges[n]);
        triangle->edge_reciprocals[n] = 1 / triangle->edge_squares[n];
    }
    MC_NAMED(cross3)(triangle->edges[0], triangle->edges[1], triangle->normal);
    triangle->normal_reciprocal = 1 / MC_NAMED(dot3)(triangle->normal, triangle->normal);
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        MC_NAMED(cross3)(triangle->normal, triangle->edges[n], triangle->inward[n]);
}

/* Measured from the edge's middle, so that its direction does not show. `offsets` lead from the corners to
 * the query. Gives the feature. */
MC_INLINE MC_REAL MC_NAMED(nearest_on_edge)(const MC_NAMED(prepared_triangle) * triangle, int n,
                                            MC_REAL offsets[3][3], MC_REAL nearest[3]) {
    const MC_REAL zero = {0};
    int next = (n + 1) % 3;
    MC_REAL twice[3] = {offsets[n][0] + offsets[next][0], offsets[n][1] + offsets[next][1],
                        offsets[n][2] + offsets[next][2]};
    MC_REAL along = MC_NAMED(dot3)(twice, triangle->edges[n]), reach = triangle->edge_squares[n];
    MC_REAL share = along * triangle->edge_reciprocals[n];
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        MC_REAL start = triangle->corners[n][axis], end = triangle->corners[next][axis];
        MC_REAL between = 0.5 * (start + end + share * triangle->edges[n][axis]);
        nearest[axis] =
            MC_NAMED(choose)(along <= -reach, start, MC_NAMED(choose)(along >= reach, end, between));
    }
    MC_REAL first = zero + (double)(1 << n), second = zero + (double)(1 << next);
    return MC_NAMED(choose)(along <= -reach, first, MC_NAMED(choose)(along >= reach, second, first + second));
}

/* Gives the feature, as a number. Straight above the triangle's border, that is the face. */
MC_INLINE MC_REAL MC_NAMED(locate_on_triangle)(const MC_NAMED(prepared_triangle) * triangle,
                                               const MC_REAL p[3], MC_REAL nearest[3]) {
    const MC_REAL zero = {0};
    MC_REAL offsets[3][3], other[3];
    MC_UNROLL
    for (int n = 0; n < 9; n++)
        offsets[n / 3][n % 3] = p[n % 3] - triangle->corners[n / 3][n % 3];
    MC_REAL feature = MC_NAMED(nearest_on_edge)(triangle, 0, offsets, nearest);
    MC_REAL least = MC_NAMED(square_of_gap)(p, nearest);
    MC_REAL clearance = MC_NAMED(dot3)(offsets[0], triangle->inward[0]);
    MC_UNROLL
    for (int n = 1; n < 3; n++) {
        MC_REAL own = MC_NAMED(nearest_on_edge)(triangle, n, offsets, other);
        MC_REAL square = MC_NAMED(square_of_gap)(p, other);
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++)
            nearest[axis] = MC_NAMED(choose)(square < least, other[axis], nearest[axis]);
        feature = MC_NAMED(choose)(square < least, own, feature);
        least = MC_NAMED(lesser)(square, least);
        clearance = MC_NAMED(lesser)(MC_NAMED(dot3)(offsets[n], triangle->inward[n]), clearance);
    }
    MC_REAL height = MC_NAMED(dot3)(offsets[0], triangle->normal) * triangle->normal_reciprocal;
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++)
        other[axis] = p[axis] - height * triangle->normal[axis];
    /* A sliver's normal may be poor, and then an edge is nearer. Far away, all of them tie. */
    MC_REAL to_plane = MC_NAMED(square_of_gap)(p, other);
    MC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        MC_REAL a = triangle->corners[0][axis], b = triangle->corners[1][axis],
                c = triangle->corners[2][axis];
        MC_REAL own = MC_NAMED(choose)((clearance > 0) & (to_plane <= least), other[axis], nearest[axis]);
        own = MC_NAMED(greater)(own, MC_NAMED(lesser)(MC_NAMED(lesser)(a, b), c));
        nearest[axis] = MC_NAMED(lesser)(own, MC_NAMED(greater)(MC_NAMED(greater)(a, b), c));
    }
    return MC_NAMED(choose)((clearance >= 0) & (triangle->normal_reciprocal < (double)INFINITY),
                            zero + (double)MC_FACE_FEATURE, feature);
}

#undef MC_REAL
#undef MC_NAMED
