#include "server/demo_lake.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "ops/registry.h"
#include "ops/sample.h"
#include "service/auto.h"
#include "service/service.h"
#include "state/tokens.h"
#include "store/location.h"

#define CATALOG "demo"
#define TENDED_TABLE CATALOG ".sales.orders"
#define HOUR_MS (INT64_C(60) * 60 * 1000)
#define DAY_MS (24 * HOUR_MS)

/* The lake's past is lived through on a clock that is set back, so its charts show real runs. */
enum { PAST_DAYS = 10 };

typedef struct {
    const char *schema;
    const char *name;
    const char *format;
    lp_sample_load load;
    bool is_daily;     /* else it is loaded on the first day, and gains a file on the last */
    bool is_compacted; /* after that load, and never vacuumed */
} story;

static const story STORIES[] = {
    /* Two streams, of which only the first has its policy switched on. */
    {"sales", "orders", "iceberg", {36, 6, 1500, .days = 1}, .is_daily = true},
    {"web", "clickstream", "delta", {96, 12, 200, .days = 1}, .is_daily = true},
    {"sales", "payments", "delta", {600, 3, 300, .days = 3}, .is_daily = false},
    {"iot", "readings", "iceberg", {90, 2, 400, .days = 90}, .is_daily = false},
    {"web", "sessions", "delta", {60, 2, 4000, .days = 2}, .is_compacted = true},
    {"web", "searches", "iceberg", {2, 2, 2000, .days = 1}, .is_daily = true},
    {"sales", "returns", "iceberg", {3, 1, 60000, .days = 3}, .is_daily = false},
};

typedef struct {
    lp_session session;
    lp_config config;
    const char *folder;
    const char *warehouse;
    char token[LP_TOKEN_TEXT_SIZE];
} lake;

/* `table` may be NULL. */
static lp_status run(const lp_session *session, const lp_operation *operation, const char *table,
                     lp_error *err)
{
    lp_request request;
    lp_request_init(&request, operation);
    LP_TRY(table ? lp_request_set(&request, "table", table, err) : LP_OK);
    lp_arena arena = {0};
    lp_json *result;
    const lp_status status = lp_operation_run(session, &request, &arena, &result, err);
    lp_arena_release(&arena);
    return status;
}

static lp_status write_day(lake *l, const story *told, int day, lp_error *err)
{
    lp_context *context = l->session.context;
    lp_arena *arena = &l->config.arena;
    const char *location =
        lp_arena_format(arena, "%s/%s/%s", l->warehouse, told->schema, told->name);
    const char *name = lp_arena_format(arena, CATALOG ".%s.%s", told->schema, told->name);
    LP_TRY_ALLOC(location && name, err);
    const lp_sample_load latecomer = {1, 1, told->load.rows_per_file, .days = 1};
    const bool is_late = day > 0 && !told->is_daily;
    lp_sample_load load = is_late ? latecomer : told->load;
    load.first_day = lp_clock_now_ms() / DAY_MS + 1 - (int64_t)load.days;
    load.first_event = day * (int64_t)(told->load.files * load.rows_per_file);

    lp_table *table;
    LP_TRY(day == 0
               ? lp_sample_create(context, l->session.store, told->format, location, &table, err)
               : lp_table_open(context, l->session.store, location, &table, err));
    const lp_status status = lp_sample_append(table, &load, err);
    lp_table_close(table);
    LP_TRY(status);
    return told->is_compacted && !is_late ? run(&l->session, &lp_optimize_operation, name, err)
                                          : LP_OK;
}

static lp_status switch_on(lake *l, lp_error *err)
{
    lp_json *policy = lp_json_object(&l->config.arena);
    lp_json_set_boolean(&l->config.arena, policy, "enabled", true);
    LP_TRY(lp_json_check(policy, err));
    lp_service *service;
    LP_TRY(lp_service_open(&l->session, NULL, &service, err));
    const lp_status status = lp_service_set_policy(service, TENDED_TABLE, policy, err);
    lp_service_close(service);
    return status;
}

