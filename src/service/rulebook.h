/*
 * rulebook.h: all policies, and what holds where. Each of these lies over the one before, key by
 * key: the defaults; the catalog's policy in the file, and from the API; the table's, likewise.
 */
#pragma once

#include "base/map.h"
#include "service/policy.h"
#include "service/scope.h"
#include "state/policies.h"

/* What is set at one scope. Either may be NULL. */
typedef struct {
    lp_scope scope;
    const lp_json *from_file;
    const lp_json *from_api; /* only what differs from the file, so that its edits still count */
    bool is_confined;        /* of `from_api` */
} lp_rule;

/* Zero is empty. */
typedef struct {
    lp_arena arena;
    lp_map rules; /* of lp_rule, by the scope's name */
} lp_rulebook;

/* Reads the config's policies, and the stored ones unless NULL. Release it after a failure too. */
lp_status lp_rulebook_load(const lp_served_catalogs *catalogs, const lp_stored_policies *stored,
                           lp_rulebook *out, lp_error *err);

void lp_rulebook_release(lp_rulebook *book);

/* What is set at the scope itself. Running out of memory is sticky. */
lp_json *lp_rulebook_own(const lp_rulebook *book, const lp_scope *scope, lp_arena *arena);

/* Whether the catalog, or any table of it, is switched on. */
bool lp_rulebook_enables_any(const lp_rulebook *book, const lp_served_catalog *catalog);

typedef struct {
    const lp_json *policy; /* over the defaults */
    bool is_chosen;        /* the table's own policy switches it on, so `top` does not apply */
    bool drains_confined;  /* a network named the staging folder */
    bool vacuums_confined; /* a network said how much is kept, and may not lift a guard */
} lp_ruling;

/* `guards_retention` keeps the file's `force` from covering a retention that a network set. */
lp_status lp_rulebook_rule(const lp_rulebook *book, const lp_scope *scope, bool guards_retention,
                           lp_arena *arena, lp_ruling *out, lp_error *err);

/* Checks a policy from the API, and gives what is to be stored of it: NULL for nothing. */
lp_status lp_rulebook_admit(const lp_rulebook *book, const lp_session *session,
                            const lp_scope *scope, const lp_json *written, lp_arena *arena,
                            lp_json **out, lp_error *err);
