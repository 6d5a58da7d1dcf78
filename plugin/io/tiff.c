/* TIFF volumes: the pages of one file, or a folder with a file for each slice. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/threads.h"
#include "io/formats.h"
#include "io/imagej.h"
#include "io/paths.h"
#include "io/slice_folder.h"
#include "io/tiff_file.h"

typedef struct {
    mc_buffer pages; /* of mc_tiff_page */
    mc_buffer files; /* of mc_slice_file, one for each page; empty unless the stack is a folder */
    int64_t count;
} stack;

/* What a file's first page says of the whole. */
typedef struct {
    mc_imagej imagej;
    double resolution[2];
    int64_t file_size;
    int64_t ome_slices; /* 0 unless it is an OME-TIFF */
} summary;

static mc_tiff_page *page_of(const stack *from, int64_t index) {
    return (mc_tiff_page *)from->pages.data + index;
}

static const char *name_of(const stack *from, int64_t index) {
    return ((const mc_slice_file *)from->files.data)[index].name;
}

/* Of a page that has passed the check against its file's size. */
static int64_t size_of(const mc_tiff_page *page) {
    return page->width * page->height * mc_dtypes[page->dtype].size;
}

static void release(void *state) {
    stack *pages = state;
    mc_buffer_free(&pages->pages);
    mc_buffer_free(&pages->files);
    mc_record_free(pages);
}

static mc_status add_page(stack *to, const mc_tiff_page *page) {
    const mc_tiff_page *first = to->count ? page_of(to, 0) : page;
    if (page->width != first->width || page->height != first->height || page->dtype != first->dtype)
        return mc_fail(MC_ERR_FORMAT, "slice %lld is %lld by %lld %s, but the first is %lld by %lld %s",
                       (long long)to->count + 1, (long long)page->width, (long long)page->height,
                       mc_dtypes[page->dtype].name, (long long)first->width, (long long)first->height,
                       mc_dtypes[first->dtype].name);
    size_t used = to->count * sizeof *page;
    if (used + sizeof *page > to->pages.bytes) {
        mc_buffer larger = {0};
        MC_TRY(mc_buffer_allocate_items(2 * to->count + 64, sizeof *page, &larger));
        if (used) memcpy(larger.data, to->pages.data, used);
        mc_buffer_free(&to->pages);
        to->pages = larger;
    }
    *page_of(to, to->count++) = *page;
    return MC_OK;
}

static mc_status summarise(mc_tiff *tiff, summary *about) {
    static const char ome_key[] = " SizeZ=\"";
    mc_tiff_notes notes = mc_tiff_read_notes(tiff);
    const char *ome = strstr(notes.description, "<OME") ? strstr(notes.description, ome_key) : NULL;
    *about = (summary){.resolution = {notes.resolution[0], notes.resolution[1]},
                       .file_size = notes.file_size,
                       .ome_slices = ome ? strtoll(ome + strlen(ome_key), NULL, 10) : 0};
    return mc_imagej_parse(notes.description, &about->imagej);
}

static mc_status add_file(stack *to, const char *path, summary *about) {
    mc_tiff *tiff;
    MC_TRY(mc_tiff_open(path, &tiff));
    int64_t before = to->count;
    mc_status status = summarise(tiff, about);
    for (bool found = true; status == MC_OK && found;) {
        mc_tiff_page page;
        status = mc_tiff_next_page(tiff, &page, &found);
        if (status == MC_OK && found) status = add_page(to, &page);
    }
    mc_tiff_close(tiff);
    return status == MC_OK && to->count == before ? mc_fail(MC_ERR_FORMAT, "it holds only thumbnails")
                                                  : status;
}

/* ImageJ puts all samples after the first directory, and past 4 GiB writes no other directory. */
static bool holds_unlisted_images(const mc_tiff_page *first, const summary *about) {
    return first->position >= 0 && about->imagej.images > 1 &&
           about->imagej.images <= (about->file_size - first->position) / size_of(first);
}

static mc_status path_of(const char *folder, const char *name, char path[PATH_MAX]) {
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX) return MC_OK;
    return mc_fail(MC_ERR_IO, "the path is too long");
}

static mc_status naming(const char *name, mc_status status) {
    return status == MC_OK ? MC_OK : mc_fail(status, "\"%s\": %s", name, mc_last_error());
}

static mc_status add_slice(stack *to, const char *folder, summary *about) {
    char path[PATH_MAX];
    int64_t index = to->count;
    MC_TRY(path_of(folder, name_of(to, index), path));
    MC_TRY(add_file(to, path, about));
    if (to->count > index + 1 || holds_unlisted_images(page_of(to, index), about))
        return mc_fail(MC_ERR_FORMAT, "it is a stack, not one slice; name the file itself");
    return MC_OK;
}

static mc_status add_folder(stack *to, const char *folder, summary *about) {
    int64_t count;
    MC_TRY(mc_list_slices(folder, mc_tiff_format.extensions, &to->files, &count));
    MC_TRY(naming(name_of(to, 0), add_slice(to, folder, about)));
    for (int64_t index = 1; index < count; index++) {
        summary other;
        MC_TRY(naming(name_of(to, index), add_slice(to, folder, &other)));
    }
    return MC_OK;
}

