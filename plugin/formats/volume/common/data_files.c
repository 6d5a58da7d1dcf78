#include "formats/volume/common/data_files.h"

#include <stdio.h>

#include "formats/volume/common/surplus.h"

enum { WIDEST_NUMBER = 64 };

typedef struct {
    mc_encoding encoding;
    int64_t position, length; /* of the first sample, and of the file */
    int64_t source;           /* its number among the description's sources */
    char path[];
} data_file;

typedef struct {
    mc_packing packing;
    int64_t samples_each;
    mc_buffer list; /* of pointers to data_file */
    int64_t count;

    const data_file *current; /* the one that is open, or NULL */
    mc_input input;
    mc_decoder *decoder; /* NULL for raw samples */
} data_files;

static data_file **list_of(const data_files *all) { return (data_file **)all->list.data; }

static void close_current(data_files *all) {
    mc_decoder_close(all->decoder);
    if (all->current) mc_input_close(&all->input);
    all->decoder = NULL;
    all->current = NULL;
}

void mc_data_release(void *state) {
    data_files *all = state;
    close_current(all);
    for (int64_t n = 0; n < all->count; n++)
        mc_record_free(list_of(all)[n]);
    mc_buffer_free(&all->list);
    mc_record_free(all);
}

static mc_status about(const mc_description *file, const data_file *one, mc_status status) {
    if (status == MC_OK || strcmp(one->path, file->data_path) == 0) return status;
    return mc_fail(status, "its data file \"%.512s\": %s", one->path, mc_last_error());
}

static mc_status begin(mc_description *file, const mc_packing *packing, int64_t file_count) {
    int64_t length;
    MC_TRY(mc_claimed_length(file, &length));
    if (packing->bytes < 0 && packing->coding != MC_CODING_RAW && packing->coding != MC_CODING_DEFLATE)
        return mc_fail(MC_ERR_FORMAT, "samples written as text cannot be found by a skip of -1");
    data_files *all = mc_record_allocate(sizeof *all);
    if (!all) return MC_ERR_MEMORY;
    *all = (data_files){*packing, mc_shape_size(&file->shape) / file_count};
    file->state = all;
    if (file->ending == MC_ENDS_ANYHOW) file->ending = MC_ENDS_WITH_SAMPLES;
    file->skipped = packing->bytes < 0 ? -1 : packing->header_bytes + packing->bytes;
    if (packing->coding == MC_CODING_NUMBERS || packing->coding == MC_CODING_FRACTIONS)
        file->big_endian = false;
    return MC_OK;
}

static mc_coded coded_in(const mc_description *file, const data_file *one) {
    data_files *all = file->state;
    return (mc_coded){.coding = all->packing.coding,
                      .input = &all->input,
                      .position = one->position,
                      .size = MC_MAX(one->length - one->position, 0),
                      .dtype = file->dtype,
                      .count = all->samples_each,
                      .skip = all->packing.bytes};
}

static int64_t bytes_each(const mc_description *file) {
    return ((const data_files *)file->state)->samples_each * mc_dtypes[file->dtype].size;
}

/* `held` counts the bytes of one data file that are samples, or that nothing accounts for. */
static mc_status check_held(const mc_description *file, int64_t held) {
    return mc_check_surplus(file, bytes_each(file), file->skipped, held - bytes_each(file));
}

