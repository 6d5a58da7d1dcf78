#include "formats/volume/hdf5/connection.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/features.h"
#include "core/helper_program.h"
#include "core/module.h"
#include "core/threads.h"
#include "io/paths.h"

enum { GLANCE_MILLISECONDS = 20 };

static mc_status crashed(void) {
    return mc_fail(MC_ERR_FORMAT,
                   "it is truncated or damaged: the HDF5 reader crashed on it, or did not come to an end");
}

static mc_status send_all(const mc_hdf5_connection *to, const void *bytes, size_t size) {
    for (ssize_t sent; size > 0; size -= sent, bytes = (const char *)bytes + sent)
        if ((sent = TEMP_FAILURE_RETRY(send(to->socket, bytes, size, MSG_NOSIGNAL))) <= 0) return crashed();
    return MC_OK;
}

static mc_status receive(const mc_hdf5_connection *from, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = recv(from->socket, (char *)bytes + done, size - done, MSG_DONTWAIT);
        if (got > 0) {
            done += got;
            continue;
        }
        if (got == 0 || (errno != EAGAIN && errno != EINTR)) return crashed();
        MC_TRY(mc_check_interrupt());
        poll(&(struct pollfd){from->socket, POLLIN}, 1, GLANCE_MILLISECONDS);
    }
    return MC_OK;
}

/* libhdf5 tries several places for a file, so one that is refused matters only if the work then fails. */
static mc_status judge(const mc_hdf5_connection *of, const char *name, mc_sources *sources, char *refusal,
                       bool *may) {
    char path[PATH_MAX];
    MC_TRY(mc_path_beside(of->opening->path, name, path));
    *may = strcmp(path, of->opening->path) == 0;
    if (*may) return MC_OK;
    if (mc_check_within_folder(of->opening->path, path, of->outside_folder) != MC_OK) {
        if (!*refusal) snprintf(refusal, MC_MESSAGE_SIZE, "%s", mc_last_error());
        return MC_OK;
    }
    struct stat about;
    *may = stat(path, &about) == 0 && S_ISREG(about.st_mode);
    if (*may) *refusal = '\0';
    return *may && sources ? mc_add_source(sources, path) : MC_OK;
}

static mc_status await_reply(const mc_hdf5_connection *from, mc_sources *sources) {
    char refusal[MC_MESSAGE_SIZE] = "";
    for (mc_hdf5_reply reply;;) {
        MC_TRY(receive(from, &reply, sizeof reply));
        reply.text[sizeof reply.text - 1] = '\0';
        if (!reply.asks_leave && reply.status == MC_OK) return MC_OK;
        if (!reply.asks_leave)
            return *refusal ? mc_fail(MC_ERR_IO, "%s", refusal)
                            : mc_fail(reply.status, "%.1800s", reply.text);
        bool may;
        MC_TRY(judge(from, reply.text, sources, refusal, &may));
        MC_TRY(send_all(from, &may, sizeof may));
    }
}

static mc_status start(mc_hdf5_connection *to) {
    char program[PATH_MAX + sizeof MC_HDF5_HELPER], greeting[MC_HDF5_GREETING + 1] = "";
    snprintf(program, sizeof program, "%s/" MC_HDF5_HELPER, mc_library_folder());
    if (access(program, F_OK) != 0) return mc_feature_missing(MC_FEATURE_HDF5);
    MC_TRY(mc_start_helper(program, SOCK_STREAM, &to->process, &to->socket));
    /* In place of a greeting, the loader may complain of a library that it cannot find. */
    mc_status status = receive(to, greeting, MC_HDF5_GREETING);
    if (status == MC_ERR_CANCELLED || (status == MC_OK && strcmp(greeting, MC_VERSION) == 0)) return status;
    greeting[strcspn(greeting, "\n")] = '\0';
    return mc_fail(MC_ERR_IO, "cannot start %.1024s: %s", program,
                   status == MC_OK ? "it is from another version of mooncube"
                   : *greeting     ? greeting
                                   : "it ended");
}

mc_status mc_hdf5_connect(mc_hdf5_connection *to, const mc_hdf5_opening *opening, bool outside_folder,
                          mc_sources *sources, mc_hdf5_header *header) {
    *to = (mc_hdf5_connection){.opening = opening, .outside_folder = outside_folder};
    mc_status status = start(to);
    if (status == MC_OK) status = send_all(to, opening, sizeof *opening);
    if (status == MC_OK) status = await_reply(to, sources);
    if (status == MC_OK) status = receive(to, header, sizeof *header);
    if (status != MC_OK) mc_hdf5_disconnect(to);
    return status;
}

mc_status mc_hdf5_fetch(mc_hdf5_connection *from, const mc_hdf5_request *request, void *samples,
                        size_t size) {
    mc_status status = send_all(from, request, sizeof *request);
    if (status == MC_OK) status = await_reply(from, NULL);
    if (status == MC_OK) status = receive(from, samples, size);
    if (status != MC_OK) mc_hdf5_disconnect(from);
    return status;
}

void mc_hdf5_disconnect(mc_hdf5_connection *connection) {
    if (connection->process) mc_stop_helper(connection->process, connection->socket);
    connection->process = 0;
}
