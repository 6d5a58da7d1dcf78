/* Micro-Manager's stacks. The pages are in the order in which they were taken. After TIFF's own header come
 * the place of an index map, which says what each page is, and a summary in JSON. Past 4 GiB, an acquisition
 * goes on in another file. */
#include <stdio.h>
#include <stdlib.h>

#include "formats/volume/common/slice_folder.h"
#include "formats/volume/tiff/account.h"
#include "io/json.h"
#include "io/text.h"

enum { HEADER_MARK = 54773648, INDEX_MARK = 3453623, SUMMARY_MARK = 2355492, NDTIFF_MARK = 483729 };

typedef struct {
    uint32_t tiff[2];
    uint32_t mark, index_place;
    uint32_t display[2], comments[2];
    uint32_t summary_mark, summary_size;
} header;

typedef struct {
    uint32_t channel, slice, frame, position, directory;
} index_row;

typedef struct {
    index_row row;
    int64_t member, page;
} entry;

typedef struct {
    const mc_tiff_reading *from;
    mc_buffer entries;
    int64_t count;
    double slices, channels; /* that were planned */
} acquisition;

static mc_status read_words(mc_input *input, int64_t place, void *words, int64_t size) {
    char order;
    MC_TRY(mc_input_read(input, 0, &order, 1));
    MC_TRY(mc_input_read(input, place, words, size));
    for (uint32_t *word = words; order == 'M' && size > 0; word++, size -= 4)
        *word = __builtin_bswap32(*word);
    return MC_OK;
}

/* Leaves `found` zeroed in any other file. */
static mc_status read_header(mc_input *input, header *found) {
    *found = (header){0};
    if (input->file_size < (int64_t)sizeof *found) return MC_OK;
    MC_TRY(read_words(input, 0, found, sizeof *found));
    /* NDTiff's summary comes sooner, in a place that depends on its version. */
    bool is_ndtiff = found->mark == NDTIFF_MARK &&
                     (found->display[0] == SUMMARY_MARK || found->display[1] == SUMMARY_MARK);
    if (is_ndtiff)
        return mc_fail(MC_ERR_UNSUPPORTED,
                       "it is an NDTiff file, whose index is not supported; save it as OME-TIFF");
    if (found->mark != HEADER_MARK || found->summary_mark != SUMMARY_MARK) *found = (header){0};
    return MC_OK;
}

static int compare_words(uint32_t a, uint32_t b) { return (a > b) - (a < b); }

static int compare_volumes(const index_row *a, const index_row *b) {
    int order = compare_words(a->position, b->position);
    if (!order) order = compare_words(a->frame, b->frame);
    return order ? order : compare_words(a->channel, b->channel);
}

static int by_plane(const void *first, const void *second) {
    const index_row *a = first, *b = second;
    return compare_volumes(a, b) ? compare_volumes(a, b) : compare_words(a->slice, b->slice);
}

static int by_directory(const void *a, const void *b) {
    return compare_words(((const index_row *)a)->directory, ((const index_row *)b)->directory);
}

/* Adds the rows of a file's map, or with `only` those of one volume. Their pages are not yet found. */
static mc_status read_map(acquisition *all, mc_input *input, const header *head, const index_row *only) {
    uint32_t start[2] = {0};
    int64_t place = head->index_place + (int64_t)sizeof start;
    if (place <= input->file_size) MC_TRY(read_words(input, head->index_place, start, sizeof start));
    if (start[0] != INDEX_MARK || start[1] > (input->file_size - place) / (int64_t)sizeof(index_row))
        return mc_fail(MC_ERR_FORMAT, "Micro-Manager's index map is missing or cut short");
    enum { TOGETHER = 256 };
    index_row rows[TOGETHER];
    for (int64_t n = 0; n < start[1]; n++) {
        if (n % TOGETHER == 0)
            MC_TRY(read_words(input, place + n * (int64_t)sizeof *rows, rows,
                              MC_MIN(TOGETHER, start[1] - n) * (int64_t)sizeof *rows));
        const index_row *row = &rows[n % TOGETHER];
        if (row->directory == 0 || (only && compare_volumes(row, only) != 0)) continue; /* 0 is a spare row */
        MC_TRY(mc_buffer_reserve(&all->entries, (all->count + 1) * sizeof(entry)));
        ((entry *)all->entries.data)[all->count++] = (entry){*row, .page = -1};
    }
    return MC_OK;
}

