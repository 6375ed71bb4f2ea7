/*
 * table.h: one interface over every kind of table.
 *
 * An lp_table is one version of a table, and stays that version: after a commit, reopen it to see
 * the result. It is used by one thread at a time. All that it hands out (schemas, partitions,
 * delete files) lives until it is closed, unless a function says otherwise.
 *
 * The layers above never ask which format a table has. What differs is declared in lp_table.
 */
#pragma once

#include "model/layout.h"
#include "model/row_rule.h"
#include "model/task.h"
#include "model/write_spec.h"
#include "store/listing.h"
#include "store/store.h"
#include "table/history.h"
#include "table/inspection.h"
#include "table/stamp.h"

typedef struct lp_filter lp_filter; /* in model/predicate.h */

/* These are in survey.h. */
typedef struct lp_retention_rules lp_retention_rules;
typedef struct lp_survey lp_survey;
typedef struct lp_vacuum_step lp_vacuum_step;

/* In place of a version: the newest one; none, as in an Iceberg table without a snapshot. */
#define LP_VERSION_HEAD INT64_MIN
#define LP_VERSION_NONE INT64_C(-1)

/* `file`, its location, statistics and array of deletes last for the call. Calls never overlap. */
typedef lp_status (*lp_file_visitor)(void *argument, const lp_data_file *file, lp_error *err);

typedef struct {
    bool with_stats; /* fill lp_data_file.columns */

    /* A hint, or NULL: the files of partitions that it rules out may be passed over. */
    const lp_filter *filter;
} lp_scan_options;

/* The size of a table's own bookkeeping, and what LP_CHANGE_TIDY would do about it. */
typedef struct {
    const char *kind; /* what the files are, in the plural: "manifests", "log files" */
    int64_t files;    /* those that a reader opens to plan this version */
    int64_t bytes;
    int64_t versions;           /* snapshots or log entries retained */
    int64_t checkpoint_version; /* LP_VERSION_NONE where there is none */
    int64_t files_to_tidy;      /* zero if tidying would change nothing */
    const char *tidy_note;      /* what tidying would do, or why it is not needed */
} lp_metadata_summary;

typedef enum {
    LP_CHANGE_APPEND,  /* add new rows */
    LP_CHANGE_REPLACE, /* swap files for others that hold the same live rows */
    LP_CHANGE_TIDY,    /* rewrite manifests, or write a checkpoint */
    LP_CHANGE_ALTER,   /* change the layout or the properties, and no file */
    LP_CHANGE_DROP,    /* replace files by nothing, and so lose their rows */
    LP_CHANGE_RESTORE, /* go back to another version; any concurrent commit is a conflict */

    /* Before and after a vacuum's deletion. Neither deletes a file, and either may be nothing. */
    LP_CHANGE_EXPIRE,
    LP_CHANGE_VACUUMED,
} lp_change_kind;

/* Part of a replace, which is committed or dropped as a whole. */
typedef struct {
    const lp_task_result *result; /* whose inputs came from a scan of this lp_table */
    const lp_order *order;        /* of the outputs that are ordered; may be NULL */
    const char *conflict;         /* set by the commit: why it was dropped, or NULL */
    bool has_failed;              /* and that was a failure of the store, not another writer */
} lp_replacement;

typedef struct {
    lp_change_kind kind;
    lp_file_list appended;
    lp_replacement *replacements;
    size_t replacement_count;
    const lp_alteration *alteration;
    const lp_vacuum_step *vacuum;
    lp_table *restored;       /* another version of this table, from `reopen` */
    lp_properties parameters; /* of the command, for the table's history */

    lp_stamp stamp;   /* set with an append, which then needs no file, or with a drop */
    bool obeys_rules; /* the appended rows were held to this version's schema and row rules */
} lp_change;

typedef struct {
    bool changed;    /* false if there was nothing to do */
    int64_t version; /* the table's version afterwards */
    int attempts;
    int64_t delete_files_removed; /* delete files and vectors that no longer apply */
    int64_t metadata_files_removed;
    int64_t metadata_files_added;
} lp_commit_result;

/* How a run takes hold of a table that swaps its files. */
typedef struct {
    const char *work_dir; /* for the journal and the replaced files; NULL for the usual place */
    const char *output;   /* unless NULL, a replace writes here, and leaves the table alone */
    bool changes;         /* else it only looks */
} lp_claim_request;

