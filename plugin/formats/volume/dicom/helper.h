/* The helper program's workers, which gdcm/protocol.h describes. The program starts on first need, and ends
 * once it has been idle for a moment, or with the host. */
#pragma once
#include "core/status.h"
#include "formats/volume/dicom/gdcm/protocol.h"

typedef struct {
    int socket;
    void *shared; /* the memory that it decodes into */
    int64_t shared_bytes;
    enum { MC_DICOM_VACANT, MC_DICOM_IDLE, MC_DICOM_TAKEN } state;
} mc_dicom_worker;

/* A worker that no other thread has. */
mc_status mc_dicom_take_worker(mc_dicom_worker **worker);
/* Both accept a NULL worker, and leave one. The second kills it, whatever it is doing. */
void mc_dicom_return_worker(mc_dicom_worker **worker);
void mc_dicom_end_worker(mc_dicom_worker **worker);

/* Sizes a file that lies in memory alone, and first makes it if `*descriptor` is -1. Close that also after a
 * failure. */
mc_status mc_dicom_size_memory_file(int64_t bytes, int *descriptor);
/* Makes this mapping the worker's, in place of any other. */
void mc_dicom_share_with(mc_dicom_worker *worker, void *shared, int64_t bytes);

/* With up to two descriptors. False, with errno set, on failure. */
bool mc_dicom_send(int socket, const void *message, size_t size, const int *descriptors, int count);
/* Waits longer for a worker that has more `work_bytes` to read or decode. MC_ERR_FORMAT if it has crashed,
 * and MC_ERR_IO if it does not answer. After any failure, end it. */
mc_status mc_dicom_receive(const mc_dicom_worker *worker, void *message, size_t size, int64_t work_bytes);
