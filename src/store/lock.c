/*
 * A lease needs no conditional write. Each contender writes a file of its own and then lists them
 * all: of two, at least one sees the other, and steps back. Ages are told by the store's clock.
 */
#include "store/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "codec/json.h"
#include "store/local_internal.h"
#include "store/location.h"

enum {
    TICK_SECONDS = 1,
    RENEWAL_MS = 30 * 1000,
    TRUSTED_MS = 5 * 60 * 1000,
    LAPSE_MS = 10 * 60 * 1000,
    ATTEMPTS = 4,
};

struct lp_lock {
    lp_store *store;
    const char *location;
    lp_arena arena;
    int descriptor; /* of a local lock; else -1 */

    const char *machine; /* within which process ids mean the same */
    lp_buffer lease;
    atomic_int_least64_t renewed_ms;
    bool has_renewer;
    pthread_t renewer;
    pthread_mutex_t mutex;
    pthread_cond_t released;
    bool is_released; /* guarded by the mutex */
};

/* ---- Local disk ---- */

/* A holder removes the file before it lets go, so a lock on a file without a name is none. */
static lp_status take_local(lp_lock *self, const char *folder, lp_error *err)
{
    LP_TRY_ALLOC(self->location = lp_location_join(&self->arena, folder, "lock"), err);
    const int file = open(self->location, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0 && errno != ENOENT) {
        return lp_local_fail("write", self->location, errno, err);
    }
    struct stat info;
    const int code = file < 0 ? EWOULDBLOCK : flock(file, LOCK_EX | LOCK_NB) == 0 ? 0 : errno;
    if (code == 0 && fstat(file, &info) == 0 && info.st_nlink > 0) {
        self->descriptor = file;
        return LP_OK;
    }
    if (file >= 0) {
        close(file);
    }
    return code == 0 || code == EWOULDBLOCK
               ? lp_fail(err, LP_CONFLICT, "another process holds %s", self->location)
               : lp_local_fail("lock", self->location, code, err);
}

/* ---- Leases ---- */

/* Empty where the system does not tell, and then no process is known to have ended. */
static const char *name_machine(lp_arena *arena)
{
    char boot[LP_UUID_TEXT_SIZE] = "";
    struct stat processes;
    const int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    const bool is_known = file >= 0 && read(file, boot, sizeof boot - 1) > 0 &&
                          stat("/proc/self/ns/pid", &processes) == 0;
    if (file >= 0) {
        close(file);
    }
    return is_known ? lp_arena_format(arena, "%s/%ju", boot, (uintmax_t)processes.st_ino) : "";
}

static lp_status describe_holder(lp_lock *self, lp_error *err)
{
    char host[256] = "";
    (void)gethostname(host, sizeof host - 1);
    LP_TRY_ALLOC(self->machine = name_machine(&self->arena), err);
    lp_json *lease = lp_json_object(&self->arena);
    lp_json_set_text(&self->arena, lease, "host", host);
    lp_json_set_text(&self->arena, lease, "machine", self->machine);
    lp_json_set_integer(&self->arena, lease, "process", getpid());
    return lp_json_write(lease, LP_JSON_COMPACT, &self->lease, err);
}

static lp_status write_lease(lp_lock *self, lp_error *err)
{
    const int64_t now = lp_clock_now_ms();
    LP_TRY(
        self->store->ops->replace(self->store, self->location, lp_buffer_bytes(&self->lease), err));
    self->renewed_ms = now;
    return LP_OK;
}

static void withdraw(lp_lock *self, const char *location)
{
    lp_error ignored;
    (void)self->store->ops->remove(self->store, &location, 1, NULL, &ignored);
}

typedef struct {
    lp_lock *lock;
    int64_t now_ms;
    LP_LIST(lp_object) rivals;
} contest;

static lp_status note_lease(void *argument, const lp_object *object, lp_error *err)
{
    contest *self = argument;
    if (strcmp(object->location, self->lock->location) == 0) {
        self->now_ms = object->modified_ms;
        return LP_OK;
    }
    lp_object rival = *object;
    rival.location = lp_arena_text(&self->lock->arena, object->location);
    LP_TRY_ALLOC(rival.location && LP_PUSH(&self->lock->arena, &self->rivals, rival), err);
    return LP_OK;
}

static lp_status judge_rival(lp_lock *self, const char *location, lp_buffer *text, lp_error *err)
{
    lp_json *lease;
    LP_TRY(self->store->ops->get(self->store, location, text, err));
    LP_TRY(lp_json_parse(lp_buffer_bytes(text), &self->arena, &lease, err));
    const int64_t process = lp_json_integer_or(lease, "process", 0);
    if (self->machine[0] && strcmp(lp_json_text_or(lease, "machine", ""), self->machine) == 0 &&
        process > 0 && process <= INT32_MAX && kill((pid_t)process, 0) != 0 && errno == ESRCH) {
        return LP_OK;
    }
    return lp_fail(err, LP_CONFLICT,
                   "process %" PRId64 " on %s holds %s, which lapses ten minutes after that "
                   "process ends",
                   process, lp_json_text_or(lease, "host", "another machine"), location);
}