typedef struct {
    /* Opens another version of the same table, or LP_VERSION_HEAD as it now is. */
    lp_status (*reopen)(lp_table *table, int64_t version, lp_table **out, lp_error *err);

    /* Visits the live data files, each with the deletes that apply to it. */
    lp_status (*scan)(lp_table *table, const lp_scan_options *options, lp_file_visitor visit,
                      void *argument, lp_error *err);

    lp_status (*summarize)(lp_table *table, lp_metadata_summary *out, lp_error *err);

    /* LP_REFUSED, naming the cause, unless we can change this table safely. Writes nothing. */
    lp_status (*check_writable)(lp_table *table, lp_error *err);

    /* How its data files are read and written. It works on a table that is not writable, too. */
    lp_status (*write_spec)(lp_table *table, lp_write_spec *out, lp_error *err);

    /*
     * Commits a change, planned on this version, on top of whatever has been committed since.
     * It may be called several times; our own earlier commits are then among the concurrent ones.
     *
     * A table that `swaps_files` moves the outputs that it commits, and updates their `location`.
     *
     * Concurrent appends never fail it. A replacement whose inputs were removed or gained deletes
     * is dropped and marked, and the others are committed.
     *
     * LP_CONFLICT: nothing could be committed.
     * LP_OUTCOME_UNKNOWN: the commit may have landed, or still may. Delete nothing.
     * Any other failure: the commit did not happen, and the change's new files are the caller's
     * to delete. Once a commit has landed, nothing that follows it is reported as a failure.
     */
    lp_status (*commit)(lp_table *table, lp_change *change, lp_commit_result *out, lp_error *err);

    /*
     * Fails as committing the alteration would, and writes nothing. `*upgrade` says in words how
     * the table's protocol would rise, which may shut other writers out; NULL if it would not.
     */
    lp_status (*check_alteration)(lp_table *table, const lp_alteration *alteration,
                                  const char **upgrade, lp_error *err);
    /* Of the newest version. The result lives in `arena`, and borrows from the table too. */
    lp_status (*history)(lp_table *table, const lp_history_options *options, lp_arena *arena,
                         lp_history *out, lp_error *err);

    /*
     * LP_REFUSED, naming the cause, unless the format lets this version be taken back to `target`.
     * It writes nothing, and leaves looking for the target's files to the caller.
     */
    lp_status (*check_restore)(lp_table *table, lp_table *target, lp_arena *arena,
                               lp_restore_outlook *out, lp_error *err);

    /* LP_REFUSED, naming the cause, unless this table may be vacuumed. */
    lp_status (*retention)(lp_table *table, lp_retention_rules *out, lp_error *err);

    /*
     * Fills an open survey of the newest version. It fails unless all that the retention keeps was
     * read in full. It works on a table that is not writable, too.
     */
    lp_status (*survey)(lp_table *table, lp_survey *survey, lp_error *err);

    /*
     * Finds out whose the listed Iceberg metadata files are that the survey does not name. NULL if
     * none can be this table's own.
     */
    lp_status (*check_ownership)(lp_table *table, const lp_listing *listing, lp_survey *survey,
                                 lp_error *err);

    /* A stamp's value as of the table's opening. NULL if the format has no place for stamps. */
    lp_status (*read_stamp)(lp_table *table, const char *name, int64_t *out, lp_error *err);

    /* These three are NULL unless the table `swaps_files`. */

    /*
     * Comes before any change, and holds for the versions that are reopened from this one. A claim
     * that changes shuts other runs out (LP_CONFLICT) and settles an interrupted commit: reopen the
     * table after it. `notes` gains what the user should know.
     */
    lp_status (*claim)(lp_table *table, const lp_claim_request *request, lp_arena *arena,
                       lp_texts *notes, lp_error *err);

    /* Which of a task's inputs another writer has changed, in words; or NULL. Thread-safe. */
    const char *(*find_conflict)(lp_table *table, const lp_file_list *inputs, lp_arena *arena);

    /* Appends those of a task's inputs that are still as they were listed. */
    lp_status (*find_intact)(lp_table *table, const lp_file_list *inputs, lp_arena *arena,
                             lp_file_list *out, lp_error *err);

    /* Visits the files that look like data but are none. Each `obstacle` lasts for the call. */
    lp_status (*scan_strays)(lp_table *table, lp_file_visitor visit, void *argument, lp_error *err);

    /* Both are NULL in a format without manifests. The records borrow from the table. */
    lp_status (*visit_records)(lp_table *table, bool with_details, lp_record_visitor visit,
                               void *argument, lp_error *err);
    lp_status (*list_manifests)(lp_table *table, lp_arena *arena, lp_manifest_records *out,
                                lp_error *err);

    void (*close)(lp_table *table);
} lp_table_ops;

