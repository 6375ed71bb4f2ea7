/*
 * vacuum.h: Iceberg's part in a vacuum: which snapshots expire (expiry.c), what snapshots reach
 * (reach.c), whose metadata files lie in the folder (ownership.c), and the commit (expire.c).
 */
#pragma once

#include "table/iceberg/state.h"
#include "table/survey.h"

#define LP_ICE_VERSION_HINT "metadata/version-hint.text"

/* LP_REFUSED unless a table in this state may be vacuumed. */
lp_status lp_ice_read_retention(const lp_ice_metadata *metadata, lp_retention_rules *out,
                                lp_error *err);

typedef struct {
    int64_t *until_ms; /* for each snapshot, in the table's order */
    lp_texts aged_refs;
    const lp_ice_snapshot *bookmark; /* one that alone keeps a snapshot from expiring, or NULL */
} lp_ice_expiry;

/*
 * Applies the specification's "Snapshot Retention Policy", without I/O. Unless `may_age` is NULL,
 * only the references that it names can be too old.
 */
lp_status lp_ice_plan_expiry(const lp_ice_metadata *metadata, const lp_retention *retention,
                             const lp_texts *may_age, lp_arena *arena, lp_ice_expiry *out,
                             lp_error *err);

/* As in lp_table_ops. */
lp_status lp_ice_retention(lp_table *base, lp_retention_rules *out, lp_error *err);
lp_status lp_ice_survey(lp_table *base, lp_survey *survey, lp_error *err);
lp_status lp_ice_check_ownership(lp_table *base, const lp_listing *listing, lp_survey *survey,
                                 lp_error *err);
lp_status lp_ice_expire(lp_ice_table *table, const lp_change *change, lp_commit_result *out,
                        lp_error *err);
