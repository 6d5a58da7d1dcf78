/* NumPy's NPY, versions 1 to 3: a mark, a Python dictionary as text, and the elements. */
#include "formats/volume/numpy/npy.h"

#include <stdio.h>

static const char mark[6] = {'\x93', 'N', 'U', 'M', 'P', 'Y'};
static const char kind_letters[] = {[MC_KIND_BOOL] = 'b',
                                    [MC_KIND_SIGNED] = 'i',
                                    [MC_KIND_UNSIGNED] = 'u',
                                    [MC_KIND_HALF] = 'f',
                                    [MC_KIND_FLOAT] = 'f'};

enum { VERSION_END = sizeof mark + 2, LONGEST_HEADER = 1 << 16, DATA_ALIGNMENT = 64, WORD_SIZE = 32 };

static mc_status malformed(void) {
    return mc_fail(MC_ERR_FORMAT, "the NPY header is not a dictionary of descr, fortran_order and shape");
}

static void skip_space(const char **text) { *text += strspn(*text, " \t\r\n"); }

static bool accept(const char **text, const char *token) {
    skip_space(text);
    if (strncmp(*text, token, strlen(token)) != 0) return false;
    *text += strlen(token);
    return true;
}

static bool accept_string(const char **text, char word[WORD_SIZE]) {
    if (!accept(text, "'") && !accept(text, "\"")) return false;
    const char *end = strchr(*text, (*text)[-1]);
    if (!end || end - *text >= WORD_SIZE) return false;
    snprintf(word, WORD_SIZE, "%.*s", (int)(end - *text), *text);
    *text = end + 1;
    return true;
}

static const char *name_of_kind(char letter) {
    switch (letter) {
    case 'c': return " (complex numbers)";
    case 'O': return " (Python objects)";
    case 'S':
    case 'U': return " (text)";
    case 'm':
    case 'M': return " (times)";
    default: return "";
    }
}

static mc_status parse_dtype(const char **text, mc_description *file) {
    if (accept(text, "[")) return mc_fail(MC_ERR_UNSUPPORTED, "its type, a structured one, is not supported");
    char descr[WORD_SIZE];
    if (!accept_string(text, descr)) return malformed();
    const char *code = descr + (descr[0] && strchr("<>|=", descr[0]));
    file->big_endian = descr[0] == '>';
    for (file->dtype = 0; file->dtype < MC_DTYPE_COUNT; file->dtype++) {
        const mc_dtype_info *type = &mc_dtypes[file->dtype];
        if (code[0] == kind_letters[type->kind] && code[1] == '0' + type->size && !code[2]) return MC_OK;
    }
    return mc_fail(MC_ERR_UNSUPPORTED, "its type, %s%s, is not supported", descr, name_of_kind(code[0]));
}

static mc_status parse_shape(const char **text, mc_shape *shape) {
    if (!accept(text, "(")) return malformed();
    for (shape->ndim = 0; !accept(text, ")");) {
        if (shape->ndim == MC_MAX_AXES)
            return mc_fail(MC_ERR_UNSUPPORTED, "it has more than %d axes", MC_MAX_AXES);
        const char *first = *text;
        int64_t extent = 0;
        for (; **text >= '0' && **text <= '9'; ++*text)
            if (__builtin_mul_overflow(extent, 10, &extent) ||
                __builtin_add_overflow(extent, **text - '0', &extent))
                return mc_fail(MC_ERR_FORMAT, "the header is wrong: no file can hold its shape");
        if (*text == first) return malformed();
        shape->extent[shape->ndim++] = extent;
        accept(text, "L"); /* Python 2 wrote long integers so */
        if (!accept(text, ",") && **text != ')') return malformed();
    }
    return MC_OK;
}

static mc_status parse_dictionary(const char *text, mc_description *file) {
    bool has_dtype = false, has_order = false, has_shape = false, fortran = false;
    if (!accept(&text, "{")) return malformed();
    while (!accept(&text, "}")) {
        char key[WORD_SIZE];
        if (!accept_string(&text, key) || !accept(&text, ":")) return malformed();
        if (strcmp(key, "descr") == 0) {
            MC_TRY(parse_dtype(&text, file));
            has_dtype = true;
        } else if (strcmp(key, "shape") == 0) {
            MC_TRY(parse_shape(&text, &file->shape));
            has_shape = true;
        } else if (strcmp(key, "fortran_order") == 0) {
            fortran = accept(&text, "True");
            has_order = fortran || accept(&text, "False");
        } else {
            return malformed();
        }
        if (!accept(&text, ",") && *text != '}') return malformed();
    }
    skip_space(&text);
    if (*text || !has_dtype || !has_order || !has_shape) return malformed();
    if (fortran) file->order = mc_column_major(file->shape.ndim);
    return MC_OK;
}

mc_status mc_npy_read_header(mc_input *input, mc_description *file) {
    unsigned char start[VERSION_END];
    MC_TRY(mc_input_read(input, 0, start, sizeof start));
    if (memcmp(start, mark, sizeof mark) != 0) return mc_fail(MC_ERR_FORMAT, "it is not an NPY file");
    int major = start[sizeof mark], minor = start[sizeof mark + 1];
    if (major < 1 || major > 3 || minor != 0)
        return mc_fail(MC_ERR_UNSUPPORTED, "NPY version %d.%d is not supported", major, minor);

    uint32_t length = 0;
    int length_size = major == 1 ? 2 : 4;
    MC_TRY(mc_input_read(input, VERSION_END, &length, length_size));
    if (length > LONGEST_HEADER)
        return mc_fail(MC_ERR_FORMAT, "its header claims %u bytes, and the limit is %d", length,
                       LONGEST_HEADER);
    file->data_position = VERSION_END + length_size + (int64_t)length;
    file->ending = MC_ENDS_WITH_SAMPLES;

    char *text = mc_record_allocate(length + 1);
    if (!text) return MC_ERR_MEMORY;
    text[length] = '\0';
    mc_status status = mc_input_read(input, VERSION_END + length_size, text, length);
    if (status == MC_OK) status = parse_dictionary(text, file);
    mc_record_free(text);
    return status;
}

