/*
 * postgres.c: the SQL catalog on PostgreSQL, by a URI as libpq, SQLAlchemy or JDBC spell it.
 */
#include <errno.h>
#include <libpq-fe.h>
#include <poll.h>
#include <stdlib.h>

#include "catalog/sql.h"
#include "store/url.h"

enum { DEFAULT_TIMEOUT_MS = 60000, MOST_ARGUMENTS = 8, TEXT_TYPE = 25 };

typedef struct {
    lp_sql_catalog sql;
    const char *uri; /* without the user and the password */
    const char *user;
    const char *password;
    int64_t timeout_ms;
} postgres_catalog;

static lp_status fail(const postgres_catalog *catalog, lp_status status, const char *said,
                      lp_error *err)
{
    lp_error_set(err, "cannot use the catalog %s: %.*s", catalog->sql.base.label,
                 (int)strcspn(said, "\n"), said);
    return status;
}

static void ignore_notice(void *argument, const char *message)
{
    (void)argument;
    (void)message;
}

/* libpq would wait for ever on a server that has gone silent. */
static bool await_result(const postgres_catalog *catalog, PGconn *connection)
{
    while (PQconsumeInput(connection) && PQisBusy(connection)) {
        struct pollfd input = {.fd = PQsocket(connection), .events = POLLIN};
        const int ready = poll(&input, 1, (int)catalog->timeout_ms);
        if (ready == 0 || (ready < 0 && errno != EINTR)) {
            return false;
        }
    }
    return true;
}

/* What a write's error says of its fate. Only a server that lives on has surely rolled back. */
static lp_status fate_of_write(const PGresult *result)
{
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!severity || !state || strcmp(severity, "ERROR") != 0 || lp_starts_with(state, "08") ||
        strcmp(state, "40003") == 0) {
        return LP_OUTCOME_UNKNOWN;
    }
    return lp_starts_with(state, "40") ? LP_CONFLICT : LP_IO;
}

static lp_status collect(const postgres_catalog *catalog, PGresult *result,
                         lp_catalog_query *statement, lp_error *err)
{
    if (PQresultStatus(result) == PGRES_COMMAND_OK) {
        statement->rows_changed = strtoll(PQcmdTuples(result), NULL, 10);
        return LP_OK;
    }
    if (PQresultStatus(result) != PGRES_TUPLES_OK) {
        return fail(catalog, statement->is_write ? fate_of_write(result) : LP_IO,
                    PQresultErrorMessage(result), err);
    }
    for (int row = 0; row < PQntuples(result); row++) {
        for (int column = 0; column < PQnfields(result); column++) {
            const char *cell = lp_arena_text(statement->arena, PQgetvalue(result, row, column));
            LP_TRY_ALLOC(cell && LP_PUSH(statement->arena, &statement->cells, cell), err);
        }
    }
    return LP_OK;
}

/* Every result is read: the commit follows the statement's own, and may yet fail. */
static lp_status execute(const postgres_catalog *catalog, PGconn *connection,
                         lp_catalog_query *statement, lp_error *err)
{
    const lp_status lost = statement->is_write ? LP_OUTCOME_UNKNOWN : LP_IO;
    Oid types[MOST_ARGUMENTS];
    for (size_t i = 0; i < LP_COUNT(types); i++) {
        types[i] = TEXT_TYPE;
    }
    if (!PQsendQueryParams(connection, statement->text, (int)statement->argument_count, types,
                           statement->arguments, NULL, NULL, 0)) {
        return fail(catalog, lost, PQerrorMessage(connection), err);
    }
    while (await_result(catalog, connection)) {
        PGresult *result = PQgetResult(connection);
        if (!result) {
            return PQstatus(connection) == CONNECTION_OK
                       ? LP_OK
                       : fail(catalog, lost, PQerrorMessage(connection), err);
        }
        const lp_status status = collect(catalog, result, statement, err);
        PQclear(result);
        LP_TRY(status);
    }
    return fail(catalog, lost, "no answer came within jdbc.request-timeout", err);
}

