/* The signs, other than their positions, that slices are missing. */
#include <stdlib.h>
#include <strings.h>

#include "formats/volume/dicom/stack.h"
#include "kernels/common/core/base.h"

#define RESTORE "; copy or export the series again"

static const char DIGITS[] = "0123456789";

static const char *base_name(const char *path) { return strrchr(path, '/') ? strrchr(path, '/') + 1 : path; }

static bool in_same_folder(const char *a, const char *b) {
    return base_name(a) - a == base_name(b) - b && memcmp(a, b, base_name(a) - a) == 0;
}

static bool differ_only_in_numbers(const char *a, const char *b) {
    for (;; a++, b++) {
        size_t a_digits = strspn(a, DIGITS), b_digits = strspn(b, DIGITS);
        a += a_digits;
        b += b_digits;
        if (!a_digits != !b_digits || strncasecmp(a, b, 1) != 0) return false;
        if (!*a) return true;
    }
}

/* Names may also be hashes, which share only a length and an extension. */
static bool is_named_like(const mc_dicom_stray *stray, const char *slice) {
    const char *name = base_name(stray->path), *dot = strrchr(name, '.'), *slice_dot = strrchr(slice, '.');
    if (differ_only_in_numbers(name, slice)) return true;
    if (stray->kind == MC_DICOM_OTHER_FILE) return false;
    if (dot && slice_dot) return strcasecmp(dot, slice_dot) == 0;
    return !dot && !slice_dot && strlen(name) == strlen(slice) && strpbrk(name, DIGITS);
}

bool mc_dicom_lies_among_slices(const mc_dicom_scan *scan, const char *path) {
    return scan->is_scattered ||
           in_same_folder(((const mc_dicom_slice *)scan->slices.data)->file->path, path);
}

mc_status mc_dicom_check_strays(const mc_dicom_scan *scan) {
    static const char *const CAUSES[] = {
        [MC_DICOM_BLANK_FILE] = "is named like a slice, but is empty, cut short or filled with zeros",
        [MC_DICOM_OTHER_FILE] = "is named like a slice, but is not DICOM",
        [MC_DICOM_BROKEN_LINK] = "is named like a slice, but is a link to nothing",
        [MC_DICOM_UNSEARCHED_FOLDER] = "may hold more of the series, but is a link, too deep or unreadable"};
    const mc_dicom_slice *slices = scan->slices.data;
    const mc_dicom_stray *strays = scan->strays.data;
    const char *first = slices->file->path, *last = slices[scan->slice_count - 1].file->path;
    for (const mc_dicom_stray *stray = strays; stray && stray < strays + scan->stray_count; stray++) {
        bool counts =
            stray->kind == MC_DICOM_UNSEARCHED_FOLDER
                ? scan->is_scattered
                : mc_dicom_lies_among_slices(scan, stray->path) &&
                      (is_named_like(stray, base_name(first)) || is_named_like(stray, base_name(last)));
        if (counts)
            return mc_fail(MC_ERR_FORMAT, "\"%.512s\" %s: restore it, or move it away", stray->name,
                           CAUSES[stray->kind]);
    }
    return MC_OK;
}

typedef struct {
    int64_t files;          /* of the series, with those that are no slices, since they take numbers too */
    int64_t least, most;    /* of their instance numbers; `least` is 0 if one has none */
    int64_t stride;         /* that all the numbers lie apart by a multiple of */
    int64_t in_acquisition; /* if they agree */
} numbering;

static int64_t common_divisor(int64_t a, int64_t b) {
    for (int64_t rest; b; a = b, b = rest)
        rest = a % b;
    return a;
}

static bool is_in_series(const mc_dicom_header *header, const mc_dicom_header *first) {
    return header->is_image && strcmp(header->series_uid.text, first->series_uid.text) == 0;
}

static numbering find_numbering(const mc_dicom_scan *scan, const mc_dicom_header *first) {
    const mc_dicom_file *files = scan->files.data;
    numbering found = {0, INT64_MAX, 0, 0, first->images_in_acquisition};
    for (int64_t n = 0; n < scan->file_count; n++) {
        const mc_dicom_header *header = &files[n].header;
        if (!is_in_series(header, first) || files[n].is_copy) continue;
        found.files++;
        found.least = MC_MIN(found.least, header->instance_number);
        found.most = MC_MAX(found.most, header->instance_number);
        found.stride = common_divisor(found.stride, llabs(header->instance_number - first->instance_number));
        if (files[n].is_chosen && header->images_in_acquisition != found.in_acquisition)
            found.in_acquisition = 0;
    }
    return found;
}

/* Numbers that rise or fall with the slices may skip harmlessly: the positions show that nothing lies
 * between. */
static bool is_interleaved(const mc_dicom_scan *scan) {
    const mc_dicom_slice *slices = scan->slices.data;
    bool rises = false, falls = false;
    for (int64_t n = 1; n < scan->slices_in_volume; n++) {
        int64_t change = slices[n].file->header.instance_number - slices[n - 1].file->header.instance_number;
        rises |= change > 0;
        falls |= change < 0;
    }
    return rises && falls;
}