/* Applies the skips, and checks the claim. */
static mc_status locate(const mc_description *file, mc_text *text, data_file *one) {
    const data_files *all = file->state;
    const mc_packing *packing = &all->packing;
    text->place.position = one->position + packing->header_bytes;
    MC_TRY(mc_text_skip_lines(text, packing->lines));
    one->position = text->place.position;
    if (packing->coding != MC_CODING_DEFLATE) one->position += MC_MAX(packing->bytes, 0);
    if (packing->coding != MC_CODING_RAW || packing->bytes < 0)
        MC_TRY(mc_input_length(&text->input, &one->length));
    if (packing->coding != MC_CODING_RAW) {
        mc_coded coded = coded_in(file, one);
        return mc_coded_check(&coded);
    }
    int64_t size = bytes_each(file);
    MC_TRY(mc_input_check_length(&text->input, one->position + MC_MIN(size, INT64_MAX - one->position)));
    if (packing->bytes >= 0) {
        bool sized = !text->input.gzip &&
                     all->samples_each < mc_shape_size(&file->shape); /* else the shared stage checks */
        return sized ? check_held(file, text->input.file_size - one->position) : MC_OK;
    }
    MC_TRY(check_held(file, one->length - one->position));
    one->position = MC_MAX(one->position, one->length - size);
    return MC_OK;
}

static mc_status add(mc_description *file, const char *path, mc_encoding encoding, int64_t position) {
    data_files *all = file->state;
    MC_TRY(mc_buffer_reserve(&all->list, (all->count + 1) * sizeof(data_file *)));
    size_t path_size = strlen(path) + 1;
    data_file *one = mc_record_allocate(sizeof *one + path_size);
    if (!one) return MC_ERR_MEMORY;
    *one = (data_file){.encoding = encoding, .position = position, .source = file->sources.count - 1};
    memcpy(one->path, path, path_size);
    list_of(all)[all->count++] = one;

    mc_text text;
    MC_TRY(about(file, one, mc_text_open(path, encoding, &text)));
    mc_status status = locate(file, &text, one);
    file->forwards_only |= all->packing.coding != MC_CODING_RAW || text.input.gzip;
    mc_text_close(&text);
    return about(file, one, status);
}

static mc_status add_named(mc_description *file, const char *name) {
    const data_files *all = file->state;
    if (!*name) return mc_fail(MC_ERR_FORMAT, "the name of its data file is empty");
    char path[PATH_MAX];
    MC_TRY(mc_path_beside(file->data_path, name, path));
    MC_TRY(mc_check_within_folder(file->data_path, path, file->options->outside_folder));
    MC_TRY(mc_add_source(&file->sources, path));
    /* Bare samples can start with any bytes, gzip's mark too. */
    bool wrapped = all->packing.coding != MC_CODING_DEFLATE && mc_find_extension(path, ".gz");
    return add(file, path, wrapped ? MC_GZIP_IF_MARKED : MC_RAW, 0);
}

static mc_status finish(mc_description *file) {
    const data_files *all = file->state;
    const data_file *only = list_of(all)[0];
    if (all->packing.coding != MC_CODING_RAW || all->count > 1) return MC_OK;
    snprintf(file->data_path, sizeof file->data_path, "%s", only->path);
    file->encoding = only->encoding;
    file->data_position = only->position;
    mc_release_state(file);
    return MC_OK;
}

mc_status mc_data_attached(mc_description *file, const mc_packing *packing, int64_t position) {
    MC_TRY(begin(file, packing, 1));
    MC_TRY(add(file, file->data_path, MC_GZIP_IF_MARKED, position));
    return finish(file);
}

mc_status mc_data_check_start(const mc_description *file) {
    if (file->state) return MC_OK;
    int64_t length;
    mc_input input;
    MC_TRY(mc_claimed_length(file, &length));
    MC_TRY(mc_open_samples(file, &input));
    unsigned char lead[1 << 12];
    int64_t spare = input.gzip ? 0 : input.file_size - length;
    bool lines = spare > 0 && spare <= (int64_t)sizeof lead;
    mc_status status = lines ? mc_input_read(&input, file->data_position, lead, spare) : MC_OK;
    mc_input_close(&input);
    MC_TRY(status);
    for (int64_t i = 0; lines && i < spare; i++)
        lines = lead[i] >= ' ' || mc_is_space(lead[i]);
    if (!lines || lead[spare - 1] != '\n') return MC_OK;
    return mc_fail(MC_ERR_FORMAT,
                   "it is unclear where the samples start: the file has %lld bytes too many, and "
                   "as many bytes of blank lines or text follow the header; remove them",
                   (long long)spare);
}

