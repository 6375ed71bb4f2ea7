/*
 * faulty_main.c: lakepack with a store that asks a test what to do before and after every call.
 *
 * LAKEPACK_FAULT_FD names an inherited socket, whose other end is support/faults.py. We send
 *     PHASE OPERATION STATUS LOCATION_BYTES BODY_BYTES\n LOCATION BODY
 * and wait for one word: a status to report, "cut" to shorten a read, or "go".
 *
 * LAKEPACK_CLOCK_OFFSET_MS shifts the time of day, so that a test can let days pass.
 * LAKEPACK_SHORTAGE fails an allocation or fills the disk: see shortages.c.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"
#include "shortages.h"

typedef struct {
    lp_store store;
    lp_store *real;
} faulty_store;

/* Shared by every store of the process. */
static struct {
    pthread_mutex_t lock; /* one question at a time: a paused call holds back all others */
    FILE *questions;
    FILE *answers;
} test = {.lock = PTHREAD_MUTEX_INITIALIZER};

typedef struct {
    lp_upload upload;
    lp_upload *real;
    faulty_store *owner;
    char location[];
} faulty_upload;

typedef struct {
    faulty_store *owner;
    const char *operation;
    const char *location;
    lp_cursor body;    /* of a whole-object write */
    lp_buffer *output; /* of a read */
    size_t output_start;
} store_call;

static const char *const STATUS_NAMES[] = {
    [LP_OK] = "ok",
    [LP_NO_MEMORY] = "no-memory",
    [LP_IO] = "io",
    [LP_CORRUPT] = "corrupt",
    [LP_NOT_FOUND] = "not-found",
    [LP_CANCELLED] = "cancelled",
    [LP_USAGE] = "usage",
    [LP_REFUSED] = "refused",
    [LP_CONFLICT] = "conflict",
    [LP_OUTCOME_UNKNOWN] = "unknown",
};

enum { ANSWER_SIZE = 32 };

static _Noreturn void give_up(const char *reason)
{
    fprintf(stderr, "lakepack-faulty: %s\n", reason);
    abort();
}

static void ask(const store_call *call, const char *phase, lp_status status,
                char answer[ANSWER_SIZE])
{
    pthread_mutex_lock(&test.lock);
    FILE *questions = test.questions;
    fprintf(questions, "%s %s %s %zu %zu\n%s", phase, call->operation, STATUS_NAMES[status],
            strlen(call->location), call->body.len, call->location);
    if (call->body.len > 0) {
        fwrite(call->body.data, 1, call->body.len, questions);
    }
    if (fflush(questions) != 0 || !fgets(answer, ANSWER_SIZE, test.answers)) {
        give_up("the test has gone");
    }
    pthread_mutex_unlock(&test.lock);
    answer[strcspn(answer, "\n")] = '\0';
}

/* Returns the status that the test wants the caller to see. */
static lp_status consult(const store_call *call, const char *phase, lp_status status, lp_error *err)
{
    char answer[ANSWER_SIZE];
    ask(call, phase, status, answer);
    if (strcmp(answer, "go") == 0) {
        return status;
    }
    if (strcmp(answer, "cut") == 0 && call->output) {
        call->output->len -= (call->output->len - call->output_start + 1) / 2;
        return status;
    }
    for (size_t i = LP_OK + 1; i < sizeof STATUS_NAMES / sizeof *STATUS_NAMES; i++) {
        if (strcmp(answer, STATUS_NAMES[i]) == 0) {
            return lp_fail(err, (lp_status)i, "injected fault (%s) in %s of %s", answer,
                           call->operation, call->location);
        }
    }
    give_up("the test's answer does not fit the call");
}

static lp_status before(const store_call *call, lp_error *err)
{
    return consult(call, "before", LP_OK, err);
}

static lp_status after(const store_call *call, lp_status status, lp_error *err)
{
    return consult(call, "after", status, err);
}

static store_call call_on(lp_store *store, const char *operation, const char *location)
{
    return (store_call){
        .owner = (faulty_store *)store, .operation = operation, .location = location};
}

static lp_store *real_store(lp_store *store)
{
    return ((faulty_store *)store)->real;
}

