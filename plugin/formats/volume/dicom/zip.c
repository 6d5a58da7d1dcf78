#include "formats/volume/dicom/zip.h"

#include <fcntl.h>
#include <unistd.h>

#include "io/archive.h"
#include "kernels/common/core/base.h"

/* Scans shrink by a few times, and masks, which are small, by hundreds. */
enum { MOST_MEMBERS = 200000, MOST_MEMBER_GIB = 4, MOST_GIB = 64, MOST_RATIO = 100, ANY_RATIO_MIB = 512 };

static mc_status check_limits(const mc_archive *archive) {
    int64_t count = mc_zip_count(archive), total = 0, packed = 0;
    if (count > MOST_MEMBERS)
        return mc_fail(MC_ERR_UNSUPPORTED, "it is a zip of more than %d files", MOST_MEMBERS);
    for (int64_t n = 0; n < count; n++) {
        if (mc_zip_size(archive, n) > (int64_t)MOST_MEMBER_GIB << 30)
            return mc_fail(MC_ERR_UNSUPPORTED, "it is a zip in which \"%.512s\" takes more than %d GiB",
                           mc_zip_name(archive, n), MOST_MEMBER_GIB);
        total += mc_zip_size(archive, n);
        packed += mc_zip_packed_size(archive, n);
    }
    if (total > (int64_t)MOST_GIB << 30)
        return mc_fail(MC_ERR_UNSUPPORTED, "it is a zip that unpacks to more than %d GiB", MOST_GIB);
    if (total > (int64_t)ANY_RATIO_MIB << 20 && total / MOST_RATIO > packed)
        return mc_fail(MC_ERR_UNSUPPORTED, "it is a zip that unpacks to %lld MiB, over %d times its size",
                       (long long)(total >> 20), MOST_RATIO);
    return MC_OK;
}

mc_status mc_dicom_open_zip(const char *path, mc_dicom_zip **zip) {
    mc_archive *archive = NULL;
    mc_status status = mc_zip_open(path, &archive);
    if (status == MC_OK) status = check_limits(archive);
    if (status == MC_OK) {
        size_t list_bytes = mc_zip_count(archive) * sizeof(int64_t);
        *zip = mc_record_allocate(sizeof **zip + list_bytes);
        if (*zip) {
            **zip = (mc_dicom_zip){archive, PTHREAD_MUTEX_INITIALIZER, .kept = -1};
            memset((*zip)->kept_ends, 0, list_bytes);
            return MC_OK;
        }
        status = MC_ERR_MEMORY;
    }
    mc_archive_close(archive);
    if (status != MC_ERR_UNSUPPORTED) return status;
    return mc_fail(status, "%s; if you trust the zip, unpack it and name its folder", mc_last_error());
}

void mc_dicom_close_zip(mc_dicom_zip *zip) {
    if (!zip) return;
    mc_archive_close(zip->archive);
    if (zip->kept >= 0) close(zip->kept);
    mc_record_free(zip);
}

typedef struct {
    int descriptor;
    int64_t position;
} file_end;

static mc_status append(void *context, const void *bytes, int64_t size) {
    file_end *end = context;
    for (int64_t done = 0, written; done < size; done += written, end->position += written) {
        written = TEMP_FAILURE_RETRY(
            pwrite(end->descriptor, (const char *)bytes + done, size - done, end->position));
        if (written < 0) return mc_fail(MC_ERR_MEMORY, MC_DICOM_NO_MEMORY);
    }
    return MC_OK;
}

/* Leaves `*descriptor`, which may start as -1, to be closed also after a failure. */
static mc_status unpack_into(const mc_dicom_file *file, int64_t start, int64_t bytes, int *descriptor) {
    MC_TRY(mc_dicom_size_memory_file(start + bytes, descriptor));
    return mc_zip_unpack(file->zip->archive, file->member, bytes, append, &(file_end){*descriptor, start});
}

/* Deflated bytes can be read only from their start, and frames are wanted in any order. */
static bool is_kept(const mc_dicom_file *file) {
    return file->zip && file->frames && file->header.pixels.frame_count > 1;
}

static mc_status keep(const mc_dicom_file *file, int *descriptor, mc_dicom_extent *extent) {
    mc_dicom_zip *zip = file->zip;
    int64_t *end = &zip->kept_ends[file->member];
    if (!*end) {
        MC_TRY(unpack_into(file, zip->kept_bytes, extent->size, &zip->kept));
        *end = zip->kept_bytes += extent->size;
    }
    *extent = (mc_dicom_extent){*end - extent->size, extent->size, extent->size};
    *descriptor = fcntl(zip->kept, F_DUPFD_CLOEXEC, 0);
    return *descriptor >= 0 ? MC_OK : mc_fail(MC_ERR_IO, "%s", strerror(errno));
}

mc_status mc_dicom_unpack(const mc_dicom_file *file, int64_t bytes, int *descriptor,
                          mc_dicom_extent *extent) {
    int64_t size = mc_zip_size(file->zip->archive, file->member);
    *extent = (mc_dicom_extent){0, size, MC_MIN(bytes, size)};
    *descriptor = -1;
    mc_status status;
    if (is_kept(file)) {
        pthread_mutex_lock(&file->zip->lock);
        status = keep(file, descriptor, extent);
        pthread_mutex_unlock(&file->zip->lock);
    } else {
        status = unpack_into(file, 0, extent->present, descriptor);
    }
    if (status != MC_OK && *descriptor >= 0) close(*descriptor);
    return status;
}

int64_t mc_dicom_kept_bytes(const mc_dicom_scan *scan, int64_t volume) {
    const mc_dicom_slice *slices = scan->slices.data;
    const mc_dicom_file *before = NULL;
    int64_t read = 0, all = 0;
    for (const mc_dicom_slice *slice = slices; slice < slices + scan->slice_count; slice++) {
        if (slice->volume != volume || slice->file == before || !is_kept(slice->file)) continue;
        before = slice->file;
        read += mc_zip_size(scan->zip->archive, before->member);
    }
    /* Files whose frames alternate have been counted again and again. */
    const mc_dicom_file *files = scan->files.data;
    for (const mc_dicom_file *file = files; file < files + scan->file_count; file++)
        if (file->is_chosen && is_kept(file)) all += mc_zip_size(scan->zip->archive, file->member);
    return MC_MIN(read, all);
}