mc_status mc_data_named(mc_description *file, const mc_packing *packing, const char *name) {
    MC_TRY(begin(file, packing, 1));
    MC_TRY(add_named(file, name));
    return finish(file);
}

static mc_status begin_many(mc_description *file, const mc_packing *packing, int64_t axes, int64_t count) {
    const mc_shape *shape = &file->shape;
    int64_t length, needed = 1;
    MC_TRY(mc_claimed_length(file, &length));
    if (axes < 1 || axes > file->stored_axes)
        return mc_fail(MC_ERR_FORMAT, "a data file cannot hold %lld of its %d axes", (long long)axes,
                       file->stored_axes);
    bool slabs = axes == file->stored_axes;
    for (int place = 0; place < shape->ndim - axes + slabs; place++)
        needed *= shape->extent[file->order.axis[place]];
    if (count < 1 || (slabs ? needed % count != 0 : needed != count))
        return mc_fail(MC_ERR_FORMAT, "its header names %lld data files for %lld slices", (long long)count,
                       (long long)needed);
    return begin(file, packing, count);
}

mc_status mc_data_listed(mc_description *file, const mc_packing *packing, int64_t axes, mc_text *text) {
    mc_text_place start = text->place;
    int64_t count = -1;
    do {
        MC_TRY(mc_text_statement(text));
        count++;
    } while (!text->ended);
    MC_TRY(begin_many(file, packing, axes, count));
    for (text->place = start; count > 0; count--) {
        MC_TRY(mc_text_statement(text));
        MC_TRY(add_named(file, text->line));
    }
    return finish(file);
}

/* The pattern never reaches printf: it is the file's text. */
bool mc_parse_name_pattern(const char *value, mc_name_pattern *pattern) {
    const char *mark = strchr(value, '%');
    while (mark && mark[1] == '%')
        mark = strchr(mark + 2, '%');
    if (!mark) return false;
    *pattern = (mc_name_pattern){
        .text = value, .mark_start = (int)(mark - value), .zeros = mark[1] == '0' || mark[1] == '.'};
    for (mark += 1 + (mark[1] == '.'); *mark >= '0' && *mark <= '9' && pattern->width <= WIDEST_NUMBER;
         mark++)
        pattern->width = pattern->width * 10 + *mark - '0';
    if (pattern->width > WIDEST_NUMBER || !*mark || !strchr("diu", *mark)) return false;
    pattern->mark_end = (int)(mark + 1 - value);

    /* The name may hold spaces. It ends where only numbers follow. */
    while (mc_take_word(&mark)) {
        pattern->length = (int)(mark - value);
        const char *rest = mark;
        for (pattern->count = 0;
             pattern->count < 4 && mc_take_integer(&rest, &pattern->numbers[pattern->count]);)
            pattern->count++;
        if (mc_at_end(rest)) break;
    }
    return true;
}

static mc_status add_numbered(mc_description *file, const mc_name_pattern *pattern, long long number) {
    char name[MC_LONGEST_LINE + WIDEST_NUMBER];
    int length = 0;
    for (int i = 0; i < pattern->length; i++) {
        if (i == pattern->mark_start) {
            length += snprintf(name + length, sizeof name - length, pattern->zeros ? "%0*lld" : "%*lld",
                               pattern->width, number);
            i = pattern->mark_end - 1;
        } else {
            name[length++] = pattern->text[i];
            i += pattern->text[i] == '%' && pattern->text[i + 1] == '%';
        }
    }
    name[length] = 0;
    return add_named(file, name);
}