static lp_status contend(lp_lock *self, const char *leases, lp_error *err)
{
    contest seen = {.lock = self, .now_ms = INT64_MIN};
    LP_TRY(write_lease(self, err));
    LP_TRY(self->store->ops->list(self->store, leases, true, note_lease, &seen, err));
    if (seen.now_ms == INT64_MIN) {
        return lp_fail(err, LP_IO, "the store does not list %s, which was just written",
                       self->location);
    }
    for (size_t i = 0; i < seen.rivals.count; i++) {
        const lp_object *rival = &seen.rivals.items[i];
        lp_buffer text = {0};
        const lp_status status = rival->modified_ms < seen.now_ms - LAPSE_MS
                                     ? LP_OK
                                     : judge_rival(self, rival->location, &text, err);
        lp_buffer_release(&text);
        LP_TRY(status == LP_NOT_FOUND ? LP_OK : status);
        withdraw(self, rival->location);
    }
    return LP_OK;
}

/* It goes by the age of the lease, so a write that failed is soon tried again. */
static void *keep_renewing(void *argument)
{
    lp_lock *self = argument;
    lp_error ignored;
    pthread_mutex_lock(&self->mutex);
    while (!self->is_released) {
        struct timespec due;
        clock_gettime(CLOCK_REALTIME, &due);
        due.tv_sec += TICK_SECONDS;
        /* A lease that may have lapsed must not come back to life. */
        if (pthread_cond_timedwait(&self->released, &self->mutex, &due) == ETIMEDOUT &&
            lp_clock_now_ms() - self->renewed_ms >= RENEWAL_MS &&
            lp_lock_check(self, &ignored) == LP_OK) {
            (void)write_lease(self, &ignored);
        }
    }
    pthread_mutex_unlock(&self->mutex);
    return NULL;
}

static lp_status take_lease(lp_lock *self, const char *folder, lp_error *err)
{
    char id[LP_UUID_TEXT_SIZE];
    const char *leases = lp_location_join(&self->arena, folder, "leases");
    LP_TRY_ALLOC(leases, err);
    LP_TRY(describe_holder(self, err));
    lp_status status = LP_CONFLICT;
    for (int attempt = 0; status == LP_CONFLICT && attempt < ATTEMPTS; attempt++) {
        if (attempt > 0) {
            withdraw(self, self->location);
            lp_clock_back_off(attempt, 50, 500);
        }
        LP_TRY_ALLOC(self->location = lp_location_join(&self->arena, leases, lp_uuid_new(id)), err);
        status = contend(self, leases, err);
    }
    LP_TRY(status);
    self->has_renewer = pthread_create(&self->renewer, NULL, keep_renewing, self) == 0;
    return self->has_renewer ? LP_OK : lp_fail(err, LP_IO, "cannot start a thread");
}

/* ---- Either ---- */

lp_status lp_lock_take(lp_store *store, const char *folder, lp_lock **out, lp_error *err)
{
    lp_lock *self = lp_alloc_zeroed(1, sizeof *self);
    LP_TRY_ALLOC(self, err);
    self->store = store;
    self->descriptor = -1;
    pthread_mutex_init(&self->mutex, NULL);
    pthread_cond_init(&self->released, NULL);
    const char *path = lp_location_local_path(folder);
    const lp_status status = path ? take_local(self, path, err) : take_lease(self, folder, err);
    if (status != LP_OK) {
        lp_lock_release(self);
        return status;
    }
    *out = self;
    return LP_OK;
}

lp_status lp_lock_check(lp_lock *lock, lp_error *err)
{
    return lock->descriptor >= 0 || lp_clock_now_ms() - lock->renewed_ms < TRUSTED_MS
               ? LP_OK
               : lp_fail(err, LP_CONFLICT, "the lease %s could not be renewed in time",
                         lock->location);
}

void lp_lock_release(lp_lock *lock)
{
    if (!lock) {
        return;
    }
    if (lock->has_renewer) {
        pthread_mutex_lock(&lock->mutex);
        lock->is_released = true;
        pthread_cond_signal(&lock->released);
        pthread_mutex_unlock(&lock->mutex);
        pthread_join(lock->renewer, NULL);
    }
    if (lock->descriptor >= 0) {
        unlink(lock->location);
        close(lock->descriptor);
    } else if (lock->machine && lock->location) {
        withdraw(lock, lock->location);
    }
    pthread_cond_destroy(&lock->released);
    pthread_mutex_destroy(&lock->mutex);
    lp_buffer_release(&lock->lease);
    lp_arena_release(&lock->arena);
    lp_free(lock);
}
