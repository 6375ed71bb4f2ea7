/*
 * parcel.h: what plan, work and commit pass to each other. docs/cluster.md describes the format.
 *
 * A plan's header, each task and each result is a parcel: an object with the format's version, the
 * plan's id and a checksum. Whatever does not check out is LP_REFUSED.
 */
#pragma once

#include "ops/call.h"

/* Parcels only ever gain keys. This rises if one must change its meaning. */
enum { LP_PLAN_VERSION = 1 };

/* `kind` is "plan", "task" or "result". Running out of memory is sticky. */
lp_json *lp_parcel_start(const char *kind, const char *plan_id, lp_arena *arena);
void lp_parcel_seal(lp_json *parcel, lp_arena *arena);

/* Checks a parcel, and that it belongs to that plan unless the id is NULL. */
lp_status lp_parcel_check(lp_json *parcel, const char *kind, const char *plan_id, lp_error *err);

typedef LP_LIST(lp_json *) lp_parcels;

/*
 * Reads a file of JSON values, or "-", into the call's scratch arena. A value may be an item, an
 * array of them, or an object that lists them under `list_key`, unless that is NULL.
 */
lp_status lp_parcels_read(lp_call *call, const char *path, const char *list_key, lp_parcels *out,
                          lp_error *err);

/* Sixteen hexadecimal digits. */
lp_json *lp_parcel_hash(uint64_t hash, lp_arena *arena);

/* Tells whether the table's files are still to be written as they were when it was planned. */
lp_status lp_parcel_hash_spec(lp_table *table, lp_arena *arena, const char **out, lp_error *err);

/* Tells a file from any other that a task wrote. It reads the footer. */
lp_status lp_parcel_hash_file(lp_store *store, const char *location, uint64_t *out, lp_error *err);

/* Reopens the call's table if its location is relative, since tasks run in other folders. */
lp_status lp_call_anchor_table(lp_call *call, lp_error *err);
