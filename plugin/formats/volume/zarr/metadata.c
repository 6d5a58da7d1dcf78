#include "formats/volume/zarr/metadata.h"

#include <stdlib.h>

#include "formats/volume/common/chunks.h"

enum { INDEX_ENTRY_BYTES = 16, LARGEST_INDEX_BYTES = 1 << 26 };

static mc_status malformed(const char *field) {
    return mc_fail(MC_ERR_FORMAT, "the %s in its metadata is missing or not valid", field);
}

/* An extension is a name, or an object with a name and a configuration. */
static const char *name_of(const mc_json *extension) {
    const char *name =
        mc_json_text(mc_json_is_object(extension) ? mc_json_member(extension, "name") : extension);
    return name ? name : "";
}

static const mc_json *setting(const mc_json *extension, const char *key) {
    return mc_json_member(mc_json_member(extension, "configuration"), key);
}

/* An `ndim` below 0 takes any length. */
static mc_status read_extents(const mc_json *list, const char *field, int ndim, mc_shape *shape) {
    *shape = (mc_shape){0};
    for (const mc_json *item = mc_json_first(list); item; item = mc_json_next(item)) {
        double extent = mc_json_number(item);
        if (shape->ndim == MC_MAX_AXES)
            return mc_fail(MC_ERR_UNSUPPORTED, "it has more than %d axes", MC_MAX_AXES - 1);
        if (!(extent >= 0 && extent < 0x1p53) || extent != floor(extent)) return malformed(field);
        shape->extent[shape->ndim++] = (int64_t)extent;
    }
    return mc_json_is_list(list) && (ndim < 0 || shape->ndim == ndim) ? MC_OK : malformed(field);
}

static mc_status refuse_type(const char *name) {
    return mc_fail(MC_ERR_UNSUPPORTED, "its type, %.64s, is not supported",
                   name && *name ? name : "a structured one");
}

/* JSON's numbers come as doubles, which cannot tell large integers apart, so the digits are read again. */
static mc_status read_integer_fill(const mc_zarr_node *node, double number, mc_zarr_array *array) {
    static const char key[] = "\"fill_value\"";
    if (!(fabs(number) <= 0x1p64) || number != floor(number)) return malformed("fill_value");
    __int128_t value = (__int128_t)number, least, most;
    for (const char *at = node->text.data; fabs(number) >= 0x1p53 && (at = strstr(at, key));) {
        at += strlen(key) + strspn(at + strlen(key), ": \t\r\n");
        __int128_t exact =
            *at == '-' ? (__int128_t)strtoll(at, NULL, 10) : (__int128_t)strtoull(at, NULL, 10);
        if ((double)exact == number) value = exact;
    }
    mc_integer_range(array->dtype, &least, &most);
    array->fill = (mc_element)value;
    return value >= least && value <= most ? MC_OK : malformed("fill_value");
}

static mc_status read_float_fill(const mc_json *fill, mc_zarr_array *array) {
    const char *text = mc_json_text(fill);
    if (text && strncmp(text, "0x", 2) == 0) {
        char *end;
        array->fill = strtoull(text, &end, 16);
        return *end || end - text != 2 + 2 * mc_dtypes[array->dtype].size ? malformed("fill_value") : MC_OK;
    }
    mc_scalar value = mc_real(mc_zarr_says(fill, "Infinity")    ? INFINITY
                              : mc_zarr_says(fill, "-Infinity") ? -INFINITY
                                                                : mc_json_number(fill));
    array->fill = mc_scalar_to_element(&value, array->dtype);
    return isnan(value.f) && !mc_zarr_says(fill, "NaN") ? malformed("fill_value") : MC_OK;
}

static mc_status read_fill(const mc_zarr_node *node, mc_zarr_array *array) {
    const mc_json *fill = mc_json_member(node->metadata, "fill_value");
    double number = mc_json_number(fill);
    if (isnan(number) && !mc_json_text(fill) && !mc_json_is_list(fill) && !mc_json_is_object(fill))
        number = mc_json_is_true(fill); /* null and false are 0 */
    if (!mc_is_float(array->dtype))
        MC_TRY(read_integer_fill(node, number, array));
    else if (number != 0 || mc_json_number(fill) == 0)
        MC_TRY(read_float_fill(fill, array));
    if (array->big_endian)
        array->fill = __builtin_bswap64(array->fill) >> (64 - 8 * mc_dtypes[array->dtype].size);
    return MC_OK;
}

