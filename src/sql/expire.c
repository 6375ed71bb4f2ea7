/*
 * expire.c: expiring snapshots and removing orphans, as Dremio, Spark and Trino spell them.
 */
#include <strings.h>

#include "base/units.h"
#include "ops/registry.h"
#include "sql/expire.h"
#include "sql/guard.h"

static const lp_guard DREMIO_EXPIRY = {.dialect = "Dremio"};
static const lp_guard DREMIO_ORPHANS = {"Dremio", .is_for_orphans = true, .least_ms = LP_HOURS(72),
                                        .raises = true};
static const lp_guard SPARK_EXPIRY = {"Spark", .usual_ms = LP_HOURS(120)};
static const lp_guard SPARK_ORPHANS = {"Spark", .is_for_orphans = true, .usual_ms = LP_HOURS(72),
                                       .least_ms = LP_HOURS(24)};
static const lp_guard TRINO_EXPIRY = {"Trino", .least_ms = LP_HOURS(168),
                                      .floor = LP_SETTING_EXPIRY_FLOOR};
static const lp_guard TRINO_ORPHANS = {"Trino", .is_for_orphans = true, .least_ms = LP_HOURS(168),
                                       .floor = LP_SETTING_ORPHANS_FLOOR};
static const lp_guard TRINO_VACUUM = {"Trino", .least_ms = LP_HOURS(168),
                                      .floor = LP_SETTING_VACUUM_FLOOR};

typedef struct {
    const lp_guard *guard;
    lp_cutoff cutoff;
    lp_sql_value snapshot_ids;
} cleanup;

static lp_status begin(lp_parser *p, const lp_guard *guard,
                       lp_status (*run)(lp_step *step, lp_error *err), cleanup **out)
{
    LP_TRY_ALLOC(*out = p->statement->details = LP_NEW(p->arena, cleanup, 1), p->err);
    (*out)->guard = guard;
    lp_parser_begin(p, &lp_vacuum_operation, run);
    return guard == &TRINO_VACUUM
               ? LP_OK
               : lp_parser_set(p, 0, "only", guard->is_for_orphans ? "orphans" : "expired");
}

static lp_status clean(lp_step *step, const lp_json **outcome, lp_error *err)
{
    const cleanup *wish = step->statement->details;
    LP_TRY(lp_guard_apply(step, wish->guard, &wish->cutoff, err));
    LP_TRY(wish->guard == &TRINO_VACUUM ? lp_guard_spare_orphans(step, err) : LP_OK);
    return lp_step_operate(step, outcome, err);
}

/* ---- Expiry's result ---- */

enum { DATA, POSITIONS, KEYS, MANIFESTS, LISTS, STATISTICS, COUNTED };

static void add_counts(const lp_json *outcome, int64_t counts[COUNTED])
{
    static const char *const kinds[COUNTED] = {"data",     "deletes",       "",
                                               "manifest", "manifest_list", "statistics"};
    const lp_json *listed = lp_json_get(outcome, "kinds");
    for (size_t i = 0; i < lp_json_count(listed); i++) {
        for (size_t k = 0; k < COUNTED; k++) {
            if (strcmp(lp_json_text_or(lp_json_at(listed, i), "kind", ""), kinds[k]) == 0) {
                counts[k] += lp_json_integer_or(lp_json_at(listed, i), "file_count", 0);
            }
        }
    }
    counts[KEYS] += lp_json_integer_or(outcome, "equality_file_count", 0);
    counts[POSITIONS] -= lp_json_integer_or(outcome, "equality_file_count", 0);
}

static void report_counts(lp_step *step, const int64_t counts[COUNTED], const char *last_column)
{
    lp_step_figure(step, "deleted_data_files_count", counts[DATA]);
    lp_step_figure(step, "deleted_position_delete_files_count", counts[POSITIONS]);
    lp_step_figure(step, "deleted_equality_delete_files_count", counts[KEYS]);
    lp_step_figure(step, "deleted_manifest_files_count", counts[MANIFESTS]);
    lp_step_figure(step, "deleted_manifest_lists_count", counts[LISTS]);
    lp_step_figure(step, last_column, counts[STATISTICS]);
}

/* ---- Dremio ---- */

