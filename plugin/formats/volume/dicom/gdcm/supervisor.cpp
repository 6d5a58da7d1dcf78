/* The helper program's first process. It reads no file, so it is always free to end its workers. Its standard
 * input is the control socket. */
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utility>
#include <vector>

#include "formats/volume/dicom/gdcm/protocol.h"
#include "formats/volume/dicom/gdcm/worker.h"

namespace {

struct worker {
    pid_t process;
    int socket; /* a copy of its end, on which the library's hanging up shows; -1 after that */
};
std::vector<worker> workers;

void close_from(int first) {
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
#endif
    for (long descriptor = first, end = sysconf(_SC_OPEN_MAX); descriptor < end; descriptor++)
        close((int)descriptor);
}

void start_worker(int &socket) {
    pid_t supervisor = getpid(), process = fork();
    if (process > 0) workers.push_back({process, std::exchange(socket, -1)});
    if (process != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(socket, STDIN_FILENO);
    close_from(STDERR_FILENO + 1);
    if (getppid() == supervisor) serve(STDIN_FILENO);
    _exit(0);
}

void end_worker(worker &ending) {
    kill(ending.process, SIGKILL);
    close(std::exchange(ending.socket, -1));
}

/* Closing the last copy of a dead worker's socket is what tells the library. */
void reap_workers(int endings) {
    signalfd_siginfo ending;
    if (read(endings, &ending, sizeof ending) < 0) return;
    for (size_t n = workers.size(); n-- > 0;) {
        if (waitpid(workers[n].process, nullptr, WNOHANG) == 0) continue;
        close(workers[n].socket);
        workers.erase(workers.begin() + (ptrdiff_t)n);
    }
}

void supervise(int endings) {
    for (;;) {
        std::vector<pollfd> watched{{STDIN_FILENO, POLLIN}, {endings, POLLIN}};
        for (const worker &running : workers)
            watched.push_back({running.socket, 0});
        if (TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)) < 0) return;
        for (size_t n = 0; n < workers.size(); n++)
            if (watched[n + 2].revents) end_worker(workers[n]);
        if (watched[1].revents) reap_workers(endings);
        if (!watched[0].revents) continue;
        char unused;
        received_files files;
        if (!files.receive(STDIN_FILENO, &unused, 1)) return;
        if (files.descriptors[0] >= 0) start_worker(files.descriptors[0]);
    }
}

} // namespace

int main() {
    struct stat input {};
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs(MC_DICOM_HELPER " reads DICOM for the mooncube library, which starts it.\n", stderr);
        return 2;
    }
    close_from(STDERR_FILENO + 1);
    /* Until here, the loader's complaints went to the library. */
    dup2(STDOUT_FILENO, STDERR_FILENO);
    /* A crash is an everyday answer here, and its core would hold a patient's data. A limit of one
     * byte also stops a core that would be piped to a program, which 0 does not. */
    const rlimit no_core{1, 1};
    setrlimit(RLIMIT_CORE, &no_core);

    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, nullptr);
    int endings = signalfd(-1, &child, 0);
    if (endings >= 0 && chdir("/") == 0) supervise(endings);
    for (worker &running : workers)
        end_worker(running);
    while (wait(nullptr) > 0) {
    }
    _exit(0); /* taking GDCM's dictionaries apart would keep the host waiting */
}