/* Gives the extents of z, channels and frames. */
static mc_status arrange_images(const stack *pages, const summary *about, int64_t extent[3]) {
    const mc_imagej *imagej = &about->imagej;
    int64_t images = imagej->images ? imagej->images : pages->count;
    if (images != pages->count && !(pages->count == 1 && holds_unlisted_images(page_of(pages, 0), about)))
        return mc_fail(MC_ERR_FORMAT,
                       "the file is truncated or its header is wrong: it claims %lld images, and lists %lld",
                       (long long)images, (long long)pages->count);
    if (about->ome_slices > 1 && about->ome_slices != images)
        return mc_fail(
            MC_ERR_UNSUPPORTED,
            "it is an OME-TIFF with %lld slices in %lld pages; save one channel and time, or an ImageJ "
            "hyperstack",
            (long long)about->ome_slices, (long long)images);
    int64_t channels = MC_MAX(imagej->channels, 1), frames = MC_MAX(imagej->frames, 1);
    int64_t slices = images / (channels * frames);
    if (slices * channels * frames != images || (imagej->slices && imagej->slices != slices))
        return mc_fail(MC_ERR_FORMAT, "its %lld images are not %lld channels of %lld slices in %lld frames",
                       (long long)images, (long long)channels, (long long)MC_MAX(imagej->slices, 1),
                       (long long)frames);
    /* Writers often call the only axis of a plain stack channels or frames. */
    bool one_axis = channels == images || frames == images;
    extent[0] = one_axis ? images : slices;
    extent[1] = one_axis ? 1 : channels;
    extent[2] = one_axis ? 1 : frames;
    return MC_OK;
}

/* Other writers' resolution is mostly a printer's, and says nothing of z. */
static void set_geometry(const summary *about, mc_description *file) {
    const mc_imagej *imagej = &about->imagej;
    if (!imagej->present) return;
    file->unit = imagej->unit;
    for (int axis = 0; axis < 3; axis++) {
        double step = (axis < 2 ? 1 / about->resolution[axis] : imagej->depth) * imagej->to_unit[axis];
        file->affine.rows[axis][axis] = step;
        file->affine.rows[axis][3] = 0 - imagej->origin[axis] * step;
    }
}

static bool lies_in_one_piece(const stack *pages) {
    if (pages->files.data || page_of(pages, 0)->position < 0) return false;
    for (int64_t index = 1; index < pages->count; index++) {
        const mc_tiff_page *before = page_of(pages, index - 1);
        if (page_of(pages, index)->position != before->position + size_of(before)) return false;
    }
    return true;
}

static bool claims(const char *path) { return mc_folder_has_slices(path, mc_tiff_format.extensions); }

static mc_status describe(const char *path, mc_description *file) {
    file->format = "TIFF";
    stack *pages = file->state = mc_record_allocate(sizeof *pages);
    if (!pages) return MC_ERR_MEMORY;
    *pages = (stack){0};

    struct stat entry;
    bool is_folder = stat(path, &entry) == 0 && S_ISDIR(entry.st_mode);
    summary about;
    file->shape = (mc_shape){.ndim = 5, .extent = {1, 1, 1, 1, 1}};
    if (is_folder) {
        MC_TRY(add_folder(pages, path, &about));
        file->shape.extent[2] = pages->count;
    } else if (mc_has_extension(path, ".gz")) {
        return mc_fail(MC_ERR_UNSUPPORTED, "a TIFF file is not read in order, so unpack it first");
    } else {
        MC_TRY(add_file(pages, path, &about));
        MC_TRY(arrange_images(pages, &about, &file->shape.extent[2]));
    }
    const mc_tiff_page *first = page_of(pages, 0);
    file->shape.extent[0] = first->width;
    file->shape.extent[1] = first->height;
    file->order = (mc_order){{4, 2, 3, 1, 0}}; /* channels change faster than slices */
    file->dtype = first->dtype;
    set_geometry(&about, file);

    if (lies_in_one_piece(pages)) {
        file->encoding = MC_RAW;
        file->data_position = first->position;
        file->big_endian = first->big_endian;
        mc_description_release(file);
    } else {
        file->block = first->width * first->height;
    }
    return MC_OK;
}

typedef struct {
    const stack *pages;
    const char *path;
    int64_t first;
    char *samples;
} decoding;

static mc_status decode_page(const decoding *job, mc_tiff *tiff, int64_t task) {
    const mc_tiff_page *page = page_of(job->pages, job->first + task);
    return mc_tiff_decode(tiff, page, job->samples + task * size_of(page));
}

static mc_status decode_pages(void *context, mc_tasks *tasks) {
    const decoding *job = context;
    mc_tiff *tiff;
    MC_TRY(mc_tiff_open(job->path, &tiff));
    mc_status status = MC_OK;
    for (int64_t task; status == MC_OK && mc_next_task(tasks, &task);)
        status = decode_page(job, tiff, task);
    mc_tiff_close(tiff);
    return status;
}

static mc_status decode_slice(const decoding *job, const char *name, int64_t task) {
    char path[PATH_MAX];
    mc_tiff *tiff;
    MC_TRY(path_of(job->path, name, path));
    MC_TRY(mc_tiff_open(path, &tiff));
    mc_status status = decode_page(job, tiff, task);
    mc_tiff_close(tiff);
    return status;
}

static mc_status decode_slices(void *context, mc_tasks *tasks) {
    const decoding *job = context;
    for (int64_t task; mc_next_task(tasks, &task);) {
        const char *name = name_of(job->pages, job->first + task);
        MC_TRY(naming(name, decode_slice(job, name, task)));
    }
    return MC_OK;
}

static mc_status read_samples(const mc_description *file, int64_t first, int64_t count, void *samples) {
    decoding job = {file->state, file->data_path, first / file->block, samples};
    return mc_parallel(count / file->block, job.pages->files.data ? decode_slices : decode_pages, &job);
}

const mc_format mc_tiff_format = {
    {".tif", ".tiff", ".btf"}, describe, .claims = claims, .read = read_samples, .release = release};
