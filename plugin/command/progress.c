/* The command's line of progress. A thread of its own redraws it, as the main one is in long calls. */
#include "core/pool.h"
#include "core/threads.h"
#include "kernels/common/core/base.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, SWEEP_WIDTH = 4, TICKS_A_SECOND = 10, LONGEST_TEXT = 1024 };

static const char ERASE_LINE[] = "\r\33[K";

static struct {
    pthread_mutex_t lock;
    bool has_thread, is_wanted, is_drawn;
    mc_progress_stage stage;
    char text[LONGEST_TEXT];
    mc_watch watch; /* of the main thread */
} line = {PTHREAD_MUTEX_INITIALIZER};

static void put(const char *text) {
    while (write(STDERR_FILENO, text, strlen(text)) < 0 && errno == EINTR)
        continue;
}

static void draw(void) {
    const mc_progress_stage *stage = &line.stage;
    double seconds = mc_clock() - stage->start, done = stage->done + stage->share * line.watch.progress;
    if (!line.is_wanted || seconds < stage->delay) return;
    int first = 0, end = (int)(BAR_WIDTH * done);
    if (stage->is_unmeasured) {
        end = 1 + (int)fmod(seconds * TICKS_A_SECOND, BAR_WIDTH + SWEEP_WIDTH - 1);
        first = end - SWEEP_WIDTH;
    }
    char bar[BAR_WIDTH + 1] = "", percent[16] = "", elapsed[32] = "", all[LONGEST_TEXT + 128];
    for (int place = 0; place < BAR_WIDTH; place++)
        bar[place] = place >= first && place < end ? '#' : '-';
    if (stage->shows_percent) snprintf(percent, sizeof percent, "%d%%  ", (int)(100 * done));
    if (seconds >= 1) snprintf(elapsed, sizeof elapsed, ", %d s", (int)seconds);
    /* A line that wrapped could not be erased. One write, so that a kill cannot leave wrapping off. */
    snprintf(all, sizeof all, "%s\33[?7l[%s] %s%s%s\33[?7h", ERASE_LINE, bar, percent, line.text, elapsed);
    put(all);
    line.is_drawn = true;
}

static void *tick(void *unused) {
    for (;;) {
        nanosleep(&(struct timespec){0, 1000000000 / TICKS_A_SECOND}, NULL);
        pthread_mutex_lock(&line.lock);
        draw();
        pthread_mutex_unlock(&line.lock);
    }
    return unused;
}

void mc_progress_show(const char *text, const mc_progress_stage *stage) {
    pthread_mutex_lock(&line.lock);
    line.has_thread = line.has_thread || mc_start_thread(tick, "mooncube line");
    line.is_wanted = true;
    line.stage = *stage;
    snprintf(line.text, sizeof line.text, "%s", text);
    line.watch = (mc_watch){.passes_left = stage->passes};
    mc_set_watch(&line.watch);
    draw();
    pthread_mutex_unlock(&line.lock);
}

void mc_progress_hide(void) {
    pthread_mutex_lock(&line.lock);
    if (line.is_drawn) put(ERASE_LINE);
    line.is_wanted = line.is_drawn = false;
    mc_set_watch(NULL);
    pthread_mutex_unlock(&line.lock);
}
