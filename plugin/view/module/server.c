/* The server of `mooncube view`, over libmicrohttpd. Each connection has a thread, which puts its request in
 * a queue and waits. Lua takes the requests from there, in lua/mooncube/cli/view/server.lua, and answers
 * them. If a client hangs up, the work on its request is interrupted. */
#include "mooncube.h"
#include "view/module/gate.h"
#include "view/module/slices.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 64, MOST_REQUEST_BYTES = 64 << 10, IDLE_SECONDS = 10 };

static const char PLAIN_TEXT[] = "text/plain; charset=utf-8", BYTES[] = "application/octet-stream";
static const char *const HEADERS[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
     "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
};

/* It lies on the stack of its connection's thread. */
typedef struct exchange {
    mc_web_request request;
    TAILQ_ENTRY(exchange) link;
    bool is_taken;
    int answered; /* an eventfd */
    unsigned status;
    struct MHD_Response *response; /* NULL closes the connection */
} exchange;

static struct {
    pthread_mutex_t lock; /* guards the next two, and the exchanges */
    TAILQ_HEAD(, exchange) queue;
    exchange *current; /* whose work an interrupt would stop */
    sem_t news;
    _Atomic bool is_ending;
    void (*interrupt)(void), (*clear_interrupt)(void);
    struct MHD_Daemon *daemon;
    char token[MC_TOKEN_LENGTH + 1];
} server = {PTHREAD_MUTEX_INITIALIZER, TAILQ_HEAD_INITIALIZER(server.queue)};

static struct MHD_Response *with_headers(struct MHD_Response *response, const char *type) {
    if (!response) return NULL;
    bool added = MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type) == MHD_YES;
    for (size_t n = 0; n < sizeof HEADERS / sizeof *HEADERS; n++)
        added = added && MHD_add_response_header(response, HEADERS[n][0], HEADERS[n][1]) == MHD_YES;
    if (added) return response;
    MHD_destroy_response(response);
    return NULL;
}

/* Takes over `body`, which is from malloc. */
static struct MHD_Response *response_of(void *body, size_t size, const char *type) {
    struct MHD_Response *response = MHD_create_response_from_buffer_with_free_callback(size, body, free);
    if (!response) free(body);
    return with_headers(response, type);
}

static enum MHD_Result send_response(struct MHD_Connection *connection, unsigned status,
                                     struct MHD_Response *response) {
    if (!response) return MHD_NO;
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, mc_refusal refusal) {
    struct MHD_Response *response = MHD_create_response_from_buffer(
        strlen(refusal.reason), (void *)refusal.reason, MHD_RESPMEM_PERSISTENT);
    return send_response(connection, refusal.status, with_headers(response, PLAIN_TEXT));
}

static enum MHD_Result add_argument(void *context, enum MHD_ValueKind kind, const char *name,
                                    size_t name_size, const char *value, size_t value_size) {
    (void)kind;
    mc_web_request *request = context;
    if (!value) value = "";
    if (request->count == MC_WEB_MOST_ARGUMENTS || strlen(name) != name_size || strlen(value) != value_size)
        return MHD_NO;
    request->names[request->count] = name;
    request->values[request->count++] = value;
    return MHD_YES;
}

/* Leaves no response if the client hangs up before Lua has taken the request. */
static void await_answer(exchange *own, int client) {
    pthread_mutex_lock(&server.lock);
    TAILQ_INSERT_TAIL(&server.queue, own, link);
    pthread_mutex_unlock(&server.lock);
    sem_post(&server.news);

    poll((struct pollfd[]){{own->answered, POLLIN}, {client, POLLRDHUP}}, 2, -1);
    pthread_mutex_lock(&server.lock);
    bool is_taken = own->is_taken;
    if (!is_taken) TAILQ_REMOVE(&server.queue, own, link);
    if (server.current == own) server.interrupt();
    pthread_mutex_unlock(&server.lock);
    if (!is_taken) return;
    eventfd_read(own->answered, &(eventfd_t){0});
    pthread_mutex_lock(&server.lock); /* until `answer` has let go of the exchange */
    pthread_mutex_unlock(&server.lock);
}