/* Delta dates a commit by its file, which the system stamped by the true clock. */
static lp_status backdate(void *offset_ms, const lp_object *file, lp_error *err)
{
    if (file->modified_ms <= lp_clock_now_ms()) {
        return LP_OK;
    }
    const int64_t ms = file->modified_ms + *(const int64_t *)offset_ms;
    const struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, {ms / 1000, ms % 1000 * 1000000}};
    return utimensat(AT_FDCWD, file->location, times, 0) == 0
               ? LP_OK
               : lp_fail(err, LP_IO, "cannot date %s: %s", file->location, strerror(errno));
}

static lp_status live_day(lake *l, int day, lp_error *err)
{
    int64_t offset_ms = (day + 1 - PAST_DAYS) * DAY_MS - HOUR_MS;
    lp_clock_set_offset_ms(offset_ms);
    for (size_t i = 0; i < LP_COUNT(STORIES); i++) {
        const bool is_written = STORIES[i].is_daily || day == 0 || day == PAST_DAYS - 1;
        LP_TRY(is_written ? write_day(l, &STORIES[i], day, err) : LP_OK);
    }
    lp_store *store = l->session.store;
    LP_TRY(store->ops->list(store, l->warehouse, true, backdate, &offset_ms, err));
    LP_TRY(day == PAST_DAYS / 2 ? switch_on(l, err) : LP_OK);
    lp_session local = l->session;
    local.is_confined = false; /* `auto` is a command, and confines its own jobs */
    return run(&local, &lp_auto_operation, NULL, err);
}

static lp_status live_past(lake *l, lp_error *err)
{
    lp_status status = LP_OK;
    for (int day = 0; status == LP_OK && day < PAST_DAYS; day++) {
        status = live_day(l, day, err);
    }
    lp_clock_set_offset_ms(0);
    return status;
}

/* The user's own catalogs and state stay out of it. */
static lp_status set_up(lake *l, lp_error *err)
{
    lp_arena *arena = &l->config.arena;
    const char *state = lp_location_join(arena, l->folder, "state");
    l->warehouse = lp_location_join(arena, l->folder, "warehouse");
    lp_catalog_config catalog = {.name = CATALOG};
    LP_TRY_ALLOC(state && l->warehouse && setenv("LAKEPACK_STATE", state, 1) == 0 &&
                     lp_properties_set(&catalog.settings, arena, "type", "warehouse") &&
                     lp_properties_set(&catalog.settings, arena, "warehouse", l->warehouse) &&
                     LP_PUSH(arena, &l->config.catalogs, catalog),
                 err);
    lp_database *database;
    LP_TRY(lp_database_open(true, &database, err));
    const lp_status status = lp_tokens_create(database, "demo", false, l->token, err);
    lp_database_close(database);
    return status;
}

/* The token is in the fragment, which a browser never sends. */
static void print_link(void *argument, const char *url)
{
    const lake *l = argument;
    printf("The sample lake is ready. Open this link, and press Ctrl-C here to stop:\n\n"
           "  %s/#token=%s\n\n",
           url, l->token);
    fflush(stdout);
}

static lp_status make_and_serve(lake *l, lp_serve_options *options, lp_error *err)
{
    _Atomic(const char *) *phase = &l->session.context->progress.phase;
    LP_TRY(set_up(l, err));
    atomic_store(phase, "making a sample lake");
    const lp_status status = live_past(l, err);
    atomic_store(phase, NULL);
    LP_TRY(status);
    return lp_serve(&l->session, options, err);
}

lp_status lp_demo_lake_serve(const lp_session *session, const char *folder,
                             const lp_http_settings *http, lp_error *err)
{
    lake l = {.folder = folder};
    l.session = (lp_session){.context = session->context,
                             .store = session->store,
                             .config = &l.config,
                             .is_confined = true};
    lp_serve_options options = {*http, print_link, &l};
    const lp_status status = make_and_serve(&l, &options, err);
    lp_config_release(&l.config);
    return status;
}
