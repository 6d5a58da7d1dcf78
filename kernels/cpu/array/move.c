/* Loops that move elements: casts, strided copies, gathers and transposes. */
#include "kernels/cpu/core/vectors.h"

#define CAST_LOOP(to_id, to_name, To, to_kind, from_name, From, from_kind)                       \
    static void cast_##from_name##_to_##to_name(void *result, const mc_lanes *args, int count) { \
        const From *in = args[0].data;                                                           \
        int advance = args[0].advance;                                                           \
        for (To *out = result; count > 0; count -= MC_LANES, out += MC_LANES, in += advance) {   \
            _Pragma("omp simd") for (int lane = 0; lane < MC_LANES; lane++) {                    \
                From value = in[lane];                                                           \
                out[lane] = MC_CAST(To, to_kind, from_kind, value);                              \
            }                                                                                    \
        }                                                                                        \
    }
#define CAST_ENTRY(to_id, to_name, To, to_kind, from_name) [MC_##to_id] = cast_##from_name##_to_##to_name,

/* A macro cannot expand inside itself, so the inner list waits for the rescan that EXPAND makes. */
#define EXPAND(...) __VA_ARGS__
#define NOTHING()
#define TYPES_AGAIN() MC_TYPES
#define CAST_LOOPS(id, name, T, kind, ...) TYPES_AGAIN NOTHING()()(CAST_LOOP, name, T, kind)
#define CAST_ROW(id, name, T, kind, ...) [MC_##id] = {TYPES_AGAIN NOTHING()()(CAST_ENTRY, name)},

EXPAND(MC_TYPES(CAST_LOOPS, ))

enum { SQUARE = 8, MANY_COLUMNS = 256 };

/* `size` is a constant wherever these are inlined, so each memcpy is one move. */
MC_INLINE void copy_strided(int64_t size, char *to, int64_t to_stride, const char *from, int64_t from_stride,
                            int count) {
    if (to_stride == 1 && from_stride == 1 && count > SQUARE) {
        memcpy(to, from, (size_t)(count * size));
    } else if (to_stride == 1 && from_stride == 0) {
        uint64_t value;
        memcpy(&value, from, (size_t)size);
        for (int64_t n = 0; n < count; n++)
            memcpy(to + n * size, &value, (size_t)size);
    } else {
        for (int64_t n = 0; n < count; n++)
            memcpy(to + n * to_stride * size, from + n * from_stride * size, (size_t)size);
    }
}

/* Some rows of as many columns as fill a vector, or of fewer. */
MC_INLINE void transpose_patch(int64_t size, char *to, int64_t to_stride, const char *from,
                               int64_t from_stride, int64_t rows, int64_t columns) {
    int64_t row = 0;
#ifdef __SSE2__
    int64_t side = MC_PIECE_BYTES / size;
    for (; size >= 4 && columns * size == VECTOR_BYTES && row + side <= rows; row += side) {
        vector squares[4];
        EACH(n, side)
        squares[n] = load_pieces(from + (n * from_stride + row) * size, side * from_stride * size);
        transpose_pieces((int)size, squares);
        EACH(n, side) memcpy(to + (row + n) * to_stride * size, &squares[n], VECTOR_BYTES);
    }
#endif
    for (; row < rows; row++)
        for (int64_t n = 0; n < columns; n++)
            memcpy(to + (row * to_stride + n) * size, from + (n * from_stride + row) * size, (size_t)size);
}

/* Each patch asks for as many lines of a later band as it reads, a column after another. A whole band at once
 * would stall the core, and lines side by side may all fall on one set of the cache. Many columns are likely
 * to go on in the next call, so it looks past their end. */
