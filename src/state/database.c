#include "state/database.h"

#include <errno.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "state/folder.h"
#include "state/schema.h"

enum { BUSY_TIMEOUT_MS = 60000, JOURNAL_ATTEMPTS = 50 };

struct lp_database {
    lp_arena arena;
    const char *path;
    sqlite3 *handle;
};

static lp_status report(const lp_database *database, int code, lp_error *err)
{
    if (code == SQLITE_OK) {
        return LP_OK;
    }
    if (code == SQLITE_NOMEM) {
        return lp_no_memory(err);
    }
    const bool is_latest = database->handle && sqlite3_errcode(database->handle) == code;
    const bool is_damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return lp_fail(err, is_damaged ? LP_CORRUPT : LP_IO, "cannot use the state database %s: %s",
                   database->path,
                   is_latest ? sqlite3_errmsg(database->handle) : sqlite3_errstr(code));
}

/* Runs statements that take no arguments and give no rows. */
static lp_status execute(lp_database *database, const char *sql, lp_error *err)
{
    return report(database, sqlite3_exec(database->handle, sql, NULL, NULL, NULL), err);
}

lp_status lp_database_begin(lp_database *database, lp_database_access access, lp_error *err)
{
    return execute(database, access == LP_DATABASE_WRITES ? "BEGIN IMMEDIATE" : "BEGIN", err);
}

lp_status lp_database_end(lp_database *database, lp_status status, lp_error *err)
{
    if (status == LP_OK) {
        status = execute(database, "COMMIT", err);
    }
    if (!sqlite3_get_autocommit(database->handle)) {
        (void)sqlite3_exec(database->handle, "ROLLBACK", NULL, NULL, NULL);
    }
    return status;
}

int64_t lp_database_last_id(lp_database *database)
{
    return sqlite3_last_insert_rowid(database->handle);
}

int64_t lp_database_rows_changed(lp_database *database)
{
    return sqlite3_changes64(database->handle);
}

static int64_t current_version(void)
{
    int64_t version = 0;
    while (lp_state_migrations[version]) {
        version++;
    }
    return version;
}

static lp_status read_version(lp_database *database, int64_t *out, lp_error *err)
{
    lp_statement query = lp_statement_prepare(database, "PRAGMA user_version");
    *out = lp_statement_step(&query) ? lp_statement_integer(&query, 0) : 0;
    LP_TRY(lp_statement_end(&query, err));
    if (*out < 0 || *out > current_version()) {
        return lp_fail(err, LP_REFUSED,
                       "the state database %s has schema version %" PRId64
                       ", and this lakepack knows up to %" PRId64
                       ": upgrade it, or set LAKEPACK_STATE to another folder",
                       database->path, *out, current_version());
    }
    return LP_OK;
}

/* Reads the version again, since another process may have migrated before we got the lock. */
static lp_status migrate(lp_database *database, lp_error *err)
{
    int64_t version;
    LP_TRY(read_version(database, &version, err));
    for (; lp_state_migrations[version]; version++) {
        LP_TRY(execute(database, lp_state_migrations[version], err));
    }
    char mark[64];
    snprintf(mark, sizeof mark, "PRAGMA user_version = %" PRId64, version);
    return execute(database, mark, err);
}