/* A format embeds this as its first member, and fills it when it opens a version. */
struct lp_table {
    const lp_table_ops *ops;
    lp_context *context; /* borrowed */
    lp_store *store;     /* borrowed */

    const char *format;         /* "iceberg", "delta" or "folder", for people */
    const char *format_version; /* "2"; "reader 3, writer 7"; a folder's "parquet" */
    lp_texts features;          /* as the format names them */
    const char *id;             /* its UUID, or NULL */
    const char *location;       /* its root, without a trailing slash */
    int64_t version;            /* a snapshot id or a log version */
    int64_t committed_ms;       /* of this version, or LP_UNKNOWN */

    /* NULL or zero where the format does not record them. */
    const char *description;
    int64_t created_ms;
    int64_t reader_version;
    int64_t writer_version;

    const lp_field *schema;        /* every column that readers see */
    const lp_partition_spec *spec; /* for new data */
    LP_LIST(const lp_partition_spec *) specs;
    lp_partition_set partitions; /* those that scans have met */
    lp_properties properties;
    lp_layout layout;
    lp_row_rules rules;

    /* Set if a commit is the creation of a file, and not a catalog's doing. */
    bool commits_by_file;
    bool commits_are_checked;

    /* Set if no log says which files count, so that a commit moves the files themselves. */
    bool swaps_files;
    bool has_swap_window;          /* readers may then see rows twice, for a moment */
    const char *replaced_location; /* where those that left are kept; both are set by `claim` */

    /* What an alteration may change, beside the properties and the clustering. */
    bool evolves_partitions;
    bool keeps_sort_order;

    /* What the table and its format ask of maintenance. */
    int64_t target_file_size; /* zero if the table does not say */
    const char *append_only;  /* why no rows may be removed, or NULL */
    double purge_ratio;       /* a file with this share of its rows deleted is rewritten */

    /* The properties that make other writers write fewer files, as SQL sets them; or NULL. */
    const char *writer_properties;
};

/* What a new table is made from. Ids and stored names are taken from the schema. */
typedef struct {
    const lp_field *schema;
    const lp_partition_spec *spec;
    lp_properties properties;

    /* Files that exist already, and need have no field ids. The first version holds them all. */
    lp_file_list files;
} lp_table_definition;

/*
 * Opens the newest version of the table at a path or URL, whose format it detects. A plain folder
 * is read from the store (folder/folder.h). LP_NOT_FOUND says what is there instead.
 */
lp_status lp_table_open(lp_context *context, lp_store *store, const char *location, lp_table **out,
                        lp_error *err);

/* The same, but where there is a folder and no Iceberg or Delta table, `*out` is NULL. */
lp_status lp_table_open_versioned(lp_context *context, lp_store *store, const char *location,
                                  lp_table **out, lp_error *err);

/*
 * A number that changes whenever the table at a location does. It comes from listing the table's
 * versions, or a plain folder's files, and reads none of them.
 */
lp_status lp_table_read_head(lp_store *store, const char *location, uint64_t *out, lp_error *err);

/*
 * Makes a table of the named format in one atomic step, and opens it unless `out` is NULL.
 * LP_REFUSED if one is there.
 */
lp_status lp_table_create(lp_context *context, lp_store *store, const char *format,
                          const char *location, const lp_table_definition *definition,
                          lp_table **out, lp_error *err);

/* Scans into a list, whose files live in `arena`, without statistics. */
lp_status lp_table_list_files(lp_table *table, lp_arena *arena, lp_file_list *out, lp_error *err);

/*
 * The same, but each file's `columns` are those of the order's keys, one for one. What the table
 * does not record is unknown in them.
 */
lp_status lp_table_list_bounded_files(lp_table *table, const lp_order *order, lp_arena *arena,
                                      lp_file_list *out, lp_error *err);

/*
 * LP_REFUSED unless the store can decide between our commit and another writer's. Every commit
 * checks this; call it earlier to spare the work. Not for a dry run, since it may try the store
 * out.
 */
lp_status lp_table_check_commits(lp_table *table, lp_error *err);

/* Takes NULL. */
void lp_table_close(lp_table *table);