static mc_status check_numbers(const mc_dicom_scan *scan, const mc_dicom_header *first) {
    numbering found = find_numbering(scan, first);
    if (found.least == 0 || found.stride == 0) return MC_OK;
    int64_t numbers = (found.most - found.least) / found.stride + 1, claimed = found.in_acquisition;
    /* Wider gaps are a scheme of numbering, such as a hundred for each pass. */
    if (numbers > found.files && numbers <= found.files + found.files / 2 && is_interleaved(scan))
        return mc_fail(MC_ERR_FORMAT,
                       "slices are missing: the instance numbers run from %lld to %lld, but there are %lld "
                       "files" RESTORE,
                       (long long)found.least, (long long)found.most, (long long)found.files);
    /* The count may cover other echoes or times, each of which has as many slices. */
    if (claimed > found.files && claimed % scan->slices_in_volume != 0 && found.stride == 1 &&
        (found.least == 1 || found.most == claimed))
        return mc_fail(MC_ERR_FORMAT,
                       "slices are missing: its ImagesInAcquisition is %lld, but there are only instances "
                       "%lld to %lld" RESTORE,
                       (long long)claimed, (long long)found.least, (long long)found.most);
    return MC_OK;
}

mc_status mc_dicom_check_counts(const mc_dicom_scan *scan) {
    const mc_dicom_header *first = &((const mc_dicom_slice *)scan->slices.data)->file->header;
    const mc_dicom_file *files = scan->files.data;
    int64_t chosen = 0;
    for (int64_t n = 0; n < scan->file_count; n++)
        chosen += files[n].is_chosen;
    if (first->files_in_concatenation > chosen)
        return mc_fail(
            MC_ERR_FORMAT,
            "slices are missing: the image is split over %lld files, but only %lld are here" RESTORE,
            (long long)first->files_in_concatenation, (long long)chosen);
    /* One slice is no cut series: it is a file that was named alone. */
    if (scan->depth == 1 || first->content != MC_DICOM_SCAN) return MC_OK;
    if (first->slices_in_volume > scan->slices_in_volume)
        return mc_fail(MC_ERR_FORMAT,
                       "slices are missing: its NumberOfSlices is %lld, but there are %lld" RESTORE,
                       (long long)first->slices_in_volume, (long long)scan->slices_in_volume);
    return chosen == scan->slice_count ? check_numbers(scan, first) : MC_OK;
}

static int compare_integers(const void *a, const void *b) {
    return MC_DICOM_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* Each of the series' instance numbers once, in rising order. Gives how many there are. */
static int64_t list_numbers(const mc_dicom_scan *scan, int64_t *numbers) {
    const mc_dicom_header *first = &((const mc_dicom_slice *)scan->slices.data)->file->header;
    const mc_dicom_file *files = scan->files.data;
    int64_t count = 0, distinct = 0;
    for (int64_t n = 0; n < scan->file_count; n++)
        if (is_in_series(&files[n].header, first) && files[n].header.has_instance_number)
            numbers[count++] = files[n].header.instance_number;
    qsort(numbers, count, sizeof *numbers, compare_integers);
    for (int64_t n = 0; n < count; n++)
        if (!distinct || numbers[n] != numbers[distinct - 1]) numbers[distinct++] = numbers[n];
    return distinct;
}

mc_status mc_dicom_check_skipped_numbers(const mc_dicom_scan *scan, double least_gap) {
    mc_buffer list = {0};
    MC_TRY(mc_buffer_allocate_items(scan->file_count, sizeof(int64_t), &list));
    const int64_t *numbers = list.data;
    int64_t count = list_numbers(scan, list.data), stride = 0;
    for (int64_t n = 1; n < count; n++)
        stride = common_divisor(stride, numbers[n] - numbers[n - 1]);
    const mc_dicom_slice *slices = scan->slices.data;
    mc_status status = MC_OK;
    for (int64_t n = 1; stride && status == MC_OK && n < scan->slices_in_volume; n++) {
        int64_t from = mc_dicom_number_of(&slices[n - 1]), to = mc_dicom_number_of(&slices[n]);
        const int64_t *start = bsearch(&from, numbers, count, sizeof from, compare_integers),
                      *end = bsearch(&to, numbers, count, sizeof to, compare_integers);
        if (!start || !end) continue;
        int64_t skipped = mc_ceil_div(llabs(to - from) / stride - llabs(end - start), scan->volume_count);
        if (skipped > 0 && mc_dicom_gap_before(&slices[n]) >= ((double)skipped + 0.5) * least_gap)
            status = mc_dicom_refuse_jump(&slices[n]);
    }
    mc_buffer_free(&list);
    return status;
}

mc_status mc_dicom_refuse_jump(const mc_dicom_slice *slice) {
    return mc_fail(MC_ERR_FORMAT,
                   "slices are missing: the instance numbers jump from %lld in %s to %lld in %s" RESTORE,
                   (long long)mc_dicom_number_of(slice - 1), mc_dicom_show(slice - 1).text,
                   (long long)mc_dicom_number_of(slice), mc_dicom_show(slice).text);
}
