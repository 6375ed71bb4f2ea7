/*
 * target.h: from what a user calls a table to the table: a location, or a name in a catalog.
 *
 * While a target is open, the session's store has its catalog's storage settings.
 */
#pragma once

#include "catalog/catalog.h"
#include "ops/operation.h"
#include "table/table.h"

/* Zero is closed. */
typedef struct {
    lp_catalog *catalog;   /* NULL for a location */
    const char *name;      /* within the catalog, or the location; borrowed */
    bool may_name_catalog; /* its first part may be a mistyped catalog's name */
    bool has_configured_store;
} lp_target;

/* Whether it is a name with * or ?, which stands for several tables. */
bool lp_target_is_pattern(const lp_session *session, const char *table);

/* Whether it is a configured catalog's name, or unless the session is confined a catalog's URI. */
bool lp_target_is_catalog(const lp_session *session, const char *text);

/* Opens the catalog, if there is one. Close the target after a failure too. */
lp_status lp_target_open(const lp_session *session, const char *table, lp_target *out,
                         lp_error *err);

/* Opens the newest version; a folder, from the store. The target must outlive it. */
lp_status lp_target_open_table(const lp_session *session, const lp_target *target, lp_table **out,
                               lp_error *err);

/* The steps of that, for whoever opens a folder in another way. */
typedef struct {
    const char *location;        /* NULL for an Iceberg table that its catalog loads */
    lp_declaration *declaration; /* of a metastore's plain table, without partitions; or NULL */
} lp_whereabouts;

lp_status lp_target_locate(const lp_session *session, const lp_target *target, lp_arena *arena,
                           lp_whereabouts *out, lp_error *err);

/* `*out` is NULL for a folder. */
lp_status lp_target_open_versioned(const lp_session *session, const lp_target *target,
                                   const lp_whereabouts *found, lp_table **out, lp_error *err);

/* Takes a NULL declaration. */
lp_status lp_target_add_partitions(const lp_target *target, lp_declaration *declaration,
                                   lp_arena *arena, lp_error *err);

/*
 * Makes a confined session, in which every catalog has a name: the session's `catalog` alone,
 * named "default" if it is a URI or a folder, or else all that are configured. LP_USAGE if there
 * is none. `config` borrows from the session's; release it after a failure too.
 */
lp_status lp_target_confine(const lp_session *session, lp_config *config, lp_session *out,
                            lp_error *err);

/* What --catalog would take to reach the target again; NULL for none, or if it may hold a secret.
 */
const char *lp_target_public_catalog(const lp_session *session, const lp_target *target);

/* Adds to an LP_NOT_FOUND what else the user may have meant. */
void lp_target_note_catalogs(const lp_session *session, const lp_target *target, lp_error *err);

void lp_target_close(const lp_session *session, lp_target *target);