static mc_status read_separator(const mc_json *stated, mc_zarr_array *array) {
    if (!mc_json_text(stated)) return MC_OK;
    array->separator = *mc_json_text(stated);
    return mc_zarr_says(stated, ".") || mc_zarr_says(stated, "/") ? MC_OK : malformed("separator");
}

static mc_status read_numpy_type(const char *code, mc_zarr_array *array) {
    if (!code || strlen(code) != 3 || !strchr("<>|", code[0])) return refuse_type(code);
    array->big_endian = code[0] == '>';
    for (array->dtype = 0; array->dtype < MC_DTYPE_COUNT; array->dtype++) {
        const mc_dtype_info *type = &mc_dtypes[array->dtype];
        if (code[1] == MC_ZARR_KIND_LETTERS[type->kind] && code[2] == '0' + type->size) return MC_OK;
    }
    return refuse_type(code);
}

static mc_status read_version_2(const mc_json *metadata, mc_zarr_array *array) {
    MC_TRY(read_extents(mc_json_member(metadata, "chunks"), "chunks", array->shape.ndim, &array->chunk));
    array->per_file = array->chunk;
    MC_TRY(read_numpy_type(mc_json_text(mc_json_member(metadata, "dtype")), array));
    const mc_json *order = mc_json_member(metadata, "order");
    if (mc_zarr_says(order, "F"))
        array->order = mc_column_major(array->shape.ndim);
    else if (!mc_zarr_says(order, "C"))
        return malformed("order");
    const mc_json *filter = mc_json_first(mc_json_member(metadata, "filters"));
    if (filter)
        return mc_fail(MC_ERR_UNSUPPORTED, "its filter \"%.64s\" is not supported; save it with no filters",
                       name_of(mc_json_member(filter, "id")));
    const mc_json *compressor = mc_json_member(metadata, "compressor");
    if (mc_json_is_object(compressor))
        MC_TRY(mc_zarr_add_codec(&array->codecs, name_of(mc_json_member(compressor, "id"))));
    return read_separator(mc_json_member(metadata, "dimension_separator"), array);
}

static mc_status transpose(const mc_json *codec, int ndim, mc_order *order) {
    mc_shape axes;
    MC_TRY(read_extents(setting(codec, "order"), "order of a transpose", ndim, &axes));
    mc_order before = *order;
    for (int n = 0, seen = 0; n < ndim; seen |= 1 << axes.extent[n++]) {
        if (axes.extent[n] >= ndim || seen & 1 << axes.extent[n]) return malformed("order of a transpose");
        order->axis[n] = before.axis[axes.extent[n]];
    }
    return MC_OK;
}

/* Reads the codec "bytes" and those that follow it. */
static mc_status read_byte_codecs(const mc_json *codec, int size, bool *big_endian, mc_zarr_codecs *codecs) {
    if (!codec) return malformed("list of codecs");
    if (strcmp(name_of(codec), "bytes") != 0)
        return mc_fail(MC_ERR_UNSUPPORTED, "its codec \"%.64s\" is not supported in that place",
                       name_of(codec));
    *big_endian = mc_zarr_says(setting(codec, "endian"), "big");
    if (size > 1 && !*big_endian && !mc_zarr_says(setting(codec, "endian"), "little"))
        return malformed("endian");
    while ((codec = mc_json_next(codec)))
        MC_TRY(mc_zarr_add_codec(codecs, name_of(codec)));
    return MC_OK;
}

