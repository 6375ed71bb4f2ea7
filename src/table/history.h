/*
 * history.h: how a table came to be as it is, in no format's terms.
 */
#pragma once

#include "codec/json.h"

typedef enum {
    LP_VERSION_DATA,        /* rows were added, removed or changed */
    LP_VERSION_MAINTENANCE, /* the same rows, in other files */
    LP_VERSION_METADATA,    /* no file was touched */
    LP_VERSION_VACUUM,      /* it records a vacuum */
    LP_VERSION_UNRECORDED,  /* the table does not say */
} lp_version_kind;

/* Texts and objects are NULL, and numbers LP_UNKNOWN, where the table does not say. */
typedef struct {
    int64_t version;
    int64_t parent; /* which need not be retained; LP_VERSION_NONE for a first version */
    int64_t time_ms;
    lp_version_kind kind;
    const char *operation; /* as the format names it */
    const char *engine;

    /* Of data files. Rows are those of the files, and those that deletes hide or stop hiding. */
    int64_t files_added;
    int64_t files_removed;
    int64_t rows_added;
    int64_t rows_removed;
    int64_t files_vacuumed;

    const lp_json *parameters; /* of the operation */
    const lp_json *summary;    /* the writer's own counts */
    const lp_json *record;     /* all that the format keeps: a commitInfo, or a snapshot */

    const char *obstacle; /* why it cannot be restored; only if the options ask */
} lp_version_record;

/* A moment at which a version became the one that readers see. */
typedef struct {
    int64_t time_ms;
    int64_t version;
    bool is_rollback; /* to a version that was there already, so that none was made */
    bool follows_gap; /* since the move before it, there may have been some that are forgotten */
} lp_head_move;

typedef struct {
    const char *name;
    int64_t version;
    bool is_branch; /* else a tag */

    /* LP_UNKNOWN where the table's own setting holds. */
    int64_t max_age_ms;
    int64_t max_version_age_ms;
    int64_t min_versions;
} lp_ref;

/* Versions and moves come oldest first. */
typedef struct {
    LP_LIST(lp_version_record) versions;
    LP_LIST(lp_head_move) moves;
    LP_LIST(lp_ref) refs;
    int64_t version_count;  /* with those that the options left out */
    const char *time_doubt; /* why the times may mislead, or NULL */
} lp_history;

typedef struct {
    size_t limit;         /* the newest versions only; zero for all */
    const int64_t *since; /* unless NULL, the versions that lead up to this one may be left out */
    bool find_obstacles;
} lp_history_options;

/* What a restore would do beside exchanging files. */
typedef struct {
    bool changes_table;
    lp_texts notes; /* what becomes of the schema and the settings, where that matters */
} lp_restore_outlook;

/* A record in which nothing is known. */
lp_version_record lp_version_record_of(int64_t version);

/* The obstacle of a version that lacks files. NULL when out of memory. */
const char *lp_history_missing_files(int64_t count, lp_arena *arena);

/* The version that readers saw at a time. LP_NOT_FOUND if the table no longer knows. */
lp_status lp_history_version_at(const lp_history *history, int64_t time_ms, int64_t *out,
                                lp_error *err);

typedef LP_LIST(const lp_version_record *) lp_version_list;

/* How the ancestries of two versions differ, each newest first. */
typedef struct {
    lp_version_list left;    /* the first version's alone */
    lp_version_list reached; /* the second version's alone */
    bool is_complete;        /* false if expired versions hide where the two part */
} lp_history_route;

lp_status lp_history_find_route(const lp_history *history, int64_t from, int64_t to,
                                lp_arena *arena, lp_history_route *out, lp_error *err);

/* The version and its retained ancestors, newest first. */
lp_status lp_history_ancestry(const lp_history *history, int64_t version, lp_arena *arena,
                              lp_version_list *out, lp_error *err);
