#include "cli/progress.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/units.h"

enum { TICK_NANOSECONDS = 100 * 1000 * 1000, BAR_WIDTH = 20, LINE_SIZE = 256 };

#define ERASE_TO_END "\x1b[K"

/* When the current count of bytes began, which the rate is measured from. */
typedef struct {
    const char *phase;
    int64_t total;
    double since;
} stretch;

static int terminal_width(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

static void format_bar(const stretch *now, int64_t done, double seconds, char line[LINE_SIZE])
{
    const double share = (double)done / (double)now->total;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++) {
        bar[i] = i < (int)(share * BAR_WIDTH) ? '#' : '.';
    }
    char total[LP_UNIT_TEXT_SIZE];
    const int used = snprintf(line, LINE_SIZE, "%s [%s] %3d%% of %s", now->phase, bar,
                              (int)(share * 100), lp_format_size(now->total, total));
    if (share > 1e-6 && used > 0 && used < LINE_SIZE) {
        char rate[LP_UNIT_TEXT_SIZE];
        char left[LP_UNIT_TEXT_SIZE];
        snprintf(line + used, (size_t)(LINE_SIZE - used), ", %s/s, %s left",
                 lp_format_size((int64_t)((double)done / seconds), rate),
                 lp_format_duration((int64_t)(1000 * seconds * (1 - share) / share), left));
    }
}

/* False if there is nothing to show. `last_tick` is the earliest that a new stretch can be from. */
static bool draw(lp_progress *progress, stretch *now, double last_tick)
{
    const char *phase = atomic_load(&progress->phase);
    const int64_t total = atomic_load(&progress->bytes_total);
    const int64_t done = atomic_load(&progress->bytes_done);
    if (!phase) {
        return false;
    }
    if (total != now->total) {
        now->since = last_tick;
    }
    now->phase = phase;
    now->total = total;
    char line[LINE_SIZE];
    if (total > 0) {
        format_bar(now, LP_MIN(done, total), LP_MAX(lp_clock_elapsed() - now->since, 0.001), line);
    } else {
        snprintf(line, sizeof line, "%s...", phase);
    }
    /* A line that wraps could not be drawn over. */
    fprintf(stderr, "\r%.*s" ERASE_TO_END, terminal_width() - 1, line);
    return true;
}

static void write_json(lp_progress *progress, char last[LINE_SIZE])
{
    const char *phase = atomic_load(&progress->phase);
    const int64_t total = atomic_load(&progress->bytes_total);
    const int64_t done = atomic_load(&progress->bytes_done);
    char line[LINE_SIZE];
    snprintf(line, sizeof line,
             "{\"phase\":\"%s\",\"bytes_done\":%" PRId64 ",\"bytes_total\":%" PRId64 "}\n",
             phase ? phase : "", total > 0 ? LP_MIN(done, total) : done, total);
    if (phase && strcmp(line, last) != 0) {
        fputs(line, stderr);
        memcpy(last, line, sizeof line);
    }
}

static bool wait_for_tick(lp_progress_bar *bar)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += TICK_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_mutex_lock(&bar->lock);
    while (!bar->stopping && pthread_cond_timedwait(&bar->stop_asked, &bar->lock, &until) == 0) {
    }
    const bool stopping = bar->stopping;
    pthread_mutex_unlock(&bar->lock);
    return !stopping;
}

static bool has_lost_reader(void)
{
    struct pollfd errors = {.fd = STDERR_FILENO};
    return poll(&errors, 1, 0) == 1 && (errors.revents & POLLERR);
}

/* The last state is always told, so that even the quickest command gives one line. */
static void *follow_as_json(void *argument)
{
    lp_progress_bar *bar = argument;
    char last[LINE_SIZE] = "";
    for (bool goes_on = true; goes_on;) {
        goes_on = wait_for_tick(bar);
        write_json(bar->progress, last);
        if (bar->cancelled && has_lost_reader()) {
            atomic_store(bar->cancelled, true);
        }
    }
    return NULL;
}

static void *follow(void *argument)
{
    lp_progress_bar *bar = argument;
    stretch now = {0};
    bool drawn = false;
    double last_tick = lp_clock_elapsed();
    while (wait_for_tick(bar)) {
        drawn |= draw(bar->progress, &now, last_tick);
        last_tick = lp_clock_elapsed();
    }
    if (drawn) {
        fputs("\r" ERASE_TO_END, stderr);
    }
    return NULL;
}

void lp_progress_bar_start(lp_progress_bar *bar, lp_progress *progress)
{
    const char *terminal = getenv("TERM");
    if (!bar->as_json && (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))) {
        return;
    }
    *bar = (lp_progress_bar){.as_json = bar->as_json,
                             .cancelled = bar->cancelled,
                             .progress = progress,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .stop_asked = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&bar->thread, NULL, bar->as_json ? follow_as_json : follow, bar) != 0) {
        bar->progress = NULL;
    }
}

void lp_progress_bar_stop(lp_progress_bar *bar)
{
    if (!bar->progress) {
        return;
    }
    pthread_mutex_lock(&bar->lock);
    bar->stopping = true;
    pthread_cond_signal(&bar->stop_asked);
    pthread_mutex_unlock(&bar->lock);
    pthread_join(bar->thread, NULL);
    bar->progress = NULL;
}