static lp_status faulty_get(lp_store *store, const char *location, lp_buffer *out, lp_error *err)
{
    lp_store *real = real_store(store);
    store_call call = call_on(store, "get", location);
    call.output = out;
    call.output_start = out->len;
    LP_TRY(before(&call, err));
    return after(&call, real->ops->get(real, location, out, err), err);
}

static lp_status faulty_read(lp_store *store, const char *location, int64_t offset, size_t length,
                             lp_buffer *out, int64_t *object_size, lp_error *err)
{
    lp_store *real = real_store(store);
    store_call call = call_on(store, "read", location);
    call.output = out;
    call.output_start = out->len;
    LP_TRY(before(&call, err));
    return after(&call, real->ops->read(real, location, offset, length, out, object_size, err),
                 err);
}

static lp_status faulty_stat(lp_store *store, const char *location, lp_object *out, lp_error *err)
{
    lp_store *real = real_store(store);
    const store_call call = call_on(store, "stat", location);
    LP_TRY(before(&call, err));
    return after(&call, real->ops->stat(real, location, out, err), err);
}

static lp_status faulty_list(lp_store *store, const char *folder, bool recursive,
                             lp_object_visitor visit, void *argument, lp_error *err)
{
    lp_store *real = real_store(store);
    const store_call call = call_on(store, "list", folder);
    LP_TRY(before(&call, err));
    return after(&call, real->ops->list(real, folder, recursive, visit, argument, err), err);
}

static lp_status faulty_create(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    lp_store *real = real_store(store);
    store_call call = call_on(store, "create", location);
    call.body = body;
    LP_TRY(before(&call, err));
    return after(&call, real->ops->create(real, location, body, err), err);
}

static lp_status faulty_replace(lp_store *store, const char *location, lp_cursor body,
                                lp_error *err)
{
    lp_store *real = real_store(store);
    store_call call = call_on(store, "replace", location);
    call.body = body;
    LP_TRY(before(&call, err));
    return after(&call, real->ops->replace(real, location, body, err), err);
}

static lp_status faulty_write(lp_upload *upload, const lp_cursor *parts, size_t count,
                              lp_error *err)
{
    faulty_upload *self = (faulty_upload *)upload;
    const store_call call = call_on(&self->owner->store, "write", self->location);
    LP_TRY(before(&call, err));
    return after(&call, self->real->write(self->real, parts, count, err), err);
}

static lp_status faulty_finish(lp_upload *upload, lp_error *err)
{
    faulty_upload *self = (faulty_upload *)upload;
    const store_call call = call_on(&self->owner->store, "finish", self->location);
    LP_TRY(before(&call, err));
    return after(&call, self->real->finish(self->real, err), err);
}

static void faulty_close(lp_upload *upload)
{
    faulty_upload *self = (faulty_upload *)upload;
    if (self->real) {
        self->real->close(self->real);
    }
    free(self);
}

static lp_status faulty_upload_start(lp_store *store, const char *location, lp_upload **out,
                                     lp_error *err)
{
    lp_store *real = real_store(store);
    const store_call call = call_on(store, "upload", location);
    LP_TRY(before(&call, err));

    const size_t size = strlen(location) + 1;
    faulty_upload *self = calloc(1, sizeof *self + size);
    LP_TRY_ALLOC(self, err);
    self->upload =
        (lp_upload){.write = faulty_write, .finish = faulty_finish, .close = faulty_close};
    self->owner = call.owner;
    memcpy(self->location, location, size);

    lp_upload *started = NULL;
    lp_status status = real->ops->upload(real, location, &started, err);
    self->real = status == LP_OK ? started : NULL;
    status = after(&call, status, err);
    if (status != LP_OK) {
        faulty_close(&self->upload);
        return status;
    }
    *out = &self->upload;
    return LP_OK;
}

static lp_status remove_one(lp_store *store, const char *location, lp_error *err)
{
    lp_store *real = real_store(store);
    const store_call call = call_on(store, "remove", location);
    LP_TRY(before(&call, err));
    return after(&call, real->ops->remove(real, &location, 1, NULL, err), err);
}

/* Each object is a call of its own, so that a test can fail some keys of a bulk delete. */
static lp_status faulty_remove(lp_store *store, const char *const *locations, size_t count,
                               bool *removed, lp_error *err)
{
    lp_status first = LP_OK;
    lp_error later;
    for (size_t i = 0; i < count; i++) {
        const lp_status status = remove_one(store, locations[i], first == LP_OK ? err : &later);
        if (removed) {
            removed[i] = status == LP_OK;
        }
        first = first == LP_OK ? status : first;
    }
    return first;
}

