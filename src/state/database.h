/*
 * database.h: lakepack's own SQLite database, state.db in the state folder.
 *
 * Processes and threads may share the file, each through a connection of its own. A statement's
 * failures are sticky: bind and step freely, and learn the outcome from lp_statement_end.
 */
#pragma once

#include "base/arena.h"

/* One connection, used by one thread at a time. */
typedef struct lp_database lp_database;

/*
 * Opens the database, making it or bringing its schema up to date. LP_REFUSED if a newer lakepack
 * wrote it. Without `may_create`, an absent one is LP_NOT_FOUND.
 */
lp_status lp_database_open(bool may_create, lp_database **out, lp_error *err);

/* Takes NULL. Undoes a transaction that is still open. */
void lp_database_close(lp_database *database);

/* A reading transaction sees one moment. A writing one also waits for, and holds, the one lock. */
typedef enum { LP_DATABASE_READS, LP_DATABASE_WRITES } lp_database_access;
lp_status lp_database_begin(lp_database *database, lp_database_access access, lp_error *err);

/* Commits if `status` is LP_OK, and else undoes the transaction. Returns the first failure. */
lp_status lp_database_end(lp_database *database, lp_status status, lp_error *err);

/* Of the latest statement that wrote. */
int64_t lp_database_last_id(lp_database *database);
int64_t lp_database_rows_changed(lp_database *database);

typedef struct {
    lp_database *database;
    struct sqlite3_stmt *prepared;
    int next_argument;
    int code;
} lp_statement;

lp_statement lp_statement_prepare(lp_database *database, const char *sql);

/* Each binds the next `?`. Bytes are borrowed until the statement is reset or ends. */
void lp_statement_bind_integer(lp_statement *statement, int64_t value);
void lp_statement_bind_text(lp_statement *statement, const char *text); /* NULL is SQL's null */
void lp_statement_bind_bytes(lp_statement *statement, lp_cursor bytes);

/* True while there is a row. */
bool lp_statement_step(lp_statement *statement);

/* Of the current row, until the next step. */
bool lp_statement_is_null(lp_statement *statement, int column);
int64_t lp_statement_integer(lp_statement *statement, int column);
const char *lp_statement_text(lp_statement *statement, int column); /* NULL for SQL's null */
lp_cursor lp_statement_bytes(lp_statement *statement, int column);

/* Makes it ready for other arguments. */
void lp_statement_reset(lp_statement *statement);

/* Frees it, and reports its first failure. */
lp_status lp_statement_end(lp_statement *statement, lp_error *err);

/* Steps a statement that gives no rows, and ends it. */
lp_status lp_statement_run(lp_statement *statement, lp_error *err);
