/*
 * select.c: a query runs in a SQLite database of its own, in memory, which holds only the metadata
 * tables that it names. Once they are loaded, nothing but reading them is authorized.
 */
#include <strings.h>

#include "base/clock.h"
#include "ops/confine.h"
#include "sql/names.h"
#include "sql/query.h"

enum { STEPS_BETWEEN_CHECKS = 100, LONGEST_VALUE = 16 << 20, CONFINED_SECONDS = 60 };

typedef struct {
    const lp_query *query;
    sqlite3 *database;
    sqlite3_stmt *rows;

    const lp_session *session;
    double deadline;
    lp_status stopped_by;
} evaluation;

static lp_status open_database(evaluation *e, lp_error *err)
{
    const bool is_open =
        sqlite3_open_v2(":memory:", &e->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                        NULL) == SQLITE_OK &&
        lp_query_add_functions(e->database) &&
        sqlite3_exec(e->database,
                     "PRAGMA temp_store = MEMORY; PRAGMA journal_mode = OFF;"
                     "PRAGMA case_sensitive_like = ON; BEGIN",
                     NULL, NULL, NULL) == SQLITE_OK;
    LP_TRY_ALLOC(is_open, err);
    sqlite3_limit(e->database, SQLITE_LIMIT_ATTACHED, 0);
    sqlite3_limit(e->database, SQLITE_LIMIT_LENGTH, LONGEST_VALUE);
    /* "text" is a column in Trino and Dremio; where there is none such, it is Spark's string. */
    sqlite3_db_config(e->database, SQLITE_DBCONFIG_DQS_DML, 1, NULL);
    return LP_OK;
}

static void close_database(evaluation *e)
{
    sqlite3_finalize(e->rows);
    sqlite3_close(e->database);
}

static int authorize(void *unused, int action, const char *table, const char *name,
                     const char *database, const char *view)
{
    (void)unused;
    (void)database;
    (void)view;
    if (action == SQLITE_FUNCTION) {
        return strcasecmp(name, "load_extension") == 0 || strncasecmp(name, "fts", 3) == 0
                   ? SQLITE_DENY
                   : SQLITE_OK;
    }
    if (action == SQLITE_READ) {
        return strncasecmp(table, "sqlite_", strlen("sqlite_")) == 0 ? SQLITE_DENY : SQLITE_OK;
    }
    return action == SQLITE_SELECT || action == SQLITE_RECURSIVE ? SQLITE_OK : SQLITE_DENY;
}

static lp_status prepare(evaluation *e, lp_error *err)
{
    sqlite3_set_authorizer(e->database, authorize, NULL);
    const int code = sqlite3_prepare_v2(e->database, e->query->text, -1, &e->rows, NULL);
    if (code == SQLITE_OK || code == SQLITE_NOMEM) {
        return code == SQLITE_OK ? LP_OK : lp_no_memory(err);
    }
    const char *message = sqlite3_errmsg(e->database);
    const int offset = sqlite3_error_offset(e->database);
    size_t place = lp_query_source_offset(e->query, offset >= 0 ? (size_t)offset
                                                                : strspn(e->query->text, " "));
    if (code == SQLITE_AUTH || lp_starts_with(message, "vtable constructor")) {
        message = "a query can only read metadata tables";
    } else if (lp_ends_with(message, "syntax error")) {
        message = "expected an expression or a clause of the query here";
    } else if (strcmp(message, "incomplete input") == 0) {
        message = "expected more of the query, found the end";
        place = lp_query_source_offset(e->query, SIZE_MAX);
    }
    const char *hint = lp_starts_with(message, "no such table")
                           ? "; only metadata is queried, as in sales.orders.files"
                           : "";
    return lp_lexer_fail(&(lp_lexer){.source = e->query->script}, place, err, "%s%s", message,
                         hint);
}

static int must_stop(void *argument)
{
    evaluation *e = argument;
    if (atomic_load(&e->session->context->cancelled)) {
        e->stopped_by = LP_CANCELLED;
    } else if ((size_t)sqlite3_memory_used() > lp_memory_available()) {
        e->stopped_by = LP_NO_MEMORY;
    } else if (e->session->is_confined && lp_clock_elapsed() > e->deadline) {
        e->stopped_by = LP_REFUSED;
    }
    return e->stopped_by != LP_OK;
}

static lp_json *read_text(evaluation *e, int column, const char *type, lp_arena *arena)
{
    const uint8_t *bytes = sqlite3_column_text(e->rows, column);
    const lp_cursor text = lp_cursor_of(bytes, (size_t)sqlite3_column_bytes(e->rows, column));
    lp_json *nested;
    lp_error unused;
    if (strcmp(type, LP_SQL_JSON_TYPE) == 0 &&
        lp_json_parse(text, arena, &nested, &unused) == LP_OK) {
        return nested;
    }
    return lp_json_string(arena, text);
}