/* SQLite does not wait for a lock while it changes the journal's mode. */
static lp_status use_write_ahead_log(lp_database *database, lp_error *err)
{
    for (int attempt = 0;; attempt++) {
        const int code =
            sqlite3_exec(database->handle, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
        if (code != SQLITE_BUSY || attempt == JOURNAL_ATTEMPTS) {
            return report(database, code, err);
        }
        lp_clock_back_off(attempt, 2, 200);
    }
}

/*
 * Made here so that it is its owner's alone. Closing a descriptor drops the process's locks on the
 * file, so an existing one is never opened.
 */
static lp_status make_file(const char *folder, const char *path, lp_error *err)
{
    LP_TRY(lp_state_make_folder(folder, err));
    if (mknod(path, S_IFREG | 0600, 0) != 0 && errno != EEXIST && errno != EPERM) {
        return lp_fail(err, LP_IO, "cannot make the state database %s: %s", path, strerror(errno));
    }
    return LP_OK;
}

static lp_status connect_to_file(lp_database *database, bool may_create, lp_error *err)
{
    const char *folder;
    LP_TRY(lp_state_folder(&database->arena, &folder, err));
    /* The dot keeps SQLite from reading "file:" as anything but a name. */
    database->path =
        lp_arena_format(&database->arena, "%s%s/state.db", folder[0] == '/' ? "" : "./", folder);
    LP_TRY_ALLOC(database->path, err);
    if (access(database->path, F_OK) != 0) {
        LP_TRY(may_create
                   ? make_file(folder, database->path, err)
                   : lp_fail(err, LP_NOT_FOUND, "there is no state database %s", database->path));
    }
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    LP_TRY(report(database, sqlite3_open_v2(database->path, &database->handle, flags, NULL), err));
    sqlite3_busy_timeout(database->handle, BUSY_TIMEOUT_MS);

    int64_t version;
    LP_TRY(read_version(database, &version, err));
    LP_TRY(execute(database, "PRAGMA foreign_keys = ON", err));
    if (version == current_version()) {
        return LP_OK;
    }
    LP_TRY(use_write_ahead_log(database, err));
    LP_TRY(lp_database_begin(database, LP_DATABASE_WRITES, err));
    return lp_database_end(database, migrate(database, err), err);
}

lp_status lp_database_open(bool may_create, lp_database **out, lp_error *err)
{
    LP_TRY_ALLOC(*out = lp_alloc_zeroed(1, sizeof **out), err);
    const lp_status status = connect_to_file(*out, may_create, err);
    if (status != LP_OK) {
        lp_database_close(*out);
        *out = NULL;
    }
    return status;
}

void lp_database_close(lp_database *database)
{
    if (database) {
        sqlite3_close(database->handle);
        lp_arena_release(&database->arena);
        lp_free(database);
    }
}

lp_statement lp_statement_prepare(lp_database *database, const char *sql)
{
    lp_statement statement = {.database = database, .next_argument = 1};
    statement.code = sqlite3_prepare_v2(database->handle, sql, -1, &statement.prepared, NULL);
    return statement;
}

void lp_statement_bind_integer(lp_statement *statement, int64_t value)
{
    if (statement->code == SQLITE_OK) {
        statement->code =
            sqlite3_bind_int64(statement->prepared, statement->next_argument++, value);
    }
}

void lp_statement_bind_text(lp_statement *statement, const char *text)
{
    if (statement->code == SQLITE_OK) {
        statement->code = sqlite3_bind_text(statement->prepared, statement->next_argument++, text,
                                            -1, SQLITE_STATIC);
    }
}

void lp_statement_bind_bytes(lp_statement *statement, lp_cursor bytes)
{
    if (statement->code == SQLITE_OK) {
        statement->code = sqlite3_bind_blob64(statement->prepared, statement->next_argument++,
                                              bytes.data, bytes.len, SQLITE_STATIC);
    }
}

bool lp_statement_step(lp_statement *statement)
{
    if (statement->code != SQLITE_OK) {
        return false;
    }
    const int code = sqlite3_step(statement->prepared);
    statement->code = code == SQLITE_ROW || code == SQLITE_DONE ? SQLITE_OK : code;
    return code == SQLITE_ROW;
}

bool lp_statement_is_null(lp_statement *statement, int column)
{
    return sqlite3_column_type(statement->prepared, column) == SQLITE_NULL;
}

int64_t lp_statement_integer(lp_statement *statement, int column)
{
    return sqlite3_column_int64(statement->prepared, column);
}

const char *lp_statement_text(lp_statement *statement, int column)
{
    return (const char *)sqlite3_column_text(statement->prepared, column);
}

lp_cursor lp_statement_bytes(lp_statement *statement, int column)
{
    const void *data = sqlite3_column_blob(statement->prepared, column);
    return lp_cursor_of(data ? data : "",
                        (size_t)sqlite3_column_bytes(statement->prepared, column));
}

void lp_statement_reset(lp_statement *statement)
{
    if (statement->code == SQLITE_OK) {
        statement->code = sqlite3_reset(statement->prepared);
        statement->next_argument = 1;
    }
}

lp_status lp_statement_end(lp_statement *statement, lp_error *err)
{
    const lp_status status = report(statement->database, statement->code, err);
    sqlite3_finalize(statement->prepared);
    statement->prepared = NULL;
    return status;
}

lp_status lp_statement_run(lp_statement *statement, lp_error *err)
{
    (void)lp_statement_step(statement);
    return lp_statement_end(statement, err);
}
