/*
 * watched.h: what the schedule remembers of each table, in the state database: how it measured,
 * and how each of its chores last went. Tables are named in full, and catalogs by their keys.
 */
#pragma once

#include "state/database.h"

/* In the order that they run in. */
typedef enum {
    LP_CHORE_MEASURE, /* the schedule's own doing, and never a job */
    LP_CHORE_DRAIN,
    LP_CHORE_OPTIMIZE,
    LP_CHORE_VACUUM,
    LP_CHORE_REFRESH,
    LP_CHORE_COUNT,
} lp_chore;

/* Also that of its operation, and of its section in a policy. */
const char *lp_chore_name(lp_chore chore);

/* LP_CHORE_COUNT if there is none of that name. */
lp_chore lp_chore_named(const char *name);

/* Zero is a chore that never had a turn. */
typedef struct {
    int64_t last_turn_ms; /* when it was last queued, or found needless */
    uint64_t settled;     /* stands for a head and arguments that leave nothing to do */
    int64_t failures;     /* in a row */
    int64_t retry_ms;     /* its next turn, whatever the policy's times; or zero */
    const char *error;    /* of the last failure, until it succeeds */
} lp_chore_state;

/* Any number may be LP_UNKNOWN. */
typedef struct {
    uint64_t head;
    int64_t time_ms;    /* LP_UNKNOWN if the table was never measured */
    const char *format; /* then NULL, like the location */
    const char *location;
    int64_t files;
    int64_t bytes;
    int64_t rows;
    int64_t average_file_size;
    int64_t health;
    int64_t reclaimable_bytes;
    bool is_unrewritable; /* a folder that optimize refuses */

    const char *operation; /* the maintenance that had just run, or NULL */
    bool changed;          /* whether that changed the table */
} lp_measurement;

typedef LP_LIST(lp_measurement) lp_measurements;

typedef struct {
    int64_t files_saved; /* by merging */
    int64_t bytes_saved;
    int64_t bytes_reclaimed; /* by deleting */
} lp_savings;

typedef struct {
    const char *name;
    lp_measurement latest;
    lp_savings savings;
    lp_chore_state chores[LP_CHORE_COUNT];
} lp_watched;

typedef LP_LIST(lp_watched) lp_watched_list;

/* A table of which nothing is known yet. */
lp_watched lp_watched_new(const char *name);

/* A catalog's tables in order of name; or, unless `name` is NULL, that one if it is there. */
lp_status lp_watched_load(lp_database *database, const char *catalog, const char *name,
                          lp_arena *arena, lp_watched_list *out, lp_error *err);

typedef struct {
    const char *catalog;
    const char *name;
} lp_watched_id;

/* Adds a table, or brings back one that was missing. The functions below need it to be there. */
lp_status lp_watched_add(lp_database *database, lp_watched_id table, lp_error *err);

/* Hides a table. Its history stays for a while, since a catalog may be only briefly incomplete. */
lp_status lp_watched_mark_missing(lp_database *database, lp_watched_id table, lp_error *err);

lp_status lp_watched_save_chore(lp_database *database, lp_watched_id table, lp_chore chore,
                                const lp_chore_state *state, lp_error *err);

/* Lets the failing chores of a table, or for NULL of all in the catalog, be tried again at once. */
lp_status lp_watched_end_backoff(lp_database *database, const char *catalog, const char *name,
                                 lp_error *err);

lp_status lp_watched_add_savings(lp_database *database, lp_watched_id table,
                                 const lp_savings *savings, lp_error *err);

/* Makes it the table's latest, and adds it to the history, which is kept to a bounded size. */
lp_status lp_watched_record(lp_database *database, lp_watched_id table,
                            const lp_measurement *measurement, lp_error *err);

/* Oldest first, with the time, files, bytes, average size, health and maintenance alone. */
lp_status lp_watched_history(lp_database *database, lp_watched_id table, lp_arena *arena,
                             lp_measurements *out, lp_error *err);
