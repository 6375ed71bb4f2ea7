/*
 * sqlite.c: the SQL catalog in a file: "sqlite:///relative.db", "sqlite:////absolute.db" or
 * "jdbc:sqlite:path".
 */
#include <sqlite3.h>

#include "catalog/sql.h"

enum { BUSY_TIMEOUT_MS = 30000 };

static lp_status fail(const lp_sql_catalog *catalog, sqlite3 *database, lp_status status,
                      lp_error *err)
{
    return lp_fail(err, status, "cannot use the catalog %s: %s", catalog->base.label,
                   sqlite3_errmsg(database));
}

static lp_status collect(const lp_sql_catalog *catalog, sqlite3_stmt *prepared,
                         lp_catalog_query *statement, lp_error *err)
{
    sqlite3 *database = sqlite3_db_handle(prepared);
    int code;
    while ((code = sqlite3_step(prepared)) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(prepared); i++) {
            const char *text = (const char *)sqlite3_column_text(prepared, i);
            const char *cell = lp_arena_text(statement->arena, text ? text : "");
            LP_TRY_ALLOC(cell && LP_PUSH(statement->arena, &statement->cells, cell), err);
        }
    }
    if (code != SQLITE_DONE) {
        /* After an I/O error, the journal decides on the next open whether the write stands. */
        const bool is_unknown = statement->is_write && code == SQLITE_IOERR;
        return fail(catalog, database, is_unknown ? LP_OUTCOME_UNKNOWN : LP_IO, err);
    }
    statement->rows_changed = sqlite3_changes(database);
    return LP_OK;
}

static lp_status run(const lp_sql_catalog *catalog, lp_catalog_query *statement, lp_error *err)
{
    sqlite3 *database = NULL;
    sqlite3_stmt *prepared = NULL;
    /* Without SQLITE_OPEN_CREATE, a mistyped path is an error and not a new, empty catalog. */
    int code = sqlite3_open_v2(catalog->base.label, &database, SQLITE_OPEN_READWRITE, NULL);
    if (code == SQLITE_OK) {
        sqlite3_busy_timeout(database, BUSY_TIMEOUT_MS);
        code = sqlite3_prepare_v2(database, statement->text, -1, &prepared, NULL);
    }
    for (size_t i = 0; i < statement->argument_count && code == SQLITE_OK; i++) {
        code = sqlite3_bind_text(prepared, (int)i + 1, statement->arguments[i], -1, SQLITE_STATIC);
    }
    const lp_status status = code == SQLITE_OK ? collect(catalog, prepared, statement, err)
                                               : fail(catalog, database, LP_IO, err);
    sqlite3_finalize(prepared);
    sqlite3_close(database);
    return status;
}

/* NULL if the URI names no file. */
static const char *find_path(const char *uri)
{
    static const char JDBC_PREFIX[] = "jdbc:sqlite:";
    if (lp_starts_with(uri, JDBC_PREFIX)) {
        const char *path = uri + strlen(JDBC_PREFIX);
        return lp_starts_with(path, "file:") ? path + strlen("file:") : path;
    }
    const char *rest = strchr(uri, ':');
    return rest && lp_starts_with(rest, ":///") ? rest + strlen(":///") : NULL;
}

static lp_status open_catalog(lp_catalog *base, lp_error *err)
{
    lp_sql_catalog *catalog = (lp_sql_catalog *)base;
    const char *path = find_path(lp_catalog_setting(base, "uri"));
    const size_t length = path ? strcspn(path, "?") : 0;
    if (length == 0) {
        return lp_fail(err, LP_USAGE,
                       "the URI names no file: write sqlite:///relative.db or "
                       "sqlite:////absolute.db");
    }
    /* The dot keeps SQLite from reading "file:" or ":memory:" as anything but a name. */
    const bool is_absolute = path[0] == '/';
    base->label =
        lp_arena_format(&base->arena, "%s%.*s", is_absolute ? "" : "./", (int)length, path);
    LP_TRY_ALLOC(base->label, err);
    const char *for_other_drivers;
    LP_TRY(lp_sql_catalog_read_query(catalog, path + length, &for_other_drivers, err));

    lp_object file;
    if (base->store->ops->stat(base->store, base->label, &file, err) == LP_NOT_FOUND) {
        return lp_fail(
            err, LP_NOT_FOUND, "there is no catalog at %s%s", base->label,
            is_absolute ? "" : " (an absolute path takes four slashes: sqlite:////absolute.db)");
    }
    catalog->run = run;
    return lp_sql_catalog_start(catalog,
                                "SELECT lower(name) FROM pragma_table_info('iceberg_tables')", err);
}

const lp_catalog_backend lp_sqlite_backend = {
    .size = sizeof(lp_sql_catalog),
    .open = open_catalog,
    .ops = {.list = lp_sql_catalog_list,
            .list_heads = lp_sql_catalog_list_heads,
            .load = lp_sql_catalog_load,
            .commit = lp_sql_catalog_commit,
            .register_table = lp_sql_catalog_register},
};