static lp_json *read_cell(evaluation *e, int column, lp_arena *arena)
{
    const char *declared = sqlite3_column_decltype(e->rows, column);
    const char *type = declared ? declared : "";
    switch (sqlite3_column_type(e->rows, column)) {
    case SQLITE_NULL:
        return lp_json_null(arena);
    case SQLITE_INTEGER:
        return strcmp(type, LP_SQL_BOOLEAN_TYPE) == 0
                   ? lp_json_boolean(arena, sqlite3_column_int64(e->rows, column) != 0)
                   : lp_json_integer(arena, sqlite3_column_int64(e->rows, column));
    case SQLITE_FLOAT:
        return lp_json_real(arena, sqlite3_column_double(e->rows, column));
    default:
        return read_text(e, column, type, arena);
    }
}

static lp_status explain_failure(const evaluation *e, int code, lp_error *err)
{
    if (e->stopped_by == LP_CANCELLED) {
        return lp_fail(err, LP_CANCELLED, "interrupted");
    }
    if (e->stopped_by == LP_REFUSED) {
        return lp_fail(err, LP_REFUSED, "a query from the network may run for %d seconds",
                       CONFINED_SECONDS);
    }
    return e->stopped_by == LP_NO_MEMORY || code == SQLITE_NOMEM
               ? lp_no_memory(err)
               : lp_fail(err, LP_USAGE, "the query failed: %s", sqlite3_errmsg(e->database));
}

static lp_status read_rows(lp_step *step, evaluation *e, lp_error *err)
{
    e->deadline = lp_clock_elapsed() + CONFINED_SECONDS;
    sqlite3_progress_handler(e->database, STEPS_BETWEEN_CHECKS, must_stop, e);
    int code;
    while ((code = sqlite3_step(e->rows)) == SQLITE_ROW) {
        lp_step_begin_row(step);
        for (int i = 0; i < sqlite3_column_count(e->rows); i++) {
            lp_step_put(step, read_cell(e, i, step->arena));
        }
        LP_TRY(lp_json_check(step->row, err));
    }
    return code == SQLITE_DONE ? LP_OK : explain_failure(e, code, err);
}

/* Without `table` it stays empty. */
static lp_status load_source(evaluation *e, const lp_query_source *source, lp_table *table,
                             lp_error *err)
{
    LP_TRY(lp_metadata_table_create(source->kind, table, e->query->needs_details, e->database,
                                    source->name, err));
    return !source->amendment ||
                   sqlite3_exec(e->database, source->amendment, NULL, NULL, NULL) == SQLITE_OK
               ? LP_OK
               : lp_no_memory(err);
}

static lp_status evaluate(lp_step *step, evaluation *e, lp_error *err)
{
    const lp_query *query = e->query;
    LP_TRY(open_database(e, err));
    for (size_t i = 0; i < query->sources.count; i++) {
        const lp_query_source *source = &query->sources.items[i];
        LP_TRY(lp_sql_resolve(step, &source->table, err));
        LP_TRY(lp_step_open_table(step, err));
        LP_TRY(load_source(e, source, step->table, err));
    }
    lp_step_close_table(step);
    LP_TRY(prepare(e, err));
    for (int i = 0; i < sqlite3_column_count(e->rows); i++) {
        const char *name = sqlite3_column_name(e->rows, i);
        LP_TRY_ALLOC(name, err);
        lp_json_push(step->arena, lp_json_get(step->result, "columns"),
                     lp_json_string(step->arena, lp_query_label(query, name)));
    }
    return step->statement->explains ? LP_OK : read_rows(step, e, err);
}

static lp_status run_select(lp_step *step, lp_error *err)
{
    evaluation e = {.query = step->statement->details, .session = step->session};
    const lp_status status = evaluate(step, &e, err);
    close_database(&e);
    return status;
}

/* Against empty tables, so that a mistake is found before the script begins. */
static lp_status check(const lp_parser *p, evaluation *e)
{
    LP_TRY(open_database(e, p->err));
    for (size_t i = 0; i < e->query->sources.count; i++) {
        const lp_query_source *source = &e->query->sources.items[i];
        LP_TRY(source->table.path ? lp_confine_name(p->session, source->table.path, p->err)
                                  : LP_OK);
        LP_TRY(load_source(e, source, NULL, p->err));
    }
    return prepare(e, p->err);
}

lp_status lp_parse_select(lp_parser *p)
{
    lp_query *query = p->statement->details = LP_NEW(p->arena, lp_query, 1);
    LP_TRY_ALLOC(query, p->err);
    p->statement->run = run_select;
    p->lexer->next--; /* SQLite reads the first keyword too */
    LP_TRY(lp_query_translate(p, query));
    evaluation e = {.query = query};
    const lp_status status = check(p, &e);
    close_database(&e);
    return status;
}
