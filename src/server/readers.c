#include "server/readers.h"

#include "ops/session.h"

/* More than one for each thread, since most of them wait on a store. */
enum { TURNS_PER_THREAD = 2, FEWEST_TURNS = 8 };

void lp_readers_init(lp_readers *readers, const lp_session *model)
{
    const size_t turns = TURNS_PER_THREAD * lp_pool_threads(model->context->compute);
    *readers = (lp_readers){.model = model,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .turn_freed = PTHREAD_COND_INITIALIZER,
                            .free_turns = LP_MAX(turns, FEWEST_TURNS)};
}

void lp_readers_take_turn(lp_readers *readers)
{
    pthread_mutex_lock(&readers->lock);
    while (readers->free_turns == 0) {
        pthread_cond_wait(&readers->turn_freed, &readers->lock);
    }
    readers->free_turns--;
    pthread_mutex_unlock(&readers->lock);
}

void lp_readers_give_turn(lp_readers *readers)
{
    pthread_mutex_lock(&readers->lock);
    readers->free_turns++;
    pthread_cond_signal(&readers->turn_freed);
    pthread_mutex_unlock(&readers->lock);
}

lp_status lp_readers_begin(lp_readers *readers, lp_reader *reader, lp_error *err)
{
    lp_readers_take_turn(readers);
    const lp_status status =
        lp_session_fork(readers->model, &reader->context, &reader->session, err);
    pthread_mutex_lock(&readers->lock);
    atomic_store(&reader->context.cancelled, readers->is_cancelled);
    reader->next = readers->open;
    readers->open = reader;
    pthread_mutex_unlock(&readers->lock);
    return status;
}

void lp_readers_end(lp_readers *readers, lp_reader *reader)
{
    pthread_mutex_lock(&readers->lock);
    lp_reader **link = &readers->open;
    while (*link != reader) {
        link = &(*link)->next;
    }
    *link = reader->next;
    pthread_mutex_unlock(&readers->lock);
    lp_session_close_fork(&reader->session);
    lp_readers_give_turn(readers);
}

void lp_readers_cancel(lp_readers *readers)
{
    pthread_mutex_lock(&readers->lock);
    readers->is_cancelled = true;
    for (lp_reader *reader = readers->open; reader; reader = reader->next) {
        atomic_store(&reader->context.cancelled, true);
    }
    pthread_mutex_unlock(&readers->lock);
}
