/* The part of median.h that is repeated for keys of each width, MC_KEY_BITS. */
#define KEY MC_WITH_BITS(int, MC_KEY_BITS, _t)
#define BITS MC_WITH_BITS(uint, MC_KEY_BITS, _t)
#define NAMED(name) MC_WITH_BITS(name, MC_KEY_BITS, )

/* From a sample to its key, and back. */
MC_INLINE KEY NAMED(mc_flipped)(const mc_median_slab *a, KEY bits) {
    return (KEY)(bits ^ (KEY)a->flip ^ (bits < 0 ? (KEY)a->flip_negative : (KEY)0));
}

MC_INLINE KEY NAMED(mc_key_of)(const mc_median_slab *a, KEY bits) {
    KEY magnitude = (KEY)(bits & MC_INTEGER_MAX(KEY)), key = NAMED(mc_flipped)(a, bits);
    return (KEY)(magnitude > (KEY)a->infinity ? MC_INTEGER_MAX(KEY) : key);
}

MC_INLINE void NAMED(mc_make_key_row)(const mc_median_slab *a, int64_t index) {
    int64_t row = index / MC_TEAM, member = index % MC_TEAM, x = member;
    int64_t z = row / a->key_rows + a->first_plane, y = row % a->key_rows - a->reach;
    z = MC_MAX(MC_MIN(z, a->planes - 1), 0);
    y = MC_MAX(MC_MIN(y, a->rows - 1), 0);
    const KEY *from = (const KEY *)a->samples + (z * a->rows + y) * a->length;
    KEY *to = (KEY *)a->keys + row * a->key_length + a->reach;
    for (; x + MC_OWN_LANES <= a->length; x += MC_TILE_LANES) {
        KEY keys[MC_OWN_LANES];
        MC_EACH_LANE(lane) keys[lane] = NAMED(mc_key_of)(a, from[x + lane]);
        MC_EACH_LANE(lane) to[x + lane] = keys[lane];
    }
    for (; x < a->length; x += MC_TEAM)
        to[x] = NAMED(mc_key_of)(a, from[x]);
    KEY first = NAMED(mc_key_of)(a, from[0]), last = NAMED(mc_key_of)(a, from[a->length - 1]);
    for (; x < a->key_length - a->reach; x += MC_TEAM)
        to[x] = last;
    for (x = member - a->reach; x < 0; x += MC_TEAM)
        to[x] = first;
}

MC_INLINE KEY NAMED(mc_lesser)(KEY a, KEY b) { return MC_MIN(a, b); }
MC_INLINE KEY NAMED(mc_greater)(KEY a, KEY b) { return MC_MAX(a, b); }

MC_INLINE void NAMED(mc_order_two)(KEY *keys, int low, int high) {
    KEY lesser = NAMED(mc_lesser)(keys[low], keys[high]);
    keys[high] = NAMED(mc_greater)(keys[low], keys[high]);
    keys[low] = lesser;
}
#define ORDER(low, high) NAMED(mc_order_two)(keys, low, high)

MC_INLINE void NAMED(mc_order_three)(KEY *keys, int step) {
    ORDER(0, step), ORDER(step, 2 * step), ORDER(0, step);
}

/* Sorts the rows of a square, then its columns, and then what those leave open. */
MC_INLINE void NAMED(mc_order_nine)(KEY *keys) {
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        NAMED(mc_order_three)(keys + 3LL * n, 1);
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        NAMED(mc_order_three)(keys + n, 3);
    ORDER(1, 3), ORDER(5, 7), ORDER(2, 6), ORDER(4, 6), ORDER(2, 4), ORDER(2, 3), ORDER(5, 6);
}

/* Three planes of nine are sorted, and then across. That leaves as candidates the last four of the first, the
 * middle five of the second and the first four of the third. The compiler drops what leads to no candidate.
 */
MC_INLINE KEY NAMED(mc_median_of_27)(const KEY *corner, int64_t plane_step, int64_t row_step) {
    KEY cube[27];
    MC_UNROLL
    for (int plane = 0; plane < 3; plane++) {
        MC_UNROLL
        for (int n = 0; n < 9; n++)
            cube[9 * plane + n] = corner[plane * plane_step + n / 3 * row_step + n % 3];
        NAMED(mc_order_nine)(cube + 9LL * plane);
    }
    MC_UNROLL
    for (int n = 0; n < 9; n++)
        NAMED(mc_order_three)(cube + n, 9);
    KEY keys[8] = {cube[5], cube[6], cube[7], cube[8], cube[18], cube[19], cube[20], cube[21]};
    ORDER(0, 4), ORDER(1, 5), ORDER(2, 6), ORDER(3, 7), ORDER(2, 4), ORDER(3, 5);
    ORDER(1, 2), ORDER(3, 4), ORDER(5, 6);
    KEY seventh = keys[6];
    MC_UNROLL
    for (int n = 0; n < 5; n++)
        seventh = NAMED(mc_lesser)(seventh, NAMED(mc_greater)(keys[5 - n], cube[11 + n]));
    return seventh;
}

