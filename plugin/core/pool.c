/* Passes follow each other closely, so helpers join and leave with one atomic step each. Under a lock they
 * would wake one after another. */
#include "core/pool.h"

#include "core/status.h"
#include "kernels/common/core/base.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How long a thread stays awake for the next pass, or for the end of this one. With more threads than
 * processors it sleeps at once. Yielding instead would leave it behind any other busy program. */
static const double SPIN_SECONDS = 300e-6;

enum { SEAT = 1 << 16 };

/* A word whose change threads wait for. */
typedef struct {
    _Alignas(MC_CACHE_LINE) _Atomic uint32_t value;
    _Atomic int sleepers;
} signal_word;

static struct {
    signal_word round; /* counts invitations */
    signal_word crew;  /* a SEAT for each helper that may still join, and 1 for each that is working */
    _Alignas(MC_CACHE_LINE) _Atomic bool is_taken;
    _Atomic bool may_spin;
    int started, processors;
    int processor; /* the caller's */
    void (*run)(void *context);
    void *context;
} pool;

int mc_allowed_processors(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
}

static double spin_deadline(void) { return pool.may_spin ? mc_clock() + SPIN_SECONDS : 0; }

static void await_change(signal_word *word, uint32_t seen, double deadline) {
    while (word->value == seen && mc_clock() < deadline) {
    }
    if (word->value != seen) return;
    word->sleepers++;
    syscall(SYS_futex, &word->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    word->sleepers--;
}

static void wake(signal_word *word, int most) {
    if (word->sleepers) syscall(SYS_futex, &word->value, FUTEX_WAKE_PRIVATE, most, NULL, NULL, 0);
}

/* A scheduler may wake a helper on its caller's processor and leave both there for seconds, beside an idle
 * one. Forbidding that processor for a moment moves the helper at once. */
static void leave_processor(int taken) {
    cpu_set_t allowed, others;
    if (taken < 0 || sched_getcpu() != taken || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
    others = allowed;
    CPU_CLR(taken, &others);
    if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}

static bool take_seat(void) {
    for (uint32_t crew = pool.crew.value; crew >= SEAT;)
        if (atomic_compare_exchange_weak(&pool.crew.value, &crew, crew - SEAT + 1)) return true;
    return false;
}

static void *help(void *unused) {
    for (double deadline = 0;;) {
        uint32_t round = pool.round.value;
        if (take_seat()) {
            leave_processor(pool.processor);
            pool.run(pool.context);
            if (--pool.crew.value == 0) wake(&pool.crew, 1);
            deadline = spin_deadline();
        }
        await_change(&pool.round, round, deadline);
    }
    return unused;
}

/* A child has none of its parent's threads. */
static void forget_threads(void) {
    pool.round.sleepers = 0;
    pool.crew.sleepers = 0;
    pool.crew.value = 0;
    pool.started = 0;
    pool.is_taken = false;
}

static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_threads); }

int mc_create_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *context),
                     void *context) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int refusal = pthread_create(thread, attributes, run, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return refusal;
}

bool mc_start_thread(void *(*run)(void *unused), const char *name) {
    pthread_t thread;
    if (mc_create_thread(&thread, NULL, run, NULL) != 0) return false;
    pthread_setname_np(thread, name);
    pthread_detach(thread);
    return true;
}

/* If the system refuses a thread, the others do its share. */
void mc_pool_invite(int helpers, void (*run)(void *context), void *context, bool *is_invited) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    if (pool.is_taken || atomic_exchange(&pool.is_taken, true)) return;
    *is_invited = true;
    if (pool.started < helpers) pool.processors = mc_allowed_processors();
    pool.may_spin = helpers < pool.processors;
    pool.processor = sched_getcpu();
    pool.run = run;
    pool.context = context;
    pool.crew.value = (uint32_t)helpers * SEAT;
    pool.round.value++;
    wake(&pool.round, helpers);
    while (pool.started < helpers && mc_start_thread(help, "mooncube"))
        pool.started++;
}

void mc_pool_dismiss(void) {
    pool.crew.value &= SEAT - 1;
    double deadline = spin_deadline();
    for (uint32_t working; (working = pool.crew.value);)
        await_change(&pool.crew, working, deadline);
    pool.is_taken = false;
}