mc_status mc_data_numbered(mc_description *file, const mc_packing *packing, int64_t axes,
                           const mc_name_pattern *pattern) {
    int64_t first = pattern->numbers[0], last = pattern->numbers[1], step = pattern->numbers[2];
    if (step == 0 || (step > 0 ? last < first : last > first))
        return mc_fail(MC_ERR_FORMAT, "its data files cannot be numbered from %lld to %lld in steps of %lld",
                       (long long)first, (long long)last, (long long)step);
    int64_t count = (last - first) / step + 1;
    MC_TRY(begin_many(file, packing, axes, count));
    for (int64_t i = 0; i < count; i++)
        MC_TRY(add_numbered(file, pattern, first + i * step));
    return finish(file);
}

static mc_status open_file(data_files *all, const data_file *one) {
    MC_TRY(mc_input_open(one->path, one->encoding, &all->input));
    all->current = one;
    return MC_OK;
}

static mc_status confirm_file(const mc_description *file, const data_file *one) {
    data_files *all = file->state;
    MC_TRY(open_file(all, one));
    mc_coded coded = coded_in(file, one);
    mc_status status = coded.coding == MC_CODING_RAW
                           ? mc_input_finish(&all->input, one->position + bytes_each(file))
                           : mc_coded_confirm(&coded);
    close_current(all);
    return status;
}

mc_status mc_data_confirm(const mc_description *file) {
    const data_files *all = file->state;
    for (int64_t n = 0; n < all->count; n++) {
        const data_file *one = list_of(all)[n];
        if (all->packing.coding == MC_CODING_DEFLATE || one->encoding != MC_RAW)
            MC_TRY(about(file, one, confirm_file(file, one)));
    }
    return MC_OK;
}

static mc_status finish_file(const mc_description *file, const data_file *one) {
    data_files *all = file->state;
    int64_t held;
    if (all->decoder) {
        MC_TRY(mc_decoder_finish(all->decoder, &held));
        return check_held(
            file, held - (all->packing.coding == MC_CODING_DEFLATE ? MC_MAX(all->packing.bytes, 0) : 0));
    }
    MC_TRY(mc_input_finish(&all->input, one->position + bytes_each(file)));
    MC_TRY(mc_input_length(&all->input, &held));
    return check_held(file, held - one->position);
}

mc_status mc_data_finish(const mc_description *file) {
    data_files *all = file->state;
    const data_file *one = all->current;
    if (!one) return MC_OK;
    mc_status status = finish_file(file, one);
    close_current(all);
    return about(file, one, status);
}

/* Leaves the file open, for a read that goes on from there. */
static mc_status read_file(const mc_description *file, const data_file *one, int64_t first, int64_t count,
                           void *samples) {
    data_files *all = file->state;
    if (!all->current) MC_TRY(open_file(all, one));
    int64_t size = mc_dtypes[file->dtype].size;
    mc_coded coded = coded_in(file, one);
    if (coded.coding == MC_CODING_RAW)
        return mc_input_read(&all->input, one->position + first * size, samples, count * size);
    if (!all->decoder) MC_TRY(mc_decoder_open(&coded, file->streamed, &all->decoder));
    return mc_decode(all->decoder, first, count, samples);
}

mc_status mc_data_read(const mc_description *file, int64_t first, int64_t count, void *samples) {
    const data_files *all = file->state;
    for (int64_t done = 0, here; done < count; done += here) {
        const data_file *one = list_of(all)[(first + done) / all->samples_each];
        int64_t start = (first + done) % all->samples_each;
        here = MC_MIN(all->samples_each - start, count - done);
        if (all->current && all->current != one) MC_TRY(mc_data_finish(file));
        char *next = (char *)samples + done * mc_dtypes[file->dtype].size;
        MC_TRY(about(file, one, read_file(file, one, start, here, next)));
        /* A process that shares a stream with others may never come to its end. */
        if (file->streamed) MC_TRY(mc_check_source(&file->sources, one->source));
    }
    return MC_OK;
}
