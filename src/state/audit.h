/*
 * audit.h: the record of what vacuums deleted: a file of JSON lines for each table, in the `audit`
 * folder of the state folder. docs/vacuum.md describes the lines.
 *
 * Lines are only ever appended, under a lock, so processes may share a log. One that a crash tore
 * is passed over, and harms no other.
 */
#pragma once

#include <stdint.h>

#include "base/random.h"
#include "codec/json.h"

/* Lines only ever gain keys. This rises if one must change its meaning. */
enum { LP_AUDIT_VERSION = 1 };

/* One run on one table. */
typedef struct {
    int64_t started_ms;
    const char *engine; /* "lakepack/1.2.3" */

    /* "done", or the code of a failure. NULL if it was killed, or is still running. */
    const char *outcome;
    bool in_table_history; /* the table's own history shows it too */
    int64_t versions_expired;
    int64_t files_deleted;
    int64_t bytes_deleted;
    int64_t files_failed;
} lp_audit_vacuum;

typedef LP_LIST(lp_audit_vacuum) lp_audit_vacuums;

/*
 * The vacuums of the table with this location and id (as lp_table has them; the id may be NULL),
 * oldest first. Without a state folder or a log there are none. It creates nothing.
 */
lp_status lp_audit_list(const char *location, const char *table_id, lp_arena *arena,
                        lp_audit_vacuums *out, lp_error *err);

/* A run being recorded, by one thread at a time. Zero is closed. */
typedef struct {
    lp_arena arena;
    const char *path; /* NULL unless it is open */
    int descriptor;
    char run[LP_UUID_TEXT_SIZE];
} lp_audit;

/* Durably records that a run starts, with `plan` as it is. Close the log after a failure too. */
lp_status lp_audit_begin(lp_audit *audit, const char *location, const char *table_id, lp_json *plan,
                         lp_error *err);

/* Records files that are gone: an array of objects, each with a `size`. It outlasts a kill. */
lp_status lp_audit_add_files(lp_audit *audit, lp_json *files, lp_error *err);

/* Records how the run ended, and makes all of it durable. */
lp_status lp_audit_end(lp_audit *audit, const lp_audit_vacuum *run, lp_error *err);

void lp_audit_close(lp_audit *audit);