static mc_status read_sharding(const mc_json *codec, mc_zarr_array *array) {
    if (mc_json_next(codec))
        return mc_fail(MC_ERR_UNSUPPORTED, "codecs over a whole shard are not supported");
    mc_shape inner;
    MC_TRY(read_extents(setting(codec, "chunk_shape"), "chunk_shape of a shard", array->shape.ndim, &inner));
    double index_bytes = INDEX_ENTRY_BYTES;
    for (int n = 0; n < inner.ndim; n++) {
        int64_t *extent = &array->chunk.extent[array->order.axis[n]];
        if (!inner.extent[n] || !*extent || *extent % inner.extent[n])
            return malformed("chunk_shape of a shard");
        index_bytes *= (double)*extent / (double)inner.extent[n];
        *extent = inner.extent[n];
    }
    if (index_bytes > LARGEST_INDEX_BYTES)
        return mc_fail(MC_ERR_UNSUPPORTED, "its shards hold more than %d chunks each",
                       LARGEST_INDEX_BYTES / INDEX_ENTRY_BYTES);
    array->is_sharded = true;
    array->index_bytes = (int64_t)index_bytes;
    array->index_order = array->order;
    const mc_json *location = setting(codec, "index_location");
    array->index_at_start = mc_zarr_says(location, "start");
    if (location && !array->index_at_start && !mc_zarr_says(location, "end"))
        return malformed("index_location");
    MC_TRY(read_byte_codecs(mc_json_first(setting(codec, "index_codecs")), sizeof(uint64_t),
                            &array->index_big_endian, &array->index_codecs));
    return array->index_codecs.compressor ? malformed("index_codecs") : MC_OK;
}

static mc_status read_codecs(const mc_json *codec, mc_zarr_array *array) {
    for (;;) {
        if (strcmp(name_of(codec), "transpose") == 0) {
            MC_TRY(transpose(codec, array->shape.ndim, &array->order));
            codec = mc_json_next(codec);
        } else if (strcmp(name_of(codec), "sharding_indexed") == 0 && !array->is_sharded) {
            MC_TRY(read_sharding(codec, array));
            codec = mc_json_first(setting(codec, "codecs"));
        } else {
            return read_byte_codecs(codec, mc_dtypes[array->dtype].size, &array->big_endian, &array->codecs);
        }
    }
}

static mc_status read_version_3(const mc_json *metadata, mc_zarr_array *array) {
    const char *type = name_of(mc_json_member(metadata, "data_type"));
    while (strcmp(type, mc_dtypes[array->dtype].name) != 0)
        if (++array->dtype == MC_DTYPE_COUNT) return refuse_type(type);
    const mc_json *grid = mc_json_member(metadata, "chunk_grid"),
                  *keys = mc_json_member(metadata, "chunk_key_encoding");
    if (strcmp(name_of(grid), "regular") != 0)
        return mc_fail(MC_ERR_UNSUPPORTED, "its grid of chunks is not regular");
    if (mc_json_first(mc_json_member(metadata, "storage_transformers")))
        return mc_fail(MC_ERR_UNSUPPORTED, "storage transformers are not supported");
    for (const mc_json *field = mc_json_first_member(metadata); field; field = mc_json_next(field))
        if (mc_json_is_true(mc_json_member(field, "must_understand")) && field != grid && field != keys)
            return mc_fail(MC_ERR_UNSUPPORTED, "its extension \"%.64s\" is not supported",
                           mc_json_key(field));
    MC_TRY(read_extents(setting(grid, "chunk_shape"), "chunk_shape", array->shape.ndim, &array->chunk));
    array->per_file = array->chunk;
    array->has_prefix = strcmp(name_of(keys), "default") == 0;
    if (!array->has_prefix && strcmp(name_of(keys), "v2") != 0) return malformed("chunk_key_encoding");
    array->separator = array->has_prefix ? '/' : '.';
    MC_TRY(read_separator(setting(keys, "separator"), array));
    return read_codecs(mc_json_first(mc_json_member(metadata, "codecs")), array);
}

mc_status mc_zarr_read_metadata(const mc_zarr_node *node, mc_zarr_array *array) {
    *array = (mc_zarr_array){.order = mc_row_major};
    MC_TRY(read_extents(mc_json_member(node->metadata, "shape"), "shape", -1, &array->shape));
    MC_TRY((node->version == 2 ? read_version_2 : read_version_3)(node->metadata, array));
    MC_TRY(mc_chunk_bytes(&array->chunk, array->dtype, &array->chunk_bytes));
    return read_fill(node, array);
}
