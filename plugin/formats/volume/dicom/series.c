/* Which of a folder's DICOM images make the volume. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "formats/volume/dicom/dicom.h"
#include "kernels/common/core/base.h"

enum { LISTING_SIZE = 1400 };

static int compare_files(const void *first, const void *second) {
    const mc_dicom_file *a = first, *b = second;
    int order = strverscmp(a->header.series_number.text, b->header.series_number.text);
    if (!order) order = strcmp(a->header.series_uid.text, b->header.series_uid.text);
    return order ? order : strcmp(a->path, b->path);
}

static bool same_series(const mc_dicom_header *a, const mc_dicom_header *b) {
    return strcmp(a->series_uid.text, b->series_uid.text) == 0 &&
           strcmp(a->series_number.text, b->series_number.text) == 0;
}

static const char *without_zeros(const char *number) { return number + strspn(number, "+0"); }

static bool is_wanted(const mc_dicom_header *header, const char *wanted) {
    if (!header->is_image) return false;
    if (!wanted || strcmp(header->series_uid.text, wanted) == 0 ||
        strcasecmp(header->description.text, wanted) == 0)
        return true;
    return *header->series_number.text &&
           strcmp(without_zeros(header->series_number.text), without_zeros(wanted)) == 0;
}

/* Localisers, screen captures and other pictures count only where there is nothing else. */
static bool is_extra(const mc_dicom_header *header) {
    if (header->is_localiser || header->is_colour || header->is_projection) return true;
    return !header->is_placed && !header->is_stack && header->content == MC_DICOM_SCAN &&
           !*header->fault.text;
}

static mc_status refuse_with_listing(const char *cause, const mc_dicom_scan *scan) {
    const mc_dicom_file *files = scan->files.data;
    char listing[LISTING_SIZE] = "";
    int64_t images = 0, unlisted = 0;
    for (int64_t n = 0; n < scan->file_count; n++) {
        const mc_dicom_header *header = &files[n].header;
        images += header->pixels.frame_count;
        if (!images || (n + 1 < scan->file_count && same_series(header, &files[n + 1].header))) continue;
        size_t used = strlen(listing), space = sizeof listing - used;
        if (unlisted ||
            (size_t)snprintf(listing + used, space, "\n  %s \"%s\": %lld of %d x %d, UID %s",
                             header->series_number.text, header->description.text, (long long)images,
                             header->pixels.columns, header->pixels.rows, header->series_uid.text) >= space) {
            listing[used] = '\0';
            unlisted++;
        }
        images = 0;
    }
    char rest[48] = "";
    if (unlisted) snprintf(rest, sizeof rest, "\n  and %lld more", (long long)unlisted);
    return mc_fail(MC_ERR_FORMAT, "%s; set series to a number, description or UID from these:%s%s", cause,
                   listing, rest);
}

/* A fault that is no damage comes with its own advice. */
static mc_status refuse_file(const mc_dicom_file *file) {
    const char *fault = file->header.fault.text;
    return mc_fail(MC_ERR_FORMAT, "\"%.512s\": %s%s", file->name, fault,
                   strstr(fault, "; ") ? "" : "; copy or export it again");
}

static bool is_chosen(const mc_dicom_header *header, const char *wanted, bool with_extras) {
    return is_wanted(header, wanted) && (with_extras || !is_extra(header));
}

/* It breaks off before its size, so it may not even say which series it is of. */
static bool is_broken(const mc_dicom_header *header) {
    return header->is_image && *header->fault.text && header->pixels.rows == 0 && !is_extra(header);
}

/* Only what follows the UID shows that it was read to its end. */
static bool names_its_series(const mc_dicom_header *header) {
    return *header->series_uid.text && (*header->series_number.text || header->has_instance_number);
}

/* Unless a series was named, as many broken files as slices may be the scan that was meant. */
static mc_status check_broken_files(const mc_dicom_scan *scan, const char *wanted) {
    const mc_dicom_file *files = scan->files.data;
    const mc_dicom_slice *first = scan->slices.data;
    int64_t count = 0;
    for (const mc_dicom_file *file = files; file < files + scan->file_count; file++) {
        const mc_dicom_header *header = &file->header;
        if (!is_broken(header)) continue;
        bool may_belong = !names_its_series(header) ? !first || mc_dicom_lies_among_slices(scan, file->path)
                          : first ? strcmp(header->series_uid.text, first->file->header.series_uid.text) == 0
                                  : is_wanted(header, wanted);
        if (may_belong || (!wanted && ++count >= scan->slice_count)) return refuse_file(file);
    }
    return MC_OK;
}

