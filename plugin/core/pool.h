/* The library's own threads. The pool starts on first need, and again in a forked child. */
#pragma once
#include <pthread.h>
#include <stdbool.h>

/* Those that this thread may run on. */
int mc_allowed_processors(void);

/* Unless the pool is taken, sets `is_invited` and has up to `helpers` threads call `run`. The caller then
 * owes mc_pool_dismiss. */
void mc_pool_invite(int helpers, void (*run)(void *context), void *context, bool *is_invited);
/* Lets no more helpers begin, and waits for those that have. */
void mc_pool_dismiss(void);

/* pthread_create, with every signal blocked in the new thread: the host's signals belong to its own. */
int mc_create_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *context),
                     void *context);
/* Starts such a thread, which nobody joins. False if the system refuses. */
bool mc_start_thread(void *(*run)(void *unused), const char *name);
