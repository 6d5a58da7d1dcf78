#include "kernels/cpu/volume/volume.h"

/* The sums of this many elements stay in the nearest cache while the rows go by. */
enum { BLUR_SPAN = 1024 };

#define REAL_OF(T) __typeof__(_Generic((T)0, double : 0.0, default : 0.0F))

#define BLUR_TAKING(TAKE, function, T, kind)                                                                 \
    static void function(void *out, mc_row_stack rows, const void *weights, int64_t radius, int64_t count) { \
        typedef REAL_OF(T) real;                                                                             \
        const real *weight = weights;                                                                        \
        for (int64_t first = 0; first < count; first += BLUR_SPAN) {                                         \
            int64_t span = MC_MIN(BLUR_SPAN, count - first);                                                 \
            real *restrict sum = (real *)out + first;                                                        \
            const T *centre = (const T *)rows.centre + first;                                                \
            for (int64_t n = 0; n < span; n++)                                                               \
                sum[n] = weight[0] * (real)TAKE(MC_NUMBER_OF_##kind(centre[n]));                             \
            for (int64_t distance = 1; distance <= radius; distance++) {                                     \
                const T *before = centre - MC_MIN(distance, rows.before) * rows.stride;                      \
                const T *after = centre + MC_MIN(distance, rows.after) * rows.stride;                        \
                real share = weight[distance];                                                               \
                MC_INDEPENDENT                                                                               \
                for (int64_t n = 0; n < span; n++)                                                           \
                    sum[n] = MC_ADD_PAIR(sum[n], share, (real)TAKE(MC_NUMBER_OF_##kind(before[n])),          \
                                         (real)TAKE(MC_NUMBER_OF_##kind(after[n])));                         \
            }                                                                                                \
        }                                                                                                    \
    }
#define BLUR(ID, name, T, kind, ...) BLUR_TAKING(MC_TAKE_ALL, blur_##name, T, kind)
MC_TYPES(BLUR, )

#define GAPS(ID, name, T, kind, ...)                                                                    \
    BLUR_TAKING(MC_TAKE_VALUE, blur_values_##name, T, kind)                                             \
    BLUR_TAKING(MC_TAKE_PRESENCE, blur_presence_##name, T, kind)                                        \
    static bool is_finite_##name(const void *plain, int64_t count) {                                    \
        const REAL_OF(T) *row = plain;                                                                  \
        int all = 1;                                                                                    \
        for (int64_t n = 0; n < count; n++)                                                             \
            all &= MC_IS_PRESENT(row[n]);                                                               \
        return all;                                                                                     \
    }                                                                                                   \
    static void mend_##name(void *plain, const void *samples, const void *values, const void *presence, \
                            int64_t count) {                                                            \
        typedef REAL_OF(T) real;                                                                        \
        real *restrict row = plain;                                                                     \
        for (int64_t n = 0; n < count; n++) {                                                           \
            real sample = (real)MC_NUMBER_OF_##kind(((const T *)samples)[n]);                           \
            row[n] = MC_MENDED(sample, row[n], ((const real *)values)[n], ((const real *)presence)[n]); \
        }                                                                                               \
    }
#define GAP_TYPES(X) X(FLOAT16, float16, uint16_t, HALF, ) MC_FLOAT_TYPES(X, )
GAP_TYPES(GAPS)

/* Only the loads of samples cannot be vectorised, so they have a loop of their own, which does nothing else.
 */
typedef struct {
    int64_t first[MC_PROBE_POINTS], step[3][MC_PROBE_POINTS];
    double share[3][MC_PROBE_POINTS], value[MC_PROBE_POINTS];
    int inside[MC_PROBE_POINTS];
} probe_batch;

static void find_cells(mc_sampled_field field, const double *const at[3], probe_batch *restrict batch,
                       int count) {
    const double *u = at[0], *v = at[1], *w = at[2];
    for (int n = 0; n < count; n++) {
        mc_field_point place = mc_field_point_of(&field, u[n], v[n], w[n]);
        mc_surround cell = mc_surround_of(&field, &place);
        batch->inside[n] = place.inside;
        batch->first[n] = cell.first;
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            batch->step[axis][n] = cell.step[axis];
            batch->share[axis][n] = cell.share[axis];
        }
    }
}

static void find_nearest(mc_sampled_field field, const double *const at[3], probe_batch *restrict batch,
                         int count) {
    const double *u = at[0], *v = at[1], *w = at[2];
    for (int n = 0; n < count; n++) {
        mc_field_point place = mc_field_point_of(&field, u[n], v[n], w[n]);
        batch->inside[n] = place.inside;
        batch->first[n] = mc_nearest_sample(&field, &place);
    }
}

#define PROBES(ID, name, T, kind, ...)                                                                       \
    static void blend_##name(const mc_sampled_field *field, const double *const at[3],                       \
                             probe_batch *restrict batch, int count) {                                       \
        typedef T element;                                                                                   \
        const element *from = field->from;                                                                   \
        element samples[8][MC_PROBE_POINTS];                                                                 \
        find_cells(*field, at, batch, count);                                                                \
        for (int n = 0; n < count; n++) {                                                                    \
            mc_surround cell = {batch->first[n], {batch->step[0][n], batch->step[1][n], batch->step[2][n]}}; \
            MC_UNROLL                                                                                        \
            for (int corner = 0; corner < 8; corner++)                                                       \
                samples[corner][n] = from[mc_surround_sample(&cell, corner)];                                \
        }                                                                                                    \
        for (int n = 0; n < count; n++) {                                                                    \
            double corners[8], share[3] = {batch->share[0][n], batch->share[1][n], batch->share[2][n]};      \
            MC_UNROLL                                                                                        \
            for (int corner = 0; corner < 8; corner++)                                                       \
                corners[corner] = (double)MC_NUMBER_OF_##kind(samples[corner][n]);                           \
            batch->value[n] = mc_trilinear(corners, share);                                                  \
        }                                                                                                    \
    }                                                                                                        \
    static void trilinear_##name(const mc_probe_request *request, const double *const at[3], void *out,      \
                                 int count) {                                                                \
        typedef REAL_OF(T) real;                                                                             \
        probe_batch batch;                                                                                   \
        real outside;                                                                                        \
        memcpy(&outside, &request->outside, sizeof outside);                                                 \
        blend_##name(&request->field, at, &batch, count);                                                    \
        for (int n = 0; n < count; n++) {                                                                    \
            real value = (real)batch.value[n];                                                               \
            ((real *)out)[n] = batch.inside[n] ? value : outside;                                            \
        }                                                                                                    \
    }                                                                                                        \
    static void blend_points_##name(const mc_sampled_field *field, const double *const at[3],                \
                                    mc_result *out, int count) {                                             \
        probe_batch batch;                                                                                   \
        double outside = field->outside.real;                                                                \
        blend_##name(field, at, &batch, count);                                                              \
        for (int n = 0; n < count; n++) {                                                                    \
            double value = batch.value[n];                                                                   \
            out[n].real = batch.inside[n] ? value : outside;                                                 \
        }                                                                                                    \
    }                                                                                                        \
    static void nearest_##name(const mc_probe_request *request, const double *const at[3], void *out,        \
                               int count) {                                                                  \
        typedef T element;                                                                                   \
        const element *from = request->field.from;                                                           \
        probe_batch batch;                                                                                   \
        element outside;                                                                                     \
        memcpy(&outside, &request->outside, sizeof outside);                                                 \
        find_nearest(request->field, at, &batch, count);                                                     \
        for (int n = 0; n < count; n++)                                                                      \
            ((element *)out)[n] = batch.inside[n] ? from[batch.first[n]] : outside;                          \
    }                                                                                                        \
    static void pick_points_##name(const mc_sampled_field *field, const double *const at[3], mc_result *out, \
                                   int count) {                                                              \
        typedef T element;                                                                                   \
        const element *from = field->from;                                                                   \
        element samples[MC_PROBE_POINTS];                                                                    \
        probe_batch batch;                                                                                   \
        mc_result outside = field->outside;                                                                  \
        typedef __typeof__(outside.MC_MEMBER_##kind) wide;                                                   \
        find_nearest(*field, at, &batch, count);                                                             \
        for (int n = 0; n < count; n++)                                                                      \
            samples[n] = from[batch.first[n]];                                                               \
        for (int n = 0; n < count; n++) {                                                                    \
            wide sample = (wide)MC_NUMBER_OF_##kind(samples[n]);                                             \
            out[n].MC_MEMBER_##kind = batch.inside[n] ? sample : outside.MC_MEMBER_##kind;                   \
        }                                                                                                    \
    }
MC_TYPES(PROBES, )

#define VARIANT_ENTRY(ID, name, T, kind, loop) [MC_STORED_##ID] = loop##_##name,
#define ENTRY(ID, name, T, kind, loop) [MC_##ID] = loop##_##name,
#define GAP_ENTRY(ID, name, ...) \
    [MC_##ID] = {blur_values_##name, blur_presence_##name, is_finite_##name, mend_##name},
const mc_volume_loops MC_FOR_ISA(mc_volume_loops) = {{MC_TYPES(ENTRY, blur)},
                                                     {MC_TYPES(ENTRY, trilinear)},
                                                     {MC_TYPES(ENTRY, nearest)},
                                                     {GAP_TYPES(GAP_ENTRY)},
                                                     {MC_TYPES(VARIANT_ENTRY, blend_points)},
                                                     {MC_TYPES(VARIANT_ENTRY, pick_points)}};