MC_INLINE void transpose(int64_t size, char *to, int64_t to_stride, const char *from, int64_t from_stride,
                         int rows, int columns) {
    int64_t band = size >= 4 ? VECTOR_BYTES / size : SQUARE, line = MC_CACHE_LINE / size;
    bool is_scattered = from_stride != rows; /* the hardware foresees one run */
    for (int64_t column = 0; column < columns; column += band) {
        int64_t width = MC_MIN(band, columns - column), later_column = column + MC_MAX(band, SQUARE),
                later_row = 0;
        bool fetches = is_scattered && (later_column < columns || columns >= MANY_COLUMNS);
        for (int64_t row = 0; row < rows; row += line) {
            for (int64_t n = 0; fetches && n < band; n++) {
                __builtin_prefetch(from + (later_column * from_stride + later_row) * size, 0, 1);
                later_row += line;
                if (later_row < rows) continue;
                later_row = 0;
                later_column++;
            }
            const char *first = from + (column * from_stride + row) * size;
            char *target = to + (row * to_stride + column) * size;
            if (width == band && row + line <= rows)
                transpose_patch(size, target, to_stride, first, from_stride, line, band);
            else
                transpose_patch(size, target, to_stride, first, from_stride, MC_MIN(line, rows - row), width);
        }
    }
}

#define MOVERS(size)                                                                                         \
    static void copy_##size(void *to, int64_t to_stride, const void *from, int64_t from_stride, int count) { \
        copy_strided(size, to, to_stride, from, from_stride, count);                                         \
    }                                                                                                        \
    static void gather_##size(void *to, const void *from, const int64_t *offsets, int count) {               \
        _Pragma("GCC unroll 8") for (int64_t n = 0; n < count; n++)                                          \
            memcpy((char *)to + n * (size), (const char *)from + offsets[n] * (size), size);                 \
    }                                                                                                        \
    static void transpose_##size(void *to, int64_t to_stride, const void *from, int64_t from_stride,         \
                                 int rows, int columns) {                                                    \
        transpose(size, to, to_stride, from, from_stride, rows, columns);                                    \
    }
#define MOVERS_ENTRY(size) [size] = {copy_##size, gather_##size, transpose_##size}

MOVERS(1)
MOVERS(2)
MOVERS(4)
MOVERS(8)

static void locate(int64_t *restrict offsets, int64_t base, const int64_t strides[3],
                   const int32_t *const indices[3], bool is_near, int count) {
    const int32_t *is = indices[0], *js = indices[1], *ks = indices[2];
    int64_t si = strides[0], sj = strides[1], sk = strides[2];
    if (is_near) /* vector units multiply 32-bit numbers far faster */
        for (int n = 0; n < count; n++)
            offsets[n] = base + (int32_t)(is[n] * (int32_t)si + js[n] * (int32_t)sj + ks[n] * (int32_t)sk);
    else
        for (int n = 0; n < count; n++)
            offsets[n] = base + is[n] * si + js[n] * sj + ks[n] * sk;
}

static void stream(void *target, const void *source, size_t bytes) {
    char *to = target;
    const char *from = source;
#ifdef __SSE2__
    size_t head = MC_MIN(bytes, -(uintptr_t)to % MC_CACHE_LINE), done = head;
    if (head) memcpy(to, from, head);
    for (; done + MC_CACHE_LINE <= bytes; done += MC_CACHE_LINE)
#ifdef __AVX2__
        for (size_t at = done; at < done + MC_CACHE_LINE; at += sizeof(__m256i))
            _mm256_stream_si256((__m256i *)(to + at), _mm256_loadu_si256((const __m256i *)(from + at)));
#else
        for (size_t at = done; at < done + MC_CACHE_LINE; at += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
#endif
    if (done < bytes) memcpy(to + done, from + done, bytes - done);
#else
    memcpy(to, from, bytes);
#endif
}

static void fence(void) {
#ifdef __SSE2__
    _mm_sfence();
#endif
}

const mc_move_loops MC_FOR_ISA(mc_move_loops) = {
    {EXPAND(MC_TYPES(CAST_ROW, ))},
    {MOVERS_ENTRY(1), MOVERS_ENTRY(2), MOVERS_ENTRY(4), MOVERS_ENTRY(8)},
    locate,
    stream,
    fence};
