/*
 * survey.h: what a table reaches and for how long, in no format's terms.
 *
 * A format names each file that it knows of, with the time until which it is needed if nobody
 * changes the table. A file that is named several times, in whatever spellings, is needed until the
 * latest of those times: so to name a file once more can only keep it longer.
 */
#pragma once

#include "store/identity.h"
#include "store/listing.h"
#include "table/table.h"

#define LP_FOREVER INT64_MAX
#define LP_NOT_NEEDED INT64_MIN

/* A time and a duration that is not negative. What is beyond counting is LP_FOREVER. */
static inline int64_t lp_time_after(int64_t time_ms, int64_t duration_ms)
{
    return time_ms > LP_FOREVER - duration_ms ? LP_FOREVER : time_ms + duration_ms;
}

/* What a table's own properties ask for; LP_UNKNOWN where they do not say. */
struct lp_retention_rules {
    int64_t retain_ms;
    int64_t keep_last;
};

/* LP_CONFLICT if they differ: what was planned under the one may be unsafe under the other. */
lp_status lp_retention_rules_check_same(const lp_retention_rules *before,
                                        const lp_retention_rules *now, lp_error *err);

typedef enum {
    LP_EXPIRY_NONE,      /* every version stays */
    LP_EXPIRY_PLANNED,   /* what would expire is to be found */
    LP_EXPIRY_COMMITTED, /* LP_CHANGE_EXPIRE is done: what a commit must expire, and has not, stays
                          */
} lp_expiry;

typedef struct {
    lp_expiry expiry;
    int64_t now_ms; /* one instant for a whole run */
    int64_t retain_ms;
    int64_t keep_last;
    bool drops_bookmarks; /* a streaming writer's record of its progress may expire */

    /* If there are any, only these versions expire, each once it is older than the retention. */
    LP_LIST(int64_t) chosen;
} lp_retention;

/* In the order of deletion: a file goes before those that tell of it. */
typedef enum {
    LP_KIND_DATA,
    LP_KIND_DELETES,
    LP_KIND_CHANGES,
    LP_KIND_STATISTICS,
    LP_KIND_MANIFEST,
    LP_KIND_MANIFEST_LIST,
    LP_KIND_METADATA,
    LP_KIND_LOG,
    LP_KIND_CHECKPOINT,
    LP_KIND_ORPHAN,   /* nothing names it */
    LP_KIND_CHECKSUM, /* Hadoop's, of a file that goes */
    LP_KIND_COUNT,
} lp_file_kind;

typedef struct {
    const char *key;
    const char *location; /* one that the store takes */
    size_t place;         /* among the survey's references */
    int64_t until_ms;
    lp_file_kind kind;
    bool is_live;    /* it holds rows or deletes of the current version */
    bool holds_keys; /* it is an equality delete file */
} lp_reference;

typedef struct {
    int64_t version;
    int64_t committed_ms;
    bool expires; /* LP_CHANGE_EXPIRE removes it */
} lp_surveyed_version;

/* Versions that cannot be restored without a file. Where there are spans, versions ascend. */
typedef struct {
    const lp_reference *files[2]; /* the second may be NULL */
    int64_t first;
    int64_t last;
} lp_span;

/* It is used by one thread at a time. Zero is closed. */
struct lp_survey {
    const lp_retention *retention; /* borrowed */
    lp_identifier identifier;
    lp_arena arena;

    lp_map references;                     /* key to lp_reference */
    LP_LIST(lp_surveyed_version) versions; /* those that the metadata can give, oldest first */
    LP_LIST(lp_span) spans;
    lp_texts aged_refs; /* the branches and tags that LP_CHANGE_EXPIRE removes */

    lp_texts write_folders;   /* the keys of those that the table's properties send files to */
    lp_texts visible_folders; /* how the names start of those that only look hidden */
    lp_map foreign_folders;   /* key to the reason that nothing below it may be deleted */
    const char *shared_with;  /* if orphans cannot be told from another table's files, why */
    lp_texts notes;           /* why less is deleted than one might expect */
};

/* The work of LP_CHANGE_EXPIRE and LP_CHANGE_VACUUMED. */
struct lp_vacuum_step {
    lp_survey *survey; /* of this lp_table. The commit unmarks what it does not expire after all. */
    int64_t files;     /* to be deleted; afterwards, deleted */
    int64_t bytes;
    bool is_complete; /* afterwards: all went as planned */
};

/* Starts an empty survey of the table at `root`. Close it after a failure too. */
lp_status lp_survey_open(lp_survey *survey, lp_store *store, const char *root,
                         const lp_retention *retention, lp_error *err);
void lp_survey_close(lp_survey *survey);

/* Names a file. `out` may be NULL. */
lp_status lp_survey_add(lp_survey *survey, const char *location, lp_file_kind kind,
                        int64_t until_ms, lp_reference **out, lp_error *err);

/* Copies the key. The reason must last as long as the survey. */
lp_status lp_survey_add_foreign(lp_survey *survey, lp_cursor key, const char *reason,
                                lp_error *err);

/* Copies the names, in place of any others. */
lp_status lp_survey_set_aged_refs(lp_survey *survey, const lp_texts *names, lp_error *err);

lp_status lp_survey_note(lp_survey *survey, lp_error *err, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* NULL if the table does not name it. */
static inline const lp_reference *lp_survey_find(const lp_survey *survey, const char *key)
{
    return lp_map_get(&survey->references, key);
}

static inline const lp_reference *lp_survey_at(const lp_survey *survey, size_t index)
{
    return survey->references.entries[index].value;
}

static inline bool lp_survey_needs(const lp_survey *survey, int64_t until_ms)
{
    return until_ms > survey->retention->now_ms;
}

/* Whether a file lies, at any depth, in a foreign folder. */
bool lp_survey_is_foreign(const lp_survey *survey, const char *key);