/* The library calls this after the headers, where a response also closes the connection, and then again. */
static enum MHD_Result on_request(void *unused, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_size, /* NOLINT(readability-non-const-parameter) */
                                  void **was_let_in) {
    (void)unused, (void)version, (void)body, (void)body_size;
    if (!*was_let_in) {
        mc_refusal refusal = mc_judge_request(connection, method, path, server.token);
        *was_let_in = refusal.status ? NULL : &server;
        return refusal.status ? refuse(connection, refusal) : MHD_YES;
    }
    exchange own = {.request.route = path + MC_TOKEN_LENGTH + 2};
    if (MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, add_argument, &own.request) !=
        own.request.count)
        return refuse(connection,
                      (mc_refusal){MHD_HTTP_BAD_REQUEST, "The query is too long, or holds a NUL."});
    size_t size = 0;
    void *slice = mc_cut_offered_slice(&own.request, &size);
    if (slice) return send_response(connection, MHD_HTTP_OK, response_of(slice, size, BYTES));
    own.answered = eventfd(0, EFD_CLOEXEC);
    if (own.answered < 0) return MHD_NO;
    await_answer(&own, MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    close(own.answered);
    return send_response(connection, own.status, own.response);
}

static void on_ending(int number) {
    (void)number;
    server.is_ending = true;
    server.interrupt();
    sem_post(&server.news);
}

/* A second Ctrl-C kills. SIGHUP stays ignored under nohup. */
static void catch_endings(void) {
    struct sigaction action = {.sa_handler = on_ending, .sa_flags = SA_RESTART}, before;
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGHUP, NULL, &before);
    if (before.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, NULL);
    action.sa_flags |= SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
}

/* Gives the socket, or -1. A port of 0 becomes a free one. */
static int listen_on_loopback(int *port) {
    struct sockaddr_in address = {AF_INET, htons(*port), {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0) return -1;
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, MOST_CONNECTIONS) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0) {
        close(listener);
        return -1;
    }
    *port = ntohs(address.sin_port);
    return listener;
}

/* Gives NULL, or why it cannot start. */
MC_API const char *mc_web_start(int *port, const char **token, void (*interrupt)(void),
                                void (*clear_interrupt)(void)) {
    int listener = mc_make_token(server.token) ? listen_on_loopback(port) : -1;
    if (listener < 0) return strerror(errno);
    *token = server.token;
    server.interrupt = interrupt;
    server.clear_interrupt = clear_interrupt;
    sem_init(&server.news, 0, 0);

    sigset_t all, before; /* its threads inherit the mask, and so leave signals to this one */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    server.daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request,
        NULL, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MOST_REQUEST_BYTES, MHD_OPTION_CONNECTION_TIMEOUT,
        (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!server.daemon) return "libmicrohttpd did not start";
    catch_endings();
    return NULL;
}

/* Every request that was taken must have been answered. */
MC_API void mc_web_stop(void) { MHD_stop_daemon(server.daemon); }

static mc_web_request *take(const char *route) {
    pthread_mutex_lock(&server.lock);
    exchange *found = TAILQ_FIRST(&server.queue);
    while (found && route && strcmp(found->request.route, route) != 0)
        found = TAILQ_NEXT(found, link);
    if (found) {
        TAILQ_REMOVE(&server.queue, found, link);
        found->is_taken = true;
        if (!route) server.current = found;
    }
    pthread_mutex_unlock(&server.lock);
    return found ? &found->request : NULL;
}

/* Waits for the next request, which is the current one until it is answered. NULL once a signal has come. */
MC_API mc_web_request *mc_web_next(void) {
    while (!server.is_ending) {
        mc_web_request *request = take(NULL);
        if (request) return request;
        sem_wait(&server.news);
    }
    return NULL;
}

/* A request for this route, to answer in a pause of the current one; or NULL if none is waiting. */
MC_API mc_web_request *mc_web_take(const char *route) { return take(route); }

static void answer(mc_web_request *request, unsigned status, struct MHD_Response *response) {
    exchange *own = (exchange *)request;
    pthread_mutex_lock(&server.lock);
    if (server.current == own) {
        server.current = NULL;
        server.clear_interrupt();
    }
    own->status = status;
    own->response = response;
    eventfd_write(own->answered, 1);
    pthread_mutex_unlock(&server.lock);
}

MC_API void *mc_web_allocate(size_t size) { return malloc(size ? size : 1); }

MC_API void mc_web_free(void *body) { free(body); }

/* Takes over `body`, which is from mc_web_allocate. */
MC_API void mc_web_answer(mc_web_request *request, unsigned status, const char *type, void *body,
                          size_t size) {
    answer(request, status, response_of(body, size, type));
}

/* For a download on its way. Gives NULL, or why it cannot. */
MC_API const char *mc_web_make_folder(char *pattern) { return mkdtemp(pattern) ? NULL : strerror(errno); }
