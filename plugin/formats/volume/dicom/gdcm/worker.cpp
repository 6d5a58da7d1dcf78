/* The process in which GDCM meets files. */
#include "formats/volume/dicom/gdcm/worker.h"

#include <cerrno>
#include <cstring>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "formats/volume/dicom/gdcm/header.h"
#include "formats/volume/dicom/gdcm/pixels.h"

received_files::~received_files() {
    for (int descriptor : descriptors)
        if (descriptor >= 0) close(descriptor);
}

bool received_files::receive(int socket, void *message, size_t size) {
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof descriptors)];
    iovec bytes{message, size};
    msghdr envelope{nullptr, 0, &bytes, 1, control, sizeof control};
    if (TEMP_FAILURE_RETRY(recvmsg(socket, &envelope, MSG_WAITALL)) != (ssize_t)size) return false;
    if (const cmsghdr *rights = CMSG_FIRSTHDR(&envelope))
        memcpy(descriptors, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    return true;
}

namespace {

constexpr int KEPT_BYTES = 16 << 20;

void reply(int socket, const void *message, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t sent = TEMP_FAILURE_RETRY(write(socket, (const char *)message + done, size - done));
        if (sent < 0) _exit(0);
        done += sent;
    }
}

template <typename Work> mc_dicom_note fault_of(Work work) {
    mc_dicom_note fault{};
    try {
        work();
    } catch (const std::bad_alloc &) {
        snprintf(fault.text, sizeof fault.text, MC_DICOM_NO_MEMORY);
    } catch (const std::exception &failure) {
        snprintf(fault.text, sizeof fault.text, "%s", failure.what());
    }
    return fault;
}

void inspect(int socket, const mc_dicom_request &request, int file) {
    dicom_account account;
    dicom_input input(file, request.extent);
    account.header.is_image = true;
    account.header.fault = fault_of([&] {
        if (request.action == MC_DICOM_INSPECT)
            inspect_file(input, account);
        else
            identify_file(input, request.action == MC_DICOM_FIND_SERIES, account.header);
        if (input.needs_more) throw refusal("it is truncated");
    });
    account.header.needs_more = input.needs_more;
    /* In one piece, so that the library wakes once. */
    std::string bytes((const char *)&account.header, sizeof account.header);
    if (!*account.header.fault.text) {
        bytes.append((const char *)account.frames.data(), account.frames.size() * sizeof(mc_dicom_frame));
        bytes.append((const char *)account.segments.data(),
                     account.segments.size() * sizeof(mc_dicom_segment));
    }
    reply(socket, bytes.data(), bytes.size());
}

void decode(int socket, const mc_dicom_request &request, const received_files &files) {
    static void *shared = MAP_FAILED;
    static int64_t shared_bytes;
    if (files.descriptors[1] >= 0) {
        if (shared != MAP_FAILED) munmap(shared, shared_bytes);
        shared_bytes = request.shared_bytes;
        shared = mmap(nullptr, shared_bytes, PROT_WRITE, MAP_SHARED, files.descriptors[1], 0);
    }
    mc_dicom_note fault = fault_of([&] {
        if (shared == MAP_FAILED) throw std::bad_alloc();
        dicom_input input(files.descriptors[0], request.extent);
        decode_frame(input, request, (char *)shared);
    });
    reply(socket, &fault, sizeof fault);
}

} // namespace

void serve(int socket) {
    const mc_dicom_note greeting{MC_VERSION};
    watch_printing();
    /* Each file takes the same blocks again, and mapping them anew would cost more than reading it. */
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES / 2);
    mallopt(M_TRIM_THRESHOLD, KEPT_BYTES);
    reply(socket, &greeting, sizeof greeting);
    for (;;) {
        mc_dicom_request request;
        received_files files;
        if (!files.receive(socket, &request, sizeof request)) return;
        if (request.action == MC_DICOM_DECODE)
            decode(socket, request, files);
        else
            inspect(socket, request, files.descriptors[0]);
    }
}