static lp_status run_dremio_expiry(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    int64_t counts[COUNTED] = {0};
    LP_TRY(clean(step, &outcome, err));
    add_counts(outcome, counts);
    report_counts(step, counts, "deleted_partition_stats_files_count");
    return LP_OK;
}

static lp_status run_dremio_orphans(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    LP_TRY(clean(step, &outcome, err));
    lp_step_figure_of(step, "deleted_files_count", outcome, "file_count");
    lp_step_name_columns(step, "deleted_files_total_size_mb");
    const int64_t bytes = lp_json_integer_or(outcome, "total_bytes", 0);
    lp_step_put(step, lp_json_real(step->arena, (double)bytes / LP_MB));
    return LP_OK;
}

static bool accept_option(lp_parser *p, const char *name)
{
    const bool found = lp_parser_accept(p, name);
    (void)(found && lp_parser_accept(p, "="));
    return found;
}

static lp_status read_dremio_options(lp_parser *p, cleanup *wish)
{
    const bool orphans = wish->guard->is_for_orphans;
    while (!lp_parser_at_end(p)) {
        lp_sql_value location;
        if (!wish->cutoff.time.text && accept_option(p, "OLDER_THAN")) {
            LP_TRY(lp_parser_value(p, LP_SQL_TIME, &wish->cutoff.time));
        } else if (!orphans && accept_option(p, "RETAIN_LAST")) {
            LP_TRY(lp_parser_integer(p, "keep_last"));
        } else if (orphans && accept_option(p, "LOCATION")) {
            LP_TRY(lp_parser_value(p, LP_SQL_TEXT, &location));
            LP_TRY(lp_parser_pass(p, &location, "orphans_in"));
        } else {
            return lp_lexer_expected(
                p->lexer,
                orphans ? "OLDER_THAN, LOCATION or ';'" : "OLDER_THAN, RETAIN_LAST or ';'", p->err);
        }
    }
    return LP_OK;
}

lp_status lp_parse_expire(lp_parser *p)
{
    cleanup *wish;
    LP_TRY(lp_parser_expect(p, "SNAPSHOTS"));
    LP_TRY(begin(p, &DREMIO_EXPIRY, run_dremio_expiry, &wish));
    return read_dremio_options(p, wish);
}

lp_status lp_parse_remove(lp_parser *p)
{
    cleanup *wish;
    LP_TRY(lp_parser_expect(p, "ORPHAN FILES"));
    LP_TRY(begin(p, &DREMIO_ORPHANS, run_dremio_orphans, &wish));
    return read_dremio_options(p, wish);
}

/* ---- Spark ---- */

static bool has_expired(const lp_json *outcome, const char *id)
{
    const lp_json *versions = lp_json_get(outcome, "expired_versions");
    for (size_t i = 0; i < lp_json_count(versions); i++) {
        if (strcmp(lp_json_get(lp_json_at(versions, i), "version")->text, id) == 0) {
            return true;
        }
    }
    return false;
}

/* Expires the snapshots that are named, whatever their age, unless `earlier` has already. */
static lp_status expire_named(lp_step *step, const lp_json *earlier, bool only_check,
                              const lp_json **outcome, lp_error *err)
{
    const cleanup *wish = step->statement->details;
    lp_buffer ids = {0};
    for (size_t i = 0; i < wish->snapshot_ids.items.count; i++) {
        const char *id = wish->snapshot_ids.items.items[i].text;
        if (!has_expired(earlier, id)) {
            lp_buffer_format(&ids, "%s%s", ids.len > 0 ? "," : "", id);
        }
    }
    const char *list = lp_arena_take(&step->scratch, &ids);
    LP_TRY_ALLOC(list, err);
    *outcome = NULL;
    if (!list[0]) {
        return LP_OK;
    }
    step->request = step->statement->request;
    LP_TRY(lp_request_set(&step->request, "snapshots", list, err));
    LP_TRY(only_check ? lp_request_set(&step->request, "dry_run", "true", err) : LP_OK);
    LP_TRY(lp_guard_apply(step, wish->guard, &(lp_cutoff){.has_age = true}, err));
    return lp_step_operate(step, outcome, err);
}

