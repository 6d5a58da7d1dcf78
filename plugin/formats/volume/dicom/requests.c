/* Headers and compressed frames come from a worker. Uncompressed frames need no parser, and are read here. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "formats/volume/dicom/zip.h"
#include "kernels/common/core/base.h"

/* Most headers are shorter than the first of these, so a zip's other series are hardly unpacked. */
enum { FIRST_BYTES = 1 << 14, MORE_BYTES = 8 };

typedef struct {
    int descriptor;
    mc_dicom_extent extent;
} open_file;

/* Of a zip's member, only the first `bytes` need be there. */
static mc_status open_start(const mc_dicom_file *file, int64_t bytes, open_file *opened) {
    if (file->zip) return mc_dicom_unpack(file, bytes, &opened->descriptor, &opened->extent);
    opened->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* it may have become a pipe */
    int64_t size = opened->descriptor < 0 ? -1 : lseek(opened->descriptor, 0, SEEK_END);
    opened->extent = (mc_dicom_extent){0, size, size};
    if (size >= 0) return MC_OK;
    mc_status status = mc_fail(MC_ERR_IO, "%s", strerror(errno));
    if (opened->descriptor >= 0) close(opened->descriptor);
    return status;
}

static mc_status blame(const mc_dicom_file *file, mc_status status) {
    if (status == MC_OK || status == MC_ERR_CANCELLED || status == MC_ERR_ARGUMENT) return status;
    return mc_fail(status, "\"%.512s\": %s", file->name, mc_last_error());
}

static mc_status send_request(const mc_dicom_worker *worker, const mc_dicom_request *request,
                              const int *descriptors, int count) {
    if (mc_dicom_send(worker->socket, request, sizeof *request, descriptors, count)) return MC_OK;
    return mc_fail(MC_ERR_IO, "cannot reach the DICOM reader: %s", strerror(errno));
}

static void terminate(mc_dicom_note *note) { note->text[sizeof note->text - 1] = '\0'; }

static mc_status receive_list(const mc_dicom_worker *worker, int64_t count, size_t item_size, void *list) {
    void *items = mc_record_allocate(count * item_size);
    memcpy(list, (const void *)&items, sizeof items);
    return items ? mc_dicom_receive(worker, items, count * item_size, 0) : MC_ERR_MEMORY;
}

/* A damaged file may have spoiled the worker's memory, so what sizes the library's own is checked again. */
static bool is_sound(const mc_dicom_header *header) {
    const mc_dicom_pixels *pixels = &header->pixels;
    int bits = pixels->bits_allocated;
    return (bits == 1 || bits == 8 || bits == 16 || bits == 32) && pixels->bits_stored >= 1 &&
           pixels->bits_stored <= bits && pixels->rows >= 1 && pixels->rows <= UINT16_MAX &&
           pixels->columns >= 1 && pixels->columns <= UINT16_MAX && pixels->frame_count >= 1 &&
           pixels->frame_count <= MC_DICOM_MOST_FRAMES && header->segment_count >= 0 &&
           header->segment_count <= MC_DICOM_MOST_SEGMENTS;
}

static mc_status receive_account(const mc_dicom_worker *worker, mc_dicom_action action, int64_t size,
                                 mc_dicom_file *file) {
    mc_dicom_header *header = &file->header;
    MC_TRY(mc_dicom_receive(worker, header, sizeof *header, size));
    terminate(&header->series_uid);
    terminate(&header->series_number);
    terminate(&header->description);
    terminate(&header->kind);
    terminate(&header->fault);
    if (strcmp(header->fault.text, MC_DICOM_NO_MEMORY) == 0)
        return mc_fail(MC_ERR_MEMORY, MC_DICOM_NO_MEMORY);
    if (action != MC_DICOM_INSPECT || !header->is_image || *header->fault.text) return MC_OK;
    if (!is_sound(header)) return mc_fail(MC_ERR_FORMAT, "it is damaged");
    MC_TRY(receive_list(worker, header->pixels.frame_count, sizeof *file->frames, (void *)&file->frames));
    if (!header->segment_count) return MC_OK;
    MC_TRY(receive_list(worker, header->segment_count, sizeof *file->segments, (void *)&file->segments));
    for (int64_t n = 0; n < header->segment_count; n++)
        terminate(&file->segments[n].name);
    return MC_OK;
}

static mc_status ask_about(mc_dicom_worker **worker, mc_dicom_action action, const open_file *opened,
                           mc_dicom_file *file) {
    if (!*worker) MC_TRY(mc_dicom_take_worker(worker));
    mc_status status =
        send_request(*worker, &(mc_dicom_request){action, opened->extent}, &opened->descriptor, 1);
    if (status == MC_OK) status = receive_account(*worker, action, opened->extent.present, file);
    if (status != MC_OK) mc_dicom_end_worker(worker);
    return status == MC_ERR_FORMAT ? status : blame(file, status);
}

static mc_status record_fault(mc_dicom_header *header, const char *cause) {
    snprintf(header->fault.text, sizeof header->fault.text, "%s", cause);
    return MC_OK;
}

