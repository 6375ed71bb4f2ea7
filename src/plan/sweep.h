/*
 * sweep.h: which of the files that were listed a vacuum deletes. Nothing here does I/O.
 */
#pragma once

#include "table/survey.h"

typedef enum { LP_FATE_PLANNED, LP_FATE_SPARED, LP_FATE_DELETED, LP_FATE_FAILED } lp_fate;

typedef struct {
    const lp_listed *file;
    const lp_listed *subject;  /* the file whose checksum it is; else the file itself */
    const lp_reference *named; /* NULL if the table does not name it */
    lp_file_kind kind;
    lp_fate fate;
    const char *failure;
} lp_doomed;

/* What comes of age on one day, UTC. */
typedef struct {
    int64_t day;
    int64_t at_ms; /* when the last of it does */
    int64_t files;
    int64_t bytes;
} lp_upcoming;

/* A file that would go but for a doubt. */
typedef struct {
    const char *location;
    const char *reason;
} lp_doubted;

/* Set the first six members, and leave the rest zero. */
typedef struct {
    const lp_survey *survey; /* both are borrowed */
    const lp_listing *listing;
    bool takes_orphans;
    int64_t orphan_age_ms;
    const char *orphan_folder; /* the key of the only one in which orphans go; may be NULL */
    bool keeps_unnamed_data;   /* the folder's writer from before the table may still be at work */

    lp_arena arena;
    LP_LIST(lp_doomed) doomed;     /* in the order of deletion: by kind, then by name */
    LP_LIST(lp_upcoming) upcoming; /* by day */
    LP_LIST(lp_doubted) doubted;
    lp_texts live_elsewhere; /* live files outside the root, which no listing vouches for */
} lp_sweep;

/* LP_REFUSED if the listing does not fit the table. Release the sweep after a failure too. */
lp_status lp_sweep_plan(lp_sweep *sweep, lp_error *err);

/* Spares each doomed file that `later`, a survey of the table as it now is, needs or may need. */
lp_status lp_sweep_spare(lp_sweep *sweep, const lp_survey *later, lp_error *err);

typedef enum {
    LP_VERSION_STAYS,
    LP_VERSION_GOES,
    LP_VERSION_WAS_GONE, /* it lacked a file already */
} lp_version_fate;

/*
 * What becomes of each of the survey's versions, by the loss of the doomed files that have the fate
 * `counted`, and by the expiry if `with_expiry`.
 */
lp_status lp_sweep_version_fates(lp_sweep *sweep, lp_fate counted, bool with_expiry,
                                 const lp_version_fate **out, lp_error *err);

void lp_sweep_release(lp_sweep *sweep);