/* As in Spark, naming snapshots adds to those that expire by age. */
static lp_status run_spark_expiry(lp_step *step, lp_error *err)
{
    const lp_json *by_age;
    const lp_json *by_id;
    int64_t counts[COUNTED] = {0};
    LP_TRY(step->statement->explains ? LP_OK : expire_named(step, NULL, true, &by_id, err));
    step->request = step->statement->request;
    LP_TRY(clean(step, &by_age, err));
    LP_TRY(expire_named(step, by_age, false, &by_id, err));
    add_counts(by_age, counts);
    add_counts(by_id, counts);
    report_counts(step, counts, "deleted_statistics_files_count");
    return LP_OK;
}

static lp_status build_spark_expiry(lp_parser *p, const lp_sql_value *arguments)
{
    enum { OLDER_THAN = 1, RETAIN_LAST, SNAPSHOT_IDS = 5 };
    cleanup *wish;
    LP_TRY(begin(p, &SPARK_EXPIRY, run_spark_expiry, &wish));
    wish->cutoff.time = arguments[OLDER_THAN];
    wish->snapshot_ids = arguments[SNAPSHOT_IDS];
    for (size_t i = 0; i < wish->snapshot_ids.items.count; i++) {
        lp_sql_value *id = &wish->snapshot_ids.items.items[i];
        if (lp_parse_integer(id->text, &id->number, p->err) != LP_OK) {
            return lp_lexer_fail(p->lexer, id->offset, p->err, "expected a snapshot id");
        }
    }
    return lp_parser_pass(p, &arguments[RETAIN_LAST], "keep_last");
}

const lp_procedure lp_expire_snapshots = {
    "expire_snapshots",
    {
        {"table", LP_SQL_TABLE, LP_SQL_REQUIRED},
        {"older_than", LP_SQL_TIME, LP_SQL_OPTIONAL},
        {"retain_last", LP_SQL_INTEGER, LP_SQL_OPTIONAL},
        {"max_concurrent_deletes", LP_SQL_INTEGER, LP_SQL_TUNING},
        {"stream_results", LP_SQL_BOOLEAN, LP_SQL_TUNING},
        {"snapshot_ids", LP_SQL_ARRAY, LP_SQL_OPTIONAL},
        {"clean_expired_metadata", LP_SQL_BOOLEAN, LP_SQL_LACKING},
    },
    build_spark_expiry,
};

void lp_report_deleted_files(lp_step *step, const lp_json *outcome, const char *column)
{
    const lp_json *files = lp_json_get(outcome, "files");
    lp_step_name_columns(step, column);
    for (size_t i = 0; i < lp_json_count(files); i++) {
        const lp_json *file = lp_json_at(files, i);
        /* Hadoop hides its checksums from the engines. */
        if (strcmp(lp_json_text_or(file, "kind", ""), "checksum") != 0) {
            lp_step_begin_row(step);
            lp_step_put_copy(step, lp_json_get(file, "location"));
        }
    }
}

static lp_status run_spark_orphans(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    LP_TRY(clean(step, &outcome, err));
    lp_report_deleted_files(step, outcome, "orphan_file_location");
    return LP_OK;
}

static lp_status build_spark_orphans(lp_parser *p, const lp_sql_value *arguments)
{
    enum { OLDER_THAN = 1, LOCATION, DRY_RUN, SCHEMES = 6, AUTHORITIES, MISMATCH_MODE };
    const lp_sql_value *mode = &arguments[MISMATCH_MODE];
    cleanup *wish;
    LP_TRY(begin(p, &SPARK_ORPHANS, run_spark_orphans, &wish));
    wish->cutoff.time = arguments[OLDER_THAN];
    if (mode->text && strcasecmp(mode->text, "DELETE") == 0) {
        return lp_parser_lacks(p, mode->offset, "the prefix_mismatch_mode DELETE");
    }
    if (mode->text && strcasecmp(mode->text, "IGNORE") != 0 &&
        strcasecmp(mode->text, "ERROR") != 0) {
        return lp_lexer_fail(p->lexer, mode->offset, p->err, "expected 'ERROR' or 'IGNORE'");
    }
    if (arguments[SCHEMES].text || arguments[AUTHORITIES].text) {
        LP_TRY(lp_parser_notice(p,
                                "equal_schemes and equal_authorities are not needed: a file that "
                                "the table names under any scheme or host is kept"));
    }
    LP_TRY(lp_parser_pass(p, &arguments[LOCATION], "orphans_in"));
    return lp_parser_pass(p, &arguments[DRY_RUN], "dry_run");
}

