/* Headers and compressed frames come from a worker. Uncompressed frames need no parser, and are read here. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "formats/volume/dicom/dicom.h"
#include "kernels/common/core/base.h"

/* A file may have become a pipe since it was found. */
static int open_file(const mc_dicom_file *file) {
    return open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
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
    terminate(&header->fault);
    if (strcmp(header->fault.text, MC_DICOM_NO_MEMORY) == 0)
        return mc_fail(MC_ERR_MEMORY, MC_DICOM_NO_MEMORY);
    if (action == MC_DICOM_IDENTIFY || !header->is_image || *header->fault.text) return MC_OK;
    if (!is_sound(header)) return mc_fail(MC_ERR_FORMAT, "it is damaged");
    MC_TRY(receive_list(worker, header->pixels.frame_count, sizeof *file->frames, (void *)&file->frames));
    if (!header->segment_count) return MC_OK;
    MC_TRY(receive_list(worker, header->segment_count, sizeof *file->segments, (void *)&file->segments));
    for (int64_t n = 0; n < header->segment_count; n++)
        terminate(&file->segments[n].name);
    return MC_OK;
}

static mc_status ask_about(mc_dicom_worker **worker, mc_dicom_action action, int descriptor,
                           mc_dicom_file *file) {
    if (!*worker) MC_TRY(mc_dicom_take_worker(worker));
    mc_status status = send_request(*worker, &(mc_dicom_request){action}, &descriptor, 1);
    if (status == MC_OK) status = receive_account(*worker, action, lseek(descriptor, 0, SEEK_END), file);
    if (status != MC_OK) mc_dicom_end_worker(worker);
    return status == MC_ERR_FORMAT ? status : blame(file, status);
}

static mc_status record_fault(mc_dicom_header *header, const char *cause) {
    snprintf(header->fault.text, sizeof header->fault.text, "%s", cause);
    return MC_OK;
}

/* A report or a DICOMDIR that crashes the reader does the series no harm, so find out what the file is. */
static mc_status identify_after_crash(mc_dicom_worker **worker, int descriptor, mc_dicom_file *file) {
    mc_dicom_header unknown = {.is_image = true};
    record_fault(&unknown, mc_last_error());
    mc_status status = ask_about(worker, MC_DICOM_IDENTIFY, descriptor, file);
    if (status != MC_OK) file->header = unknown;
    file->header.fault = unknown.fault;
    return status == MC_ERR_FORMAT ? MC_OK : status;
}

mc_status mc_dicom_inspect(mc_dicom_worker **worker, mc_dicom_file *file) {
    file->header.is_image = true;
    int descriptor = open_file(file);
    if (descriptor < 0) return record_fault(&file->header, strerror(errno));
    mc_status status = ask_about(worker, MC_DICOM_INSPECT, descriptor, file);
    if (status == MC_ERR_FORMAT) status = identify_after_crash(worker, descriptor, file);
    close(descriptor);
    return status;
}

/* Leaves `*descriptor` to be closed, also after a failure. */
static mc_status share_memory(mc_dicom_worker *worker, int64_t bytes, int *descriptor) {
    /* Passing this limit is a signal that ends the host, and it counts shared memory as a file. */
    struct rlimit most;
    if (getrlimit(RLIMIT_FSIZE, &most) == 0 && (rlim_t)bytes > most.rlim_cur)
        return mc_fail(MC_ERR_IO, "a frame is larger than the process's limit on the size of files");
    *descriptor = memfd_create(MC_DICOM_HELPER, MFD_CLOEXEC);
    if (*descriptor < 0 || ftruncate(*descriptor, bytes) != 0)
        return mc_fail(MC_ERR_IO, "%s", strerror(errno));
    void *shared = mmap(NULL, bytes, PROT_READ, MAP_SHARED, *descriptor, 0);
    if (shared == MAP_FAILED) return mc_fail(MC_ERR_MEMORY, MC_DICOM_NO_MEMORY);
    mc_dicom_share_with(worker, shared, bytes);
    return MC_OK;
}

static mc_status decode(mc_dicom_worker **worker, const mc_dicom_slice *slice, int descriptor) {
    const mc_dicom_pixels *pixels = &slice->file->header.pixels;
    int64_t bytes = mc_dicom_frame_bytes(pixels);
    int descriptors[2] = {descriptor, -1};
    if (!*worker) MC_TRY(mc_dicom_take_worker(worker));
    mc_status status =
        bytes > (*worker)->shared_bytes ? share_memory(*worker, bytes, &descriptors[1]) : MC_OK;
    mc_dicom_request request = {MC_DICOM_DECODE, (*worker)->shared_bytes, slice->file->serial,
                                *pixels,         slice->frame->begin,     slice->frame->end};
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

static mc_status read_stored(const mc_dicom_slice *slice, int descriptor, mc_buffer *scratch) {
    const mc_dicom_pixels *pixels = &slice->file->header.pixels;
    int64_t most = mc_dicom_frame_bytes(pixels), size = MC_MIN(slice->frame->end - slice->frame->begin, most);
    MC_TRY(mc_buffer_reserve(scratch, most));
    for (int64_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(descriptor, (char *)scratch->data + done, size - done, slice->frame->begin + done));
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
    int descriptor = open_file(slice->file);
    if (descriptor < 0) return blame(slice->file, mc_fail(MC_ERR_IO, "%s", strerror(errno)));
    bool compressed = slice->file->header.pixels.storage == MC_DICOM_COMPRESSED;
    mc_status status =
        compressed ? decode(worker, slice, descriptor) : read_stored(slice, descriptor, scratch);
    close(descriptor);
    if (status == MC_OK) *pixels = compressed ? (*worker)->shared : scratch->data;
    return blame(slice->file, status);
}