static lp_status faulty_copy(lp_store *store, const lp_object *from, const char *to, lp_error *err)
{
    lp_store *real = real_store(store);
    const store_call call = call_on(store, "copy", to);
    LP_TRY(before(&call, err));
    return after(&call, real->ops->copy(real, from, to, err), err);
}

static lp_status faulty_remove_unchanged(lp_store *store, const lp_object *listed, lp_error *err)
{
    lp_store *real = real_store(store);
    const store_call call = call_on(store, "remove", listed->location);
    LP_TRY(before(&call, err));
    return after(&call, real->ops->remove_unchanged(real, listed, err), err);
}

static lp_status faulty_move(lp_store *store, const char *from, const char *to, lp_error *err)
{
    lp_store *real = real_store(store);
    const store_call call = call_on(store, "move", to);
    LP_TRY(before(&call, err));
    return after(&call, real->ops->move(real, from, to, err), err);
}

static lp_status faulty_exchange(lp_store *store, const char *one, const char *other, lp_error *err)
{
    lp_store *real = real_store(store);
    const store_call call = call_on(store, "exchange", one);
    LP_TRY(before(&call, err));
    return after(&call, real->ops->exchange(real, one, other, err), err);
}

static lp_status faulty_resolve(lp_store *store, const char *location, lp_arena *arena,
                                const char **out, lp_error *err)
{
    lp_store *real = real_store(store);
    return real->ops->resolve(real, location, arena, out, err);
}

static bool faulty_is_remote(lp_store *store, const char *location)
{
    lp_store *real = real_store(store);
    return real->ops->is_remote(real, location);
}

static lp_status faulty_configure(lp_store *store, const lp_store_scope *scope, lp_error *err)
{
    lp_store *real = real_store(store);
    return real->ops->configure(real, scope, err);
}

static const char *faulty_setting(lp_store *store, const char *location, const char *key)
{
    lp_store *real = real_store(store);
    return real->ops->setting(real, location, key);
}

static void faulty_destroy(lp_store *store)
{
    faulty_store *self = (faulty_store *)store;
    self->real->ops->destroy(self->real);
    free(self);
}

static const lp_store_ops FAULTY_OPS = {
    .get = faulty_get,
    .read = faulty_read,
    .stat = faulty_stat,
    .list = faulty_list,
    .create = faulty_create,
    .replace = faulty_replace,
    .upload = faulty_upload_start,
    .remove = faulty_remove,
    .remove_unchanged = faulty_remove_unchanged,
    .copy = faulty_copy,
    .move = faulty_move,
    .exchange = faulty_exchange,
    .resolve = faulty_resolve,
    .is_remote = faulty_is_remote,
    .configure = faulty_configure,
    .setting = faulty_setting,
    .destroy = faulty_destroy,
};

static lp_store *wrap_store(lp_store *real)
{
    faulty_store *self = calloc(1, sizeof *self);
    if (!self) {
        give_up("out of memory");
    }
    self->store.ops = &FAULTY_OPS;
    self->real = real;
    return &self->store;
}

static void connect_to_test(int socket)
{
    test.questions = fdopen(dup(socket), "w");
    test.answers = fdopen(dup(socket), "r");
    if (!test.questions || !test.answers) {
        give_up("LAKEPACK_FAULT_FD is not an open socket");
    }
}

int main(int argc, char **argv)
{
    const char *socket = getenv("LAKEPACK_FAULT_FD");
    const char *offset = getenv("LAKEPACK_CLOCK_OFFSET_MS");
    const char *shortage = getenv("LAKEPACK_SHORTAGE");
    if (!socket && !offset && !shortage) {
        give_up("no fault, clock offset or shortage is set");
    }
    if (shortage) {
        stage_shortage(shortage);
    }
    if (socket) {
        connect_to_test((int)strtol(socket, NULL, 10));
    }
    if (offset) {
        lp_clock_set_offset_ms(strtoll(offset, NULL, 10));
    }
    return lp_cli_main(argc, argv, socket ? wrap_store : NULL);
}