const lp_procedure lp_remove_orphan_files = {
    "remove_orphan_files",
    {
        {"table", LP_SQL_TABLE, LP_SQL_REQUIRED},
        {"older_than", LP_SQL_TIME, LP_SQL_OPTIONAL},
        {"location", LP_SQL_TEXT, LP_SQL_OPTIONAL},
        {"dry_run", LP_SQL_BOOLEAN, LP_SQL_OPTIONAL},
        {"max_concurrent_deletes", LP_SQL_INTEGER, LP_SQL_TUNING},
        {"file_list_view", LP_SQL_TEXT, LP_SQL_LACKING},
        {"equal_schemes", LP_SQL_MAP, LP_SQL_OPTIONAL},
        {"equal_authorities", LP_SQL_MAP, LP_SQL_OPTIONAL},
        {"prefix_mismatch_mode", LP_SQL_TEXT, LP_SQL_OPTIONAL},
        {"prefix_listing", LP_SQL_BOOLEAN, LP_SQL_TUNING},
        {"stream_results", LP_SQL_BOOLEAN, LP_SQL_TUNING},
    },
    build_spark_orphans,
};

/* ---- Trino ---- */

static lp_status run_trino(lp_step *step, lp_error *err)
{
    const cleanup *wish = step->statement->details;
    const lp_json *outcome;
    LP_TRY(clean(step, &outcome, err));
    if (wish->guard->is_for_orphans) {
        lp_step_metric(step, "processed_manifests_count", outcome, "manifest_count");
        lp_step_metric(step, "active_files_count", outcome, "named_count");
        lp_step_metric(step, "scanned_files_count", outcome, "scanned_count");
        lp_step_metric(step, "deleted_files_count", outcome, "file_count");
    }
    return LP_OK;
}

static lp_status begin_trino(lp_parser *p, const lp_guard *guard, const lp_sql_value *threshold)
{
    cleanup *wish;
    LP_TRY(begin(p, guard, run_trino, &wish));
    wish->cutoff.has_age = threshold->text != NULL;
    if (threshold->text &&
        lp_parse_duration(threshold->text, &wish->cutoff.age_ms, p->err) != LP_OK) {
        return lp_lexer_fail(p->lexer, threshold->offset, p->err, "%s", p->err->message);
    }
    return LP_OK;
}

static lp_status build_trino_expiry(lp_parser *p, const lp_sql_value *arguments)
{
    LP_TRY(begin_trino(p, &TRINO_EXPIRY, &arguments[0]));
    return lp_parser_pass(p, &arguments[1], "keep_last");
}

const lp_procedure lp_trino_expire_snapshots = {
    "expire_snapshots",
    {
        {"retention_threshold", LP_SQL_TEXT, LP_SQL_OPTIONAL},
        {"retain_last", LP_SQL_INTEGER, LP_SQL_OPTIONAL},
        {"clean_expired_metadata", LP_SQL_BOOLEAN, LP_SQL_LACKING},
    },
    build_trino_expiry,
};

static lp_status build_trino_orphans(lp_parser *p, const lp_sql_value *arguments)
{
    return begin_trino(p, &TRINO_ORPHANS, &arguments[0]);
}

const lp_procedure lp_trino_remove_orphan_files = {
    "remove_orphan_files",
    {{"retention_threshold", LP_SQL_TEXT, LP_SQL_OPTIONAL}},
    build_trino_orphans};

static lp_status build_trino_vacuum(lp_parser *p, const lp_sql_value *arguments)
{
    lp_texts parts = {0};
    LP_TRY_ALLOC(LP_PUSH(p->arena, &parts, arguments[0].text) &&
                     LP_PUSH(p->arena, &parts, arguments[1].text),
                 p->err);
    LP_TRY(lp_parser_name_of(p, parts, &p->statement->table));
    return begin_trino(p, &TRINO_VACUUM, &arguments[2]);
}

const lp_procedure lp_trino_vacuum = {
    "vacuum",
    {
        {"schema_name", LP_SQL_TEXT, LP_SQL_REQUIRED},
        {"table_name", LP_SQL_TEXT, LP_SQL_REQUIRED},
        {"retention", LP_SQL_TEXT, LP_SQL_REQUIRED},
    },
    build_trino_vacuum,
};