/* For the entries from `first` on. */
static mc_status find_pages(acquisition *all, int64_t first, int64_t member) {
    const mc_tiff_stack *stack = all->from->stack;
    const mc_tiff_member *file = mc_stack_member(stack, member);
    entry *entries = (entry *)all->entries.data + first;
    int64_t count = all->count - first, found = 0;
    qsort(entries, count, sizeof *entries, by_directory);
    for (int64_t page = file->first_page; page < file->first_page + file->page_count; page++) {
        index_row key = {.directory = (uint32_t)mc_stack_page(stack, page)->directory};
        entry *match = bsearch(&key, entries, count, sizeof *entries, by_directory);
        if (!match || match->page >= 0) continue;
        match->member = member;
        match->page = page;
        found++;
    }
    return found == count
               ? MC_OK
               : mc_fail(MC_ERR_FORMAT, "Micro-Manager's index map lists pages that the file lacks");
}

static mc_status add_continuation(acquisition *all, const char *name, const index_row *volume) {
    char path[PATH_MAX];
    MC_TRY(mc_locate_named(all->from, name, path));
    if (mc_stack_find(all->from->stack, path) >= 0) return MC_OK;
    mc_input input;
    header head;
    int64_t first = all->count, member;
    MC_TRY(mc_input_open(path, MC_RAW, &input));
    mc_status status = read_header(&input, &head);
    if (status == MC_OK && head.mark) status = read_map(all, &input, &head, volume);
    mc_input_close(&input);
    if (status != MC_OK || all->count == first) return status;
    MC_TRY(mc_join_file(all->from, path, &member));
    return find_pages(all, first, member);
}

/* The files of an acquisition have the same name up to this mark. */
static mc_status add_continuations(acquisition *all, index_row volume) {
    static const char mark[] = "_MMStack";
    const char *path = all->from->path, *slash = strrchr(path, '/'), *own = slash ? slash + 1 : path,
               *end = strstr(own, mark);
    if (!end) return MC_OK;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(own - path), path);
    mc_buffer files = {0};
    int64_t count = 0;
    mc_status status = mc_list_files(folder, all->from->description->reader->extensions, &files, &count);
    for (int64_t n = 0; status == MC_OK && n < count; n++) {
        const char *name = ((const mc_slice_file *)files.data)[n].name;
        if (strncmp(name, own, end - own + strlen(mark)) == 0)
            status = mc_naming_file(name, add_continuation(all, name, &volume));
    }
    mc_buffer_free(&files);
    return status;
}

/* Version 1 writes some numbers as text. Gives 0 for what is absent. */
static double number_at(const mc_json *object, const char *key) {
    const mc_json *value = mc_json_member(object, key);
    double number = mc_json_number(value);
    if (mc_json_text(value) && !mc_parse_reals(mc_json_text(value), 1, &number)) return 0;
    return isfinite(number) ? number : 0;
}

static mc_status read_summary(acquisition *all, const header *head, mc_tiff_account *account) {
    mc_input *input = mc_tiff_input(all->from->tiff);
    int64_t size = MC_MIN(head->summary_size, MC_LONGEST_JSON + 1U);
    MC_TRY(mc_input_check_length(input, (int64_t)sizeof *head + size));
    mc_buffer text = {0};
    mc_json *summary;
    MC_TRY(mc_buffer_reserve(&text, size + 1));
    mc_status status = mc_input_read(input, sizeof *head, text.data, size);
    if (status == MC_OK)
        status = mc_json_parse(text.data, size, MC_LONGEST_JSON, "Micro-Manager's summary", &summary);
    mc_buffer_free(&text);
    MC_TRY(status);
    all->slices =
        MC_MAX(number_at(summary, "Slices"), number_at(mc_json_member(summary, "IntendedDimensions"), "z"));
    all->channels = number_at(summary, "Channels");
    account->step[0] = fabs(number_at(summary, "PixelSize_um"));
    account->step[2] = number_at(summary, "z-step_um");
    mc_json_free(summary);
    return MC_OK;
}