/* Some writers give 0 for a slope that they do not know. That is harmless if the others all have one slope.
 */
static mc_status mend_slopes(const mc_dicom_scan *scan) {
    const mc_dicom_slice *slices = scan->slices.data, *end = slices + scan->slice_count;
    double slope = 0;
    bool agree = true;
    for (const mc_dicom_slice *slice = slices; slice < end; slice++) {
        if (slope == 0) slope = slice->frame->slope;
        agree &= slice->frame->slope == 0 || slice->frame->slope == slope;
    }
    for (const mc_dicom_slice *slice = slices; slice < end; slice++) {
        if (slice->frame->slope != 0) continue;
        if (!agree)
            return mc_fail(
                MC_ERR_FORMAT,
                "\"%.512s\": its RescaleSlope is 0, and each of the others has its own; export it again",
                slice->file->name);
        slice->frame->slope = slope != 0 ? slope : 1;
    }
    return MC_OK;
}

/* An image with the series' own form is a slice that lost its position, not a picture beside them. */
static bool is_unplaced_slice(const mc_dicom_header *header, const mc_dicom_header *first) {
    const mc_dicom_pixels *own = &header->pixels, *others = &first->pixels;
    return header->is_image && !header->is_localiser && !header->is_colour && same_series(header, first) &&
           own->rows == others->rows && own->columns == others->columns &&
           own->bits_allocated == others->bits_allocated && header->is_measured;
}

static mc_status list_slices(mc_dicom_scan *scan, const mc_dicom_header *first) {
    mc_dicom_file *files = scan->files.data;
    const mc_dicom_file *before = NULL;
    int64_t count = 0;
    for (mc_dicom_file *file = files; file < files + scan->file_count; file++)
        file->is_chosen |= is_unplaced_slice(&file->header, first);
    if (first->content == MC_DICOM_SCAN) mc_dicom_leave_out_odd_images(scan);
    for (const mc_dicom_file *file = files; file < files + scan->file_count; file++) {
        if (!file->is_chosen) continue;
        if (*file->header.fault.text) return refuse_file(file);
        if (before && (first->content != MC_DICOM_SCAN || file->header.content != MC_DICOM_SCAN))
            return mc_fail(
                MC_ERR_FORMAT,
                "\"%.512s\" and \"%.512s\" are in one series, but a segmentation is one file: name it",
                before->name, file->name);
        before = file;
        count += file->header.pixels.frame_count;
    }
    MC_TRY(mc_buffer_allocate_items(count, sizeof(mc_dicom_slice), &scan->slices));
    mc_dicom_slice *slices = scan->slices.data;
    for (mc_dicom_file *file = files; file < files + scan->file_count; file++)
        for (int64_t n = 0; file->is_chosen && n < file->header.pixels.frame_count; n++)
            slices[scan->slice_count++] = (mc_dicom_slice){file, &file->frames[n]};
    for (int64_t n = 1; n < count && !scan->is_scattered; n++)
        scan->is_scattered = !mc_dicom_lies_among_slices(scan, slices[n].file->path);
    return mend_slopes(scan);
}

mc_status mc_dicom_choose_series(const char *wanted, mc_dicom_scan *scan) {
    mc_dicom_file *files = scan->files.data;
    qsort(files, scan->file_count, sizeof *files, compare_files);
    bool any_image = false, with_extras = true;
    for (int64_t n = 0; n < scan->file_count; n++) {
        const mc_dicom_header *header = &files[n].header;
        any_image |= header->is_image;
        with_extras &= !is_chosen(header, wanted, false);
    }
    if (!any_image)
        return mc_fail(MC_ERR_FORMAT,
                       "it holds DICOM data, but no image: \"%.512s\" is of the kind \"%s\"; name the folder "
                       "of the scan itself",
                       files->name, files->header.kind.text);

    const mc_dicom_header *first = NULL;
    for (int64_t n = 0; n < scan->file_count; n++) {
        const mc_dicom_header *header = &files[n].header;
        files[n].is_chosen = is_chosen(header, wanted, with_extras) && !is_broken(header);
        if (!files[n].is_chosen) continue;
        if (!first) first = header;
        if (!same_series(first, header))
            return refuse_with_listing(wanted ? "several series match" : "it holds several series", scan);
    }
    if (first) MC_TRY(list_slices(scan, first));
    MC_TRY(check_broken_files(scan, wanted));
    return first ? MC_OK : refuse_with_listing("it has no such series", scan);
}
