#include "ops/confine.h"

#include <inttypes.h>

#include "base/ascii.h"
#include "catalog/names.h"

#define HOW_TO_ALLOW "lakepack was started without --allow-short-retention"

/* These move or lift the limit that vacuum's guard holds a request to. */
static const char *const RETENTION_KEYS[] = {
    "history.expire.",
    "gc.enabled",
    "write.metadata.delete-after-commit.",
    "write.metadata.previous-versions-max",
    "delta.deletedFileRetentionDuration",
    "delta.logRetentionDuration",
    "delta.checkpointRetentionDuration",
    "delta.setTransactionRetentionDuration",
    "delta.enableExpiredLogCleanup",
};

/* Engines add such keys faster than a list could follow, so any key with these words counts. */
static const char *const PLACE_WORDS[] = {"path", "location", "io-impl"};

static bool guards_retention(const lp_session *session)
{
    return session->is_confined && !session->allows_short_retention;
}

bool lp_confine_allows(const lp_session *session, const lp_parameter *parameter)
{
    return !session->is_confined || parameter->remote ||
           (parameter->lifts_guard && session->allows_short_retention);
}

static lp_status check_argument(const lp_session *session, const lp_parameter *parameter,
                                const lp_argument *argument, lp_error *err)
{
    const bool is_off = parameter->type == LP_PARAMETER_FLAG && !argument->number;
    if (!argument->given || is_off) {
        return LP_OK;
    }
    if (lp_confine_allows(session, parameter)) {
        const bool names_table = parameter->positional && parameter->type == LP_PARAMETER_TEXT;
        return names_table ? lp_confine_name(session, argument->text, err) : LP_OK;
    }
    if (parameter->lifts_guard) {
        return lp_fail(err, LP_REFUSED, "'%s' would lift a retention guard, and " HOW_TO_ALLOW,
                       parameter->name);
    }
    return lp_fail(err, LP_REFUSED, "'%s' can be given only on the command line", parameter->name);
}

lp_status lp_confine_request(const lp_session *session, const lp_request *request, lp_error *err)
{
    const lp_operation *operation = request->operation;
    if (session->is_confined && !operation->remote) {
        return lp_fail(err, LP_REFUSED, "%s can be run only on the command line", operation->name);
    }
    for (size_t i = 0; operation->parameters[i].name; i++) {
        LP_TRY(check_argument(session, &operation->parameters[i], &request->arguments[i], err));
    }
    return LP_OK;
}

/* Backticks can hide `..`, which a catalog's URL or folder would then follow. */
static lp_status find_dot_part(const char *table, bool *found, lp_error *err)
{
    lp_arena arena = {0};
    lp_texts parts = {0};
    const lp_status status = lp_name_split(table, &arena, &parts, err);
    for (size_t i = 0; i < parts.count; i++) {
        *found |= parts.items[i][strspn(parts.items[i], ".")] == '\0';
    }
    lp_arena_release(&arena);
    return status;
}

lp_status lp_confine_name(const lp_session *session, const char *table, lp_error *err)
{
    if (!session->is_confined) {
        return LP_OK;
    }
    bool leads_outside = table[0] == '.' || strpbrk(table, "/\\");
    LP_TRY(leads_outside ? LP_OK : find_dot_part(table, &leads_outside, err));
    if (leads_outside) {
        return lp_fail(err, LP_REFUSED,
                       "'%s' is a path, and only the tables of the configured catalogs can be "
                       "reached here: name one as catalog.namespace.table",
                       table);
    }
    return LP_OK;
}

lp_status lp_confine_property(const lp_session *session, const char *key, lp_error *err)
{
    /* Without their marks, vacuum takes a converted folder's strays, and a drain repeats rows. */
    if (session->is_confined && lp_starts_with(key, "lakepack.")) {
        return lp_fail(err, LP_REFUSED,
                       "the property '%s' is lakepack's own, and cannot be changed here", key);
    }
    for (size_t i = 0; session->is_confined && i < LP_COUNT(PLACE_WORDS); i++) {
        if (strcasestr(key, PLACE_WORDS[i])) {
            return lp_fail(err, LP_REFUSED,
                           "the property '%s' may say where files go, so it can be changed only "
                           "on the command line",
                           key);
        }
    }
    for (size_t i = 0; guards_retention(session) && i < LP_COUNT(RETENTION_KEYS); i++) {
        if (strcasestr(key, RETENTION_KEYS[i])) {
            return lp_fail(err, LP_REFUSED, "the property '%s' guards retention, and " HOW_TO_ALLOW,
                           key);
        }
    }
    return LP_OK;
}

lp_status lp_confine_versions_kept(const lp_session *session, int64_t asked, int64_t tables_own,
                                   lp_error *err)
{
    if (guards_retention(session) && asked < tables_own) {
        return lp_fail(err, LP_REFUSED,
                       "the table asks to keep %" PRId64 " versions, not %" PRId64
                       ", and " HOW_TO_ALLOW,
                       tables_own, asked);
    }
    return LP_OK;
}

void lp_confine_note_guard(const lp_session *session, lp_error *err)
{
    if (guards_retention(session)) {
        lp_error_note(err, "that is not allowed here, since " HOW_TO_ALLOW);
    }
}