/* The bits that differ anywhere in the lanes' cubes. */
MC_INLINE BITS NAMED(mc_varying_bits)(const mc_median_slab *a, const KEY *corner) {
    int side = 2 * a->reach + 1;
    BITS varying[MC_OWN_LANES], all = 0;
    MC_EACH_LANE(lane) varying[lane] = 0;
    for (int z = 0; z < side; z++)
        for (int y = 0; y < side; y++)
            for (int x = 0; x < side; x++) {
                const KEY *keys = corner + (z * a->key_rows + y) * a->key_length + x;
                MC_EACH_LANE(lane) varying[lane] |= (BITS)(keys[lane] ^ corner[0]);
            }
    MC_EACH_LANE(lane) all |= varying[lane];
    return all;
}

MC_INLINE void NAMED(mc_count_below)(const mc_median_slab *a, const KEY *corner,
                                     const KEY bounds[MC_OWN_LANES], uint16_t counts[MC_OWN_LANES]) {
    int side = 2 * a->reach + 1;
    MC_EACH_LANE(lane) counts[lane] = 0;
    for (int z = 0; z < side; z++)
        for (int first = 0; first < side; first += MC_COUNTED_ROWS) {
            BITS some[MC_OWN_LANES];
            MC_EACH_LANE(lane) some[lane] = 0;
            for (int y = first; y < MC_MIN(first + MC_COUNTED_ROWS, side); y++)
                for (int x = 0; x < side; x++) {
                    const KEY *keys = corner + (z * a->key_rows + y) * a->key_length + x;
                    MC_EACH_LANE(lane) some[lane] = (BITS)(some[lane] - (keys[lane] < bounds[lane] ? -1 : 0));
                }
            MC_EACH_LANE(lane) counts[lane] = (uint16_t)(counts[lane] + some[lane]);
        }
}

/* The median is the greatest key with no more than half of the cube below it. It is built from the top bit
 * down. Flipping a bit of the least key always raises it, the sign too. */
MC_INLINE void NAMED(mc_medians_by_bits)(const mc_median_slab *a, const KEY *corner,
                                         KEY medians[MC_OWN_LANES]) {
    int side = 2 * a->reach + 1;
    uint16_t half = (uint16_t)(side * side * side / 2), counts[MC_OWN_LANES];
    BITS varying = NAMED(mc_varying_bits)(a, corner);
    KEY least = (KEY)((corner[0] & ~varying) | (MC_INTEGER_MIN(KEY) & varying)), trials[MC_OWN_LANES];
    MC_EACH_LANE(lane) medians[lane] = least;
    while (varying) {
        BITS bit = (BITS)(1ULL << mc_last_bit(varying));
        varying ^= bit;
        MC_EACH_LANE(lane) trials[lane] = (KEY)(medians[lane] ^ bit);
        NAMED(mc_count_below)(a, corner, trials, counts);
        MC_EACH_LANE(lane) medians[lane] = (KEY)(medians[lane] ^ (counts[lane] <= half ? bit : 0));
    }
}

MC_INLINE void NAMED(mc_median_row)(const mc_median_slab *a, int64_t index, bool is_near) {
    int64_t row = index / MC_TEAM, plane_step = a->key_rows * a->key_length;
    const KEY *corners = (const KEY *)a->keys + row / a->rows * plane_step + row % a->rows * a->key_length;
    KEY *to = (KEY *)a->medians + row * a->length;
    for (int64_t x = index % MC_TEAM; x < a->length; x += MC_TILE_LANES) {
        KEY medians[MC_OWN_LANES];
        if (is_near)
            for (int lane = 0; lane < MC_OWN_LANES; lane++)
                medians[lane] = NAMED(mc_median_of_27)(corners + x + lane, plane_step, a->key_length);
        else
            NAMED(mc_medians_by_bits)(a, corners + x, medians);
        MC_EACH_LANE(lane) medians[lane] = NAMED(mc_flipped)(a, medians[lane]);
        if (x + MC_OWN_LANES <= a->length)
            MC_EACH_LANE(lane) to[x + lane] = medians[lane];
        else if (MC_OWN_LANES > 1)
            memcpy(to + x, medians, (size_t)(a->length - x) * sizeof *to);
    }
}

#undef ORDER
#undef NAMED
#undef BITS
#undef KEY
#undef MC_KEY_BITS
