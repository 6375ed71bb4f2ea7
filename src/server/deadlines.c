#include "server/deadlines.h"

#include <math.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/memory.h"

struct lp_deadline {
    lp_deadline *next;
    int socket;
    double due;
};

lp_deadline *lp_deadlines_add(lp_deadlines *all, int socket)
{
    lp_deadline *one = lp_alloc(sizeof *one);
    if (one) {
        pthread_mutex_lock(&all->lock);
        *one = (lp_deadline){all->first, socket, lp_clock_elapsed() + all->allowed_seconds};
        all->first = one;
        pthread_mutex_unlock(&all->lock);
    }
    return one;
}

void lp_deadlines_set(lp_deadlines *all, lp_deadline *one, bool is_running)
{
    if (one) {
        pthread_mutex_lock(&all->lock);
        one->due = is_running ? lp_clock_elapsed() + all->allowed_seconds : INFINITY;
        pthread_mutex_unlock(&all->lock);
    }
}

void lp_deadlines_remove(lp_deadlines *all, lp_deadline *one)
{
    pthread_mutex_lock(&all->lock);
    for (lp_deadline **link = &all->first; *link; link = &(*link)->next) {
        if (*link == one) {
            *link = one->next;
            break;
        }
    }
    pthread_mutex_unlock(&all->lock);
    lp_free(one);
}

void lp_deadlines_enforce(lp_deadlines *all)
{
    const double now = lp_clock_elapsed();
    pthread_mutex_lock(&all->lock);
    for (lp_deadline *one = all->first; one; one = one->next) {
        if (one->due < now) {
            shutdown(one->socket, SHUT_RDWR);
            one->due = INFINITY;
        }
    }
    pthread_mutex_unlock(&all->lock);
}
