#include "core/dtype.h"

#define AS_INFO(id, name, T, kind, ...) \
    [MC_##id] = {sizeof(T), MC_KIND_##kind, MC_##id == MC_BOOL ? "bool" : #name, #T, #kind},
const mc_dtype_info mc_dtypes[MC_DTYPE_COUNT] = {MC_TYPES(AS_INFO, )};

static bool is_known(mc_dtype dtype) { return (unsigned)dtype < MC_DTYPE_COUNT; }

const char *mc_dtype_name(mc_dtype dtype) { return is_known(dtype) ? mc_dtypes[dtype].name : NULL; }
int mc_dtype_size(mc_dtype dtype) { return is_known(dtype) ? mc_dtypes[dtype].size : 0; }

mc_status mc_dtype_check(mc_dtype dtype) {
    return is_known(dtype) ? MC_OK : mc_fail(MC_ERR_TYPE, "unknown element type %d", (int)dtype);
}

mc_status mc_scalar_check(const mc_scalar *scalar) {
    mc_dtype dtype = scalar->dtype;
    if (dtype == MC_BOOL || dtype == MC_INT64 || dtype == MC_UINT64 || dtype == MC_FLOAT64) return MC_OK;
    return mc_fail(MC_ERR_TYPE, "a scalar must be bool, int64, uint64 or float64, not type %d", (int)dtype);
}

#define ELEMENT_CASE(id, name, T, kind, ...)                                           \
    case MC_##id: {                                                                    \
        T value = scalar->dtype == MC_FLOAT64  ? MC_CAST(T, kind, FLOAT, scalar->f)    \
                  : scalar->dtype == MC_UINT64 ? MC_CAST(T, kind, UNSIGNED, scalar->u) \
                                               : MC_CAST(T, kind, SIGNED, scalar->i);  \
        memcpy(&element, &value, sizeof value);                                        \
        break;                                                                         \
    }

mc_element mc_scalar_to_element(const mc_scalar *scalar, mc_dtype dtype) {
    mc_element element = 0;
    switch (dtype) {
        MC_TYPES(ELEMENT_CASE, )
    default: break;
    }
    return element;
}

/* LuaJIT keeps its other types inside NaNs, so one with stray bits must not reach it. */
static mc_scalar plain_real(double value) { return mc_real(isnan(value) ? NAN : value); }

#define SCALAR_OF_BOOL(number) ((mc_scalar){MC_BOOL, .i = (number)})
#define SCALAR_OF_SIGNED mc_integer
#define SCALAR_OF_UNSIGNED(number) ((mc_scalar){MC_UINT64, .u = (number)})
#define SCALAR_OF_HALF plain_real
#define SCALAR_OF_FLOAT plain_real
#define SCALAR_CASE(id, name, T, kind, ...)                  \
    case MC_##id: {                                          \
        T value;                                             \
        memcpy(&value, element, sizeof value);               \
        return SCALAR_OF_##kind(MC_NUMBER_OF_##kind(value)); \
    }

mc_scalar mc_scalar_of_element(const void *element, mc_dtype dtype) {
    switch (dtype) {
        MC_TYPES(SCALAR_CASE, )
    default: return mc_integer(0);
    }
}

double mc_scalar_to_double(const mc_scalar *scalar) {
    if (scalar->dtype == MC_FLOAT64) return scalar->f;
    return scalar->dtype == MC_UINT64 ? (double)scalar->u : (double)scalar->i;
}

__int128_t mc_scalar_ceiling(const mc_scalar *scalar) {
    if (scalar->dtype != MC_FLOAT64)
        return scalar->dtype == MC_UINT64 ? (__int128_t)scalar->u : (__int128_t)scalar->i;
    return (__int128_t)ceil(fmax(-0x1p100, fmin(scalar->f, 0x1p100)));
}

void mc_integer_range(mc_dtype dtype, __int128_t *least, __int128_t *most) {
    bool is_signed = mc_dtypes[dtype].kind == MC_KIND_SIGNED;
    *most = dtype == MC_BOOL ? 1 : ((__int128_t)1 << (8 * mc_dtypes[dtype].size - is_signed)) - 1;
    *least = is_signed ? -*most - 1 : 0;
}