/* Version 2 gives the pixel size only with each image. */
static mc_status read_image_notes(const mc_tiff_reading *from, const entry *first, mc_tiff_account *account) {
    mc_tiff *tiff;
    const char *text;
    mc_json *notes = NULL;
    MC_TRY(mc_tiff_open(mc_stack_path(from->stack, first->member), &tiff));
    mc_status status =
        mc_tiff_text(tiff, mc_stack_page(from->stack, first->page), MC_TIFF_MICRO_MANAGER, &text);
    if (status == MC_OK && *text)
        status =
            mc_json_parse(text, strlen(text), MC_LONGEST_JSON, "Micro-Manager's note on an image", &notes);
    mc_tiff_close(tiff);
    MC_TRY(status);
    if (number_at(notes, "PixelSizeUm") > 0) account->step[0] = number_at(notes, "PixelSizeUm");
    account->step[1] = account->step[0];
    if (account->step[0] > 0) {
        account->unit = "um";
        account->origin[0] = number_at(notes, "XPositionUm");
        account->origin[1] = number_at(notes, "YPositionUm");
        account->origin[2] = number_at(notes, "ZPositionUm");
    }
    mc_json_free(notes);
    return MC_OK;
}

/* Counts the volumes, and keeps only the entries of the one that is wanted. */
static void keep_wanted(acquisition *all, int samples, mc_tiff_account *account) {
    entry *entries = all->entries.data;
    qsort(entries, all->count, sizeof *entries, by_plane);
    for (int64_t n = 0; n < all->count; n++)
        if (n == 0 || compare_volumes(&entries[n].row, &entries[n - 1].row) != 0) account->volumes += samples;
    int64_t wanted = mc_wanted_volume(all->from, account->volumes) / samples, volume = 0, kept = 0;
    index_row last = entries[0].row;
    for (int64_t n = 0; n < all->count; n++) {
        volume += compare_volumes(&entries[n].row, &last) != 0;
        last = entries[n].row;
        if (volume == wanted) entries[kept++] = entries[n];
    }
    all->count = kept;
}

static mc_status take_slices(acquisition *all, int sample) {
    entry *entries = all->entries.data;
    qsort(entries, all->count, sizeof *entries, by_plane);
    bool is_flat_channel =
        all->count == 1 && all->channels > 1; /* a channel can be left out of the z stack */
    double planned = MC_MAX(all->slices, entries[all->count - 1].row.slice + 1.0);
    if (!is_flat_channel && (double)all->count < planned)
        return mc_fail(
            MC_ERR_FORMAT,
            "the volume has %lld of its %.0f slices: the acquisition stopped, or one of its files is missing",
            (long long)all->count, planned);
    for (int64_t n = 0; n < all->count; n++) {
        if (n > 0 && entries[n].row.slice == entries[n - 1].row.slice)
            return mc_fail(MC_ERR_FORMAT, "Micro-Manager's index map gives two pages to slice %lld",
                           entries[n].row.slice + 1LL);
        if (mc_stack_page(all->from->stack, entries[n].page)->samples <= sample)
            return mc_fail(MC_ERR_FORMAT, "its pages differ in the number of samples in a pixel");
        MC_TRY(mc_stack_add_plane(all->from->stack,
                                  (mc_tiff_plane){entries[n].member, entries[n].page, 0, sample, NAN}));
    }
    return MC_OK;
}

static mc_status read_acquisition(acquisition *all, const header *head, mc_tiff_account *account) {
    const mc_tiff_reading *from = all->from;
    mc_tiff_member file = mc_own_member(from);
    MC_TRY(read_summary(all, head, account));
    MC_TRY(read_map(all, mc_tiff_input(from->tiff), head, NULL));
    if (!all->entries.data || all->count != file.page_count)
        return mc_pages_missing(all->count, file.page_count);
    MC_TRY(find_pages(all, 0, from->member));
    int samples = mc_stack_page(from->stack, file.first_page)->samples;
    if (samples > 1) account->index_picks = MC_COLOUR_CHANNELS;
    keep_wanted(all, samples, account);
    index_row last = ((entry *)all->entries.data)[all->count - 1].row;
    if ((double)all->count < all->slices || all->count <= last.slice) MC_TRY(add_continuations(all, last));
    MC_TRY(take_slices(all, (int)(mc_wanted_volume(from, account->volumes) % samples)));
    return read_image_notes(from, all->entries.data, account);
}

mc_status mc_read_micro_manager_account(const mc_tiff_reading *from, mc_tiff_account *account, bool *found) {
    header head;
    MC_TRY(read_header(mc_tiff_input(from->tiff), &head));
    *found = head.mark;
    if (!*found) return MC_OK;
    acquisition all = {from};
    mc_status status = read_acquisition(&all, &head, account);
    mc_buffer_free(&all.entries);
    return status;
}