/* A report, or a file of another series, that crashes the reader does no harm. So find out what it is. */
static mc_status identify_after_crash(mc_dicom_worker **worker, const open_file *opened,
                                      mc_dicom_file *file) {
    mc_dicom_header unknown = {.is_image = true};
    record_fault(&unknown, mc_last_error());
    mc_status status = ask_about(worker, MC_DICOM_FIND_SERIES, opened, file);
    if (status == MC_ERR_FORMAT) status = ask_about(worker, MC_DICOM_IDENTIFY, opened, file);
    if (status != MC_OK) file->header = unknown;
    file->header.fault = unknown.fault;
    return status == MC_ERR_FORMAT ? MC_OK : status;
}

mc_status mc_dicom_inspect(mc_dicom_worker **worker, mc_dicom_file *file) {
    mc_dicom_header *header = &file->header;
    header->is_image = true;
    for (int64_t bytes = FIRST_BYTES;;) {
        open_file opened;
        mc_status status = open_start(file, bytes, &opened);
        if (status == MC_ERR_IO || status == MC_ERR_FORMAT) return record_fault(header, mc_last_error());
        MC_TRY(status);
        status = ask_about(worker, MC_DICOM_INSPECT, &opened, file);
        bool needs_more = opened.extent.present < opened.extent.size &&
                          (status == MC_ERR_FORMAT || (status == MC_OK && header->needs_more));
        if (status == MC_ERR_FORMAT && !needs_more) status = identify_after_crash(worker, &opened, file);
        close(opened.descriptor);
        if (!needs_more) return status;
        bytes = header->pixels.storage == MC_DICOM_COMPRESSED ? INT64_MAX : bytes * MORE_BYTES;
    }
}

/* Leaves `*descriptor` to be closed, also after a failure. */
static mc_status share_memory(mc_dicom_worker *worker, int64_t bytes, int *descriptor) {
    MC_TRY(mc_dicom_size_memory_file(bytes, descriptor));
    void *shared = mmap(NULL, bytes, PROT_READ, MAP_SHARED, *descriptor, 0);
    if (shared == MAP_FAILED) return mc_fail(MC_ERR_MEMORY, MC_DICOM_NO_MEMORY);
    mc_dicom_share_with(worker, shared, bytes);
    return MC_OK;
}

static mc_status decode(mc_dicom_worker **worker, const mc_dicom_slice *slice, const open_file *opened) {
    const mc_dicom_pixels *pixels = &slice->file->header.pixels;
    int64_t bytes = mc_dicom_frame_bytes(pixels);
    int descriptors[2] = {opened->descriptor, -1};
    if (!*worker) MC_TRY(mc_dicom_take_worker(worker));
    mc_status status =
        bytes > (*worker)->shared_bytes ? share_memory(*worker, bytes, &descriptors[1]) : MC_OK;
    mc_dicom_request request = {MC_DICOM_DECODE,     opened->extent, (*worker)->shared_bytes,
                                slice->file->serial, *pixels,        slice->frame->begin,
                                slice->frame->end};
    if (status == MC_OK) status = send_request(*worker, &request, descriptors, descriptors[1] < 0 ? 1 : 2);
    if (descriptors[1] >= 0) close(descriptors[1]);
    mc_dicom_note fault;
    /* A deflated file is unpacked whole for its first frame. */
    if (status == MC_OK)
        status = mc_dicom_receive(*worker, &fault, sizeof fault, bytes * pixels->frame_count);
    if (status == MC_OK && *fault.text) {
        terminate(&fault);
        status =
            mc_fail(strcmp(fault.text, MC_DICOM_NO_MEMORY) ? MC_ERR_FORMAT : MC_ERR_MEMORY, "%s", fault.text);
    }
    if (status != MC_OK) mc_dicom_end_worker(worker);
    return status;
}

static mc_status read_stored(const mc_dicom_slice *slice, const open_file *opened, mc_buffer *scratch) {
    const mc_dicom_pixels *pixels = &slice->file->header.pixels;
    int64_t most = mc_dicom_frame_bytes(pixels), size = MC_MIN(slice->frame->end - slice->frame->begin, most);
    MC_TRY(mc_buffer_reserve(scratch, most));
    for (int64_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(opened->descriptor, (char *)scratch->data + done, size - done,
                                               opened->extent.start + slice->frame->begin + done));
        if (got < 0) return mc_fail(MC_ERR_IO, "%s", strerror(errno));
        if (got == 0) return mc_fail(MC_ERR_FORMAT, "it is truncated");
        done += got;
    }
    uint16_t *words = scratch->data;
    for (int64_t n = 0; pixels->storage == MC_DICOM_BIG_ENDIAN && n < size / 2; n++)
        words[n] = __builtin_bswap16(words[n]);
    return MC_OK;
}

mc_status mc_dicom_fetch(mc_dicom_worker **worker, const mc_dicom_slice *slice, mc_buffer *scratch,
                         const void **pixels) {
    open_file opened;
    MC_TRY(blame(slice->file, open_start(slice->file, INT64_MAX, &opened)));
    bool compressed = slice->file->header.pixels.storage == MC_DICOM_COMPRESSED;
    mc_status status = compressed ? decode(worker, slice, &opened) : read_stored(slice, &opened, scratch);
    close(opened.descriptor);
    if (status == MC_OK) *pixels = compressed ? (*worker)->shared : scratch->data;
    return blame(slice->file, status);
}
