/*
 * lake.c: the tables as last measured, for a front end.
 */
#include "base/clock.h"
#include "catalog/names.h"
#include "ops/result.h"
#include "service/internal.h"

enum { FIRST_SURVEY_SECONDS = 5, POLL_MS = 100 };

static void set_figures(lp_arena *arena, lp_json *entry, const lp_measurement *measurement)
{
    lp_result_set_known(arena, entry, "files", measurement->files);
    lp_result_set_known(arena, entry, "bytes", measurement->bytes);
    lp_result_set_known(arena, entry, "average_file_size", measurement->average_file_size);
    lp_result_set_known(arena, entry, "health", measurement->health);
}

/* The schema is the namespace, with its parts joined as in a full name; empty if there is none. */
static lp_status set_names(lp_arena *arena, lp_json *entry, const lp_scope *scope, lp_error *err)
{
    lp_texts parts = {0};
    const char *schema = "";
    const lp_status status = lp_name_split(scope->table, arena, &parts, err);
    LP_TRY(status == LP_USAGE ? LP_OK : status);
    for (size_t i = 0; status == LP_OK && i + 1 < parts.count; i++) {
        LP_TRY_ALLOC(schema = lp_name_join(arena, schema, parts.items[i]), err);
    }
    lp_json_set_text(arena, entry, "table", scope->name);
    lp_json_set_text(arena, entry, "catalog", scope->catalog->name);
    lp_json_set_text(arena, entry, "schema", schema);
    lp_json_set_text(arena, entry, "name",
                     status == LP_OK ? parts.items[parts.count - 1] : scope->table);
    return LP_OK;
}

static const char *error_of(const lp_watched *table, const lp_json *policy)
{
    for (lp_chore chore = 0; chore < LP_CHORE_COUNT; chore++) {
        if (table->chores[chore].error &&
            (chore == LP_CHORE_MEASURE || lp_policy_wants(policy, chore))) {
            return table->chores[chore].error;
        }
    }
    return NULL;
}

static void set_state(lp_arena *arena, lp_json *entry, const lp_watched *table,
                      const lp_json *policy)
{
    const lp_measurement *latest = &table->latest;
    lp_json_set_text(arena, entry, "format", latest->format);
    set_figures(arena, entry, latest);
    lp_result_set_known(arena, entry, "rows", latest->rows);
    lp_result_set_known(arena, entry, "reclaimable_bytes", latest->reclaimable_bytes);
    lp_json_set_integer(arena, entry, "files_saved", table->savings.files_saved);
    lp_json_set_integer(arena, entry, "bytes_saved", table->savings.bytes_saved);
    lp_json_set_integer(arena, entry, "bytes_reclaimed", table->savings.bytes_reclaimed);
    lp_result_set_time(arena, entry, "measured_at", latest->time_ms);
    lp_json_set_boolean(arena, entry, "enabled", lp_json_boolean_or(policy, "enabled", false));
    lp_json_set_text(arena, entry, "error", error_of(table, policy));
}

static lp_status add_catalog(lp_service *service, lp_rulebook *book,
                             const lp_served_catalog *catalog, lp_arena *arena, lp_json *tables,
                             lp_error *err)
{
    lp_arena *scratch = &book->arena;
    lp_watched_list known;
    lp_ruling usual;
    pthread_mutex_lock(&service->lock);
    const lp_status status =
        lp_watched_load(service->database, catalog->key, NULL, scratch, &known, err);
    pthread_mutex_unlock(&service->lock);
    LP_TRY(status);
    const lp_scope whole = {.catalog = catalog, .name = catalog->name};
    LP_TRY(lp_service_rule(service, book, &whole, scratch, &usual, err));
    for (size_t i = 0; i < known.count; i++) {
        const lp_scope scope = lp_scope_of_table(catalog, known.items[i].name);
        lp_ruling ruling = usual;
        if (lp_map_get(&book->rules, scope.name)) {
            LP_TRY(lp_service_rule(service, book, &scope, scratch, &ruling, err));
        }
        lp_json *entry = lp_json_push(arena, tables, lp_json_object(arena));
        LP_TRY(set_names(arena, entry, &scope, err));
        set_state(arena, entry, &known.items[i], ruling.policy);
    }
    return LP_OK;
}

/* A server that has just started must not claim that the lake is empty. */
static lp_json *await_warnings(lp_service *service, lp_arena *arena)
{
    const double until = lp_clock_elapsed() + FIRST_SURVEY_SECONDS;
    pthread_mutex_lock(&service->lock);
    while (service->awaits_first_survey && !service->is_stopping && lp_clock_elapsed() < until) {
        lp_service_doze(service, POLL_MS);
    }
    service->awaits_first_survey = false;
    lp_json *warnings =
        service->warnings ? lp_json_clone(arena, service->warnings) : lp_json_array(arena);
    if (!service->warnings && service->takes_requests) {
        lp_json_push(arena, warnings, lp_json_text(arena, "the tables are still being surveyed"));
    }
    pthread_mutex_unlock(&service->lock);
    return warnings;
}

lp_status lp_service_tables(lp_service *service, lp_arena *arena, lp_json **out, lp_error *err)
{
    lp_rulebook book;
    *out = lp_json_object(arena);
    lp_json *tables = lp_json_set(arena, *out, "tables", lp_json_array(arena));
    lp_json_set(arena, *out, "warnings", await_warnings(service, arena));
    lp_status status = lp_service_read_rules(service, &book, err);
    for (size_t i = 0; status == LP_OK && i < service->catalogs.count; i++) {
        status = add_catalog(service, &book, &service->catalogs.items[i], arena, tables, err);
    }
    lp_rulebook_release(&book);
    return status == LP_OK ? lp_json_check(*out, err) : status;
}

lp_status lp_service_measurements(lp_service *service, const char *table, lp_arena *arena,
                                  lp_json **out, lp_error *err)
{
    lp_scope scope;
    lp_measurements history;
    LP_TRY(lp_scope_parse_table(&service->catalogs, table, arena, &scope, err));
    pthread_mutex_lock(&service->lock);
    const lp_status status =
        lp_watched_history(service->database, lp_scope_id(&scope), arena, &history, err);
    pthread_mutex_unlock(&service->lock);
    LP_TRY(status);
    *out = lp_json_object(arena);
    lp_json *list = lp_json_set(arena, *out, "measurements", lp_json_array(arena));
    for (size_t i = 0; i < history.count; i++) {
        const lp_measurement *measurement = &history.items[i];
        lp_json *entry = lp_json_push(arena, list, lp_json_object(arena));
        lp_result_set_time(arena, entry, "time", measurement->time_ms);
        set_figures(arena, entry, measurement);
        lp_json_set_text(arena, entry, "operation", measurement->operation);
        lp_json_set_boolean(arena, entry, "changed", measurement->changed);
    }
    return lp_json_check(*out, err);
}