static lp_status run(const lp_sql_catalog *sql, lp_catalog_query *statement, lp_error *err)
{
    const postgres_catalog *catalog = (const postgres_catalog *)sql;
    /* The URI overrules what precedes it. */
    static const char *const KEYS[] = {
        "connect_timeout", "fallback_application_name", "user", "password",
        "dbname",          "client_encoding",           NULL};
    const char *const values[] = {"10",         "lakepack", catalog->user, catalog->password,
                                  catalog->uri, "UTF8",     NULL};
    PGconn *connection = PQconnectdbParams(KEYS, values, true);
    LP_TRY_ALLOC(connection, err);
    lp_status status;
    if (PQstatus(connection) == CONNECTION_OK) {
        PQsetNoticeProcessor(connection, ignore_notice, NULL);
        status = execute(catalog, connection, statement, err);
    } else {
        status = fail(catalog, LP_IO, PQerrorMessage(connection), err);
        lp_error_note(err, "check the catalog's uri");
    }
    PQfinish(connection);
    return status;
}

/*
 * The "@" that ends the user and password, or NULL. People leave "@", "/" and "?" in passwords
 * unescaped; libpq would take the rest for a host, and quote it in its errors.
 */
static const char *find_end_of_login(const char *authority)
{
    const char *end = NULL;
    bool after_question_mark = false;
    for (const char *at = authority; *at && !(after_question_mark && *at == '='); at++) {
        after_question_mark = *at == '?' || (after_question_mark && *at != '@');
        end = *at == '@' ? at : end;
    }
    return end;
}

static lp_status take_login(postgres_catalog *catalog, const char **authority, lp_error *err)
{
    lp_catalog *base = &catalog->sql.base;
    catalog->user = lp_catalog_setting(base, "jdbc.user");
    catalog->password = lp_catalog_setting(base, "jdbc.password");
    const char *start = *authority;
    const char *end = find_end_of_login(start);
    if (!end) {
        return LP_OK;
    }
    const char *colon = memchr(start, ':', (size_t)(end - start));
    const lp_cursor user = lp_cursor_of(start, (size_t)((colon ? colon : end) - start));
    LP_TRY_ALLOC(catalog->user = lp_url_decode(&base->arena, user, false), err);
    if (colon) {
        const lp_cursor password = lp_cursor_of(colon + 1, (size_t)(end - colon - 1));
        LP_TRY_ALLOC(catalog->password = lp_url_decode(&base->arena, password, false), err);
    }
    *authority = end + 1;
    return LP_OK;
}

static lp_status parse_uri(postgres_catalog *catalog, lp_error *err)
{
    lp_catalog *base = &catalog->sql.base;
    const char *place = strstr(lp_catalog_setting(base, "uri"), "://");
    PQconninfoOption *parsed = NULL;
    if (place) {
        place += strlen("://");
        LP_TRY(take_login(catalog, &place, err));
        const int length = (int)strcspn(place, "?");
        const char *query;
        LP_TRY(lp_sql_catalog_read_query(&catalog->sql, place + length, &query, err));
        base->label = lp_arena_format(&base->arena, "postgresql://%.*s", length, place);
        LP_TRY_ALLOC(base->label, err);
        LP_TRY_ALLOC(catalog->uri = lp_arena_format(&base->arena, "%s%s", base->label, query), err);
        parsed = PQconninfoParse(catalog->uri, NULL);
    }
    if (!parsed) { /* libpq's own message would quote it */
        return lp_fail(err, LP_USAGE,
                       "the URI is not postgresql://USER:PASSWORD@HOST:PORT/DATABASE, or has a "
                       "parameter that libpq does not know; percent-encode special characters");
    }
    PQconninfoFree(parsed);
    return LP_OK;
}

static lp_status open_catalog(lp_catalog *base, lp_error *err)
{
    postgres_catalog *catalog = (postgres_catalog *)base;
    catalog->sql.run = run;
    catalog->timeout_ms = DEFAULT_TIMEOUT_MS;
    LP_TRY(lp_catalog_seconds(base, "jdbc.request-timeout", &catalog->timeout_ms, err));
    LP_TRY(parse_uri(catalog, err));
    return lp_sql_catalog_start(
        &catalog->sql,
        "SELECT lower(attname) FROM pg_attribute WHERE attrelid = to_regclass('iceberg_tables')",
        err);
}

const lp_catalog_backend lp_postgres_backend = {
    .size = sizeof(postgres_catalog),
    .open = open_catalog,
    .ops = {.list = lp_sql_catalog_list,
            .list_heads = lp_sql_catalog_list_heads,
            .load = lp_sql_catalog_load,
            .commit = lp_sql_catalog_commit,
            .register_table = lp_sql_catalog_register},
};
