#pragma once
#include "core/status.h"
#include "kernels/common/core/types.h"

typedef enum { MC_KIND_BOOL, MC_KIND_SIGNED, MC_KIND_UNSIGNED, MC_KIND_HALF, MC_KIND_FLOAT } mc_kind;

typedef struct {
    int size;
    mc_kind kind;
    const char *name, *c_type, *kind_name;
} mc_dtype_info;
extern const mc_dtype_info mc_dtypes[MC_DTYPE_COUNT];

/* Room for one element of any type, at its start. */
typedef uint64_t mc_element;

static inline bool mc_is_float(mc_dtype dtype) { return mc_dtypes[dtype].kind >= MC_KIND_HALF; }
static inline bool mc_is_integer(mc_dtype dtype) { return dtype != MC_BOOL && !mc_is_float(dtype); }

/* The type that arithmetic on `dtype` is done in. */
static inline mc_dtype mc_working_dtype(mc_dtype dtype) {
    return dtype == MC_BOOL ? MC_UINT8 : dtype == MC_FLOAT16 ? MC_FLOAT32 : dtype;
}

#define MC_AS_STORED_TYPE(ID, ...) [MC_##ID] = MC_STORED_##ID,
static inline int mc_stored_type(mc_dtype dtype) {
    static const int types[] = {MC_TYPES(MC_AS_STORED_TYPE, )};
    return types[dtype];
}

static inline mc_scalar mc_real(double value) { return (mc_scalar){MC_FLOAT64, .f = value}; }
static inline mc_scalar mc_integer(int64_t value) { return (mc_scalar){MC_INT64, .i = value}; }

mc_status mc_dtype_check(mc_dtype dtype);
mc_status mc_scalar_check(const mc_scalar *scalar);
/* By the rules of a cast. */
mc_element mc_scalar_to_element(const mc_scalar *scalar, mc_dtype dtype);
mc_scalar mc_scalar_of_element(const void *element, mc_dtype dtype);
double mc_scalar_to_double(const mc_scalar *scalar);
/* Of a scalar that is not NaN; exact up to 2^100, and no further from zero than that. */
__int128_t mc_scalar_ceiling(const mc_scalar *scalar);
/* Of an integer type or bool. */
void mc_integer_range(mc_dtype dtype, __int128_t *least, __int128_t *most);
