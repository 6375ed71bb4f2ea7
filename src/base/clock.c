#include "base/clock.h"

#include <stdatomic.h>
#include <time.h>

#include "base/random.h"

static atomic_int_least64_t offset_ms;

int64_t lp_clock_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000 + atomic_load(&offset_ms);
}

void lp_clock_set_offset_ms(int64_t offset)
{
    atomic_store(&offset_ms, offset);
}

double lp_clock_elapsed(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void lp_clock_back_off(int attempt, int64_t first_ms, int64_t most_ms)
{
    int64_t ms = first_ms;
    for (int i = 0; i < attempt && ms > 0 && ms < most_ms; i++) {
        ms *= 2;
    }
    ms = ms < most_ms ? ms : most_ms;
    if (ms <= 0) {
        return;
    }
    /* Between half and all of it, so that writers who collided do not collide again. */
    const int64_t micros = ms * 500 + (int64_t)(lp_random_u64() % (uint64_t)(ms * 500));
    const struct timespec pause = {.tv_sec = micros / 1000000, .tv_nsec = micros % 1000000 * 1000};
    nanosleep(&pause, NULL); /* a signal cuts it short, which lets the caller notice */
}