/* Axis n becomes what `axes[n]` was. Those past the shape's end have one element. */
static void rearrange(mc_description *file, const int *axes, int ndim) {
    struct {
        mc_shape shape;
        mc_order order;
    } old = {file->shape, file->order};
    file->shape.ndim = ndim;
    int place = 0;
    for (int axis = 0; axis < ndim; axis++) {
        file->shape.extent[axis] = axes[axis] < old.shape.ndim ? old.shape.extent[axes[axis]] : 1;
        if (axes[axis] >= old.shape.ndim) file->order.axis[place++] = axis;
    }
    for (int old_place = 0; old_place < old.shape.ndim; old_place++)
        for (int axis = 0; axis < ndim; axis++)
            if (axes[axis] == old.order.axis[old_place]) file->order.axis[place++] = axis;
}

void mc_npy_find_space(mc_description *file) {
    enum { MOST_CHANNELS = 4 };
    const mc_shape *shape = &file->shape;
    if (shape->ndim <= 3 || mc_shape_size(shape) == 0) return;
    int kept[MC_MAX_AXES], count = 0;
    for (int axis = 0; axis < shape->ndim; axis++)
        if (shape->extent[axis] != 1) kept[count++] = axis;
    while (count < 3)
        kept[count++] = MC_MAX_AXES;
    int64_t first = count > 3 ? shape->extent[kept[0]] : INT64_MAX;
    if (first > MOST_CHANNELS || first >= shape->extent[kept[count - 1]]) {
        rearrange(file, kept, count);
        return;
    }
    /* As in PyTorch, space comes last. Of the axes before it, the last counts fastest. */
    int axes[MC_MAX_AXES];
    for (int axis = 0; axis < count; axis++)
        axes[axis] = kept[axis < 3 ? count - 3 + axis : count - 1 - axis];
    rearrange(file, axes, count);
    file->index_picks = "volumes along its first axis, which may be colour channels";
}

static mc_status describe(const char *path, mc_description *file) {
    (void)path;
    file->format = "NPY";
    mc_input input;
    MC_TRY(mc_open_samples(file, &input));
    mc_status status = mc_npy_read_header(&input, file);
    mc_input_close(&input);
    int64_t length;
    if (status == MC_OK) status = mc_claimed_length(file, &length);
    if (status == MC_OK && !file->bare_array) mc_npy_find_space(file);
    return status;
}

static void encode_header(const mc_shape *shape, mc_dtype dtype, bool fortran, mc_npy_bytes *bytes) {
    enum { TEXT_START = VERSION_END + sizeof(uint16_t) };
    const mc_dtype_info *type = &mc_dtypes[dtype];
    mc_shape_text extents = mc_show_shape(shape);
    char *text = bytes->header + TEXT_START;
    uint16_t length =
        snprintf(text, sizeof bytes->header - TEXT_START,
                 "{'descr': '%c%c%d', 'fortran_order': %s, 'shape': (%.*s%s), }", type->size == 1 ? '|' : '<',
                 kind_letters[type->kind], type->size, fortran ? "True" : "False",
                 (int)strlen(extents.text) - 2, extents.text + 1, shape->ndim == 1 ? "," : "");
    do
        text[length++] = ' ';
    while ((TEXT_START + length) % DATA_ALIGNMENT != 0);
    text[length - 1] = '\n';
    memcpy(bytes->header, mark, sizeof mark);
    memcpy(bytes->header + sizeof mark, (char[]){1, 0}, 2);
    memcpy(bytes->header + VERSION_END, &length, sizeof length);
    bytes->header_size = TEXT_START + (size_t)length;
}

/* An array that lies in Fortran order, as a scan does, is written so, which takes no copy. */
mc_status mc_npy_encode(const mc_array *a, mc_npy_bytes *bytes) {
    const mc_layout *layout = &a->view->layout;
    mc_dtype dtype = a->view->dtype;
    mc_order reversal = mc_column_major(layout->shape.ndim);
    mc_layout reversed = mc_layout_permuted(layout, &reversal);
    bool fortran = !mc_layout_is_row_major(layout) && mc_layout_is_row_major(&reversed);
    encode_header(&layout->shape, dtype, fortran, bytes);
    bytes->data_size = (size_t)mc_array_size(a) * mc_dtypes[dtype].size;

    mc_array ordered = {0};
    MC_TRY(mc_array_view(a, fortran ? &reversed : layout, &ordered));
    mc_status status = mc_array_packed(&ordered, dtype, MC_CPU, &bytes->holder, &bytes->data);
    mc_array_release(&ordered);
    return status;
}

static mc_status write_array(const mc_array *a, mc_output *output) {
    mc_npy_bytes bytes = {0};
    mc_status status = mc_npy_encode(a, &bytes);
    if (status == MC_OK) status = mc_output_write(output, bytes.header, bytes.header_size);
    if (status == MC_OK) status = mc_output_write(output, bytes.data, bytes.data_size);
    mc_array_release(&bytes.holder);
    return status;
}

const mc_format mc_npy_format = {{".npy"}, describe, write_array, .self_contained = true};
