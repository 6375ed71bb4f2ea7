/*
 * delete.c: the only place where a vacuum deletes.
 *
 * Kinds go one after the other, and the files of a kind in parallel batches. A batch that has begun
 * is finished and recorded, so after an interruption the report and the audit log are still exact.
 */
#include <pthread.h>

#include "base/units.h"
#include "ops/vacuum/run.h"

enum { BATCH_FILES = 250 };

typedef struct {
    lp_vacuum *vacuum;
    lp_doomed *files; /* those of one kind */
    size_t count;
    pthread_mutex_t lock; /* guards the audit log and the sweep's arena */
} deleter;

/* A store tells only of a batch's first failure, so each file that stayed is tried on its own. */
static void retry_alone(deleter *d, lp_doomed *doomed)
{
    lp_store *store = d->vacuum->call->session->store;
    lp_error failure;
    if (store->ops->remove(store, &doomed->file->location, 1, NULL, &failure) == LP_OK) {
        doomed->fate = LP_FATE_DELETED;
        return;
    }
    doomed->fate = LP_FATE_FAILED;
    pthread_mutex_lock(&d->lock);
    doomed->failure = lp_arena_text(&d->vacuum->sweep.arena, failure.message);
    pthread_mutex_unlock(&d->lock);
}

static lp_status record(deleter *d, lp_doomed *const *batch, size_t count, lp_error *err)
{
    lp_arena scratch = {0};
    lp_json *gone = lp_json_array(&scratch);
    for (size_t i = 0; i < count; i++) {
        if (batch[i]->fate == LP_FATE_DELETED) {
            lp_json_push(&scratch, gone, lp_vacuum_file_json(batch[i], &scratch));
        }
    }
    pthread_mutex_lock(&d->lock);
    const lp_status status = lp_audit_add_files(&d->vacuum->audit, gone, err);
    pthread_mutex_unlock(&d->lock);
    lp_arena_release(&scratch);
    return status;
}

static lp_status delete_batch(void *argument, size_t index, lp_error *err)
{
    deleter *d = argument;
    const lp_session *session = d->vacuum->call->session;
    LP_TRY(lp_check_cancelled(session->context, err));
    lp_doomed *batch[BATCH_FILES];
    const char *locations[BATCH_FILES];
    size_t count = 0;
    for (size_t i = index * BATCH_FILES; i < LP_MIN((index + 1) * BATCH_FILES, d->count); i++) {
        if (d->files[i].fate == LP_FATE_PLANNED) {
            batch[count] = &d->files[i];
            locations[count++] = d->files[i].file->location;
        }
    }
    if (count == 0) {
        return LP_OK;
    }
    bool removed[BATCH_FILES] = {0};
    (void)session->store->ops->remove(session->store, locations, count, removed, err);
    for (size_t i = 0; i < count; i++) {
        if (removed[i]) {
            batch[i]->fate = LP_FATE_DELETED;
        } else {
            retry_alone(d, batch[i]);
        }
        atomic_fetch_add(&session->context->progress.bytes_done, batch[i]->file->size);
    }
    return record(d, batch, count, err);
}

static lp_status report_failures(const lp_sweep *sweep, lp_error *err)
{
    for (size_t i = 0; i < sweep->doomed.count; i++) {
        const lp_doomed *doomed = &sweep->doomed.items[i];
        if (doomed->fate == LP_FATE_FAILED) {
            char count[LP_UNIT_TEXT_SIZE];
            return lp_fail(err, LP_IO, "%s of the files could not be deleted; the first: %s",
                           lp_format_count(lp_vacuum_total(sweep, LP_FATE_FAILED).files, count),
                           doomed->failure ? doomed->failure : doomed->file->location);
        }
    }
    return LP_OK;
}

lp_status lp_vacuum_delete(lp_vacuum *vacuum, lp_error *err)
{
    lp_sweep *sweep = &vacuum->sweep;
    const lp_table *table = vacuum->call->table;
    lp_pool *pool = lp_store_pool(table->store, table->location, table->context);
    lp_call_begin_phase(vacuum->call, "deleting", lp_vacuum_total(sweep, LP_FATE_PLANNED).bytes);
    deleter d = {.vacuum = vacuum, .lock = PTHREAD_MUTEX_INITIALIZER};
    lp_status status = LP_OK;
    for (size_t first = 0; status == LP_OK && first < sweep->doomed.count; first += d.count) {
        d.files = &sweep->doomed.items[first];
        d.count = 1;
        while (first + d.count < sweep->doomed.count && d.files[d.count].kind == d.files->kind) {
            d.count++;
        }
        status =
            lp_parallel_for(pool, (d.count + BATCH_FILES - 1) / BATCH_FILES, delete_batch, &d, err);
    }
    pthread_mutex_destroy(&d.lock);
    return status == LP_OK ? report_failures(sweep, err) : status;
}
