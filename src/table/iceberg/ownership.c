/*
 * ownership.c: the metadata files in a table's folder that its own metadata does not name.
 *
 * Most are its own past, which has dropped out of its log. But one may be another table's, or
 * show that this one has moved on in another catalog; and then files that look unreferenced are
 * not.
 */
#include <strings.h>

#include "base/ascii.h"
#include "base/units.h"
#include "catalog/metadata_file.h"
#include "store/location.h"
#include "table/iceberg/vacuum.h"

/* Writers put the UUID near the start, which saves parsing a long history many times over. */
enum { HEAD_SIZE = 1024 };

typedef enum { OURS, ANOTHER_TABLES, CONTINUES_OURS, UNREADABLE } owner;

typedef struct {
    const lp_listed *file;
    int64_t number;
    owner owner;
} stranger;

typedef struct {
    const lp_ice_table *table;
    lp_survey *survey;
    const char *folder; /* the key of the one that holds the table's current metadata file */
    int64_t number;     /* of that file; -1 if it has none */
    int64_t hinted;     /* where readers start to probe for it; INT64_MAX without a hint */
    LP_LIST(stranger) strangers;
} inquiry;

static bool starts_with_our_uuid(const inquiry *q, const char *location)
{
    static const char key[] = "\"table-uuid\"";
    lp_store *store = q->table->base.store;
    const char *uuid = q->table->metadata.uuid;
    lp_buffer head = {0};
    lp_error ignored;
    int64_t size;
    bool is_ours = false;
    if (uuid && store->ops->read(store, location, 0, HEAD_SIZE, &head, &size, &ignored) == LP_OK) {
        const char *at = strstr(lp_buffer_string(&head), key);
        if (at) {
            at += strlen(key);
            at += strspn(at, " \t\r\n:");
            is_ours = at[0] == '"' && strncasecmp(at + 1, uuid, strlen(uuid)) == 0;
        }
    }
    lp_buffer_release(&head);
    return is_ours;
}

/*
 * One number ahead is a commit under way, or one that failed. Two ahead was built on a commit that
 * our catalog never saw, unless both came after we looked.
 */
static bool is_far_ahead(const inquiry *q, const stranger *s)
{
    return q->number >= 0 && s->number > q->number + 1 &&
           s->file->modified_ms < q->survey->retention->now_ms;
}

static owner owner_of(const inquiry *q, const stranger *s, const lp_json *json)
{
    const lp_ice_metadata *ours = &q->table->metadata;
    if (!lp_json_get(json, "format-version")) {
        return UNREADABLE;
    }
    /* Early tables had no UUID, and may have been given one since. */
    const char *uuid = lp_json_text_or(json, "table-uuid", NULL);
    if (uuid && (!ours->uuid || strcasecmp(uuid, ours->uuid) != 0)) {
        return ANOTHER_TABLES;
    }
    const bool is_later = lp_json_integer_or(json, "last-updated-ms", 0) > ours->updated_ms;
    return is_far_ahead(q, s) && is_later ? CONTINUES_OURS : OURS;
}

static lp_status find_owner(void *argument, size_t index, lp_error *err)
{
    const inquiry *q = argument;
    stranger *s = &q->strangers.items[index];
    LP_TRY(lp_check_cancelled(q->table->base.context, err));
    if (!is_far_ahead(q, s) && starts_with_our_uuid(q, s->file->location)) {
        s->owner = OURS;
        return LP_OK;
    }
    lp_arena scratch = {0};
    lp_json *json;
    const lp_status status =
        lp_metadata_file_read(q->table->base.store, s->file->location, &scratch, &json, err);
    s->owner = status == LP_OK ? owner_of(q, s, json) : UNREADABLE;
    lp_arena_release(&scratch);
    return status == LP_CORRUPT || status == LP_NOT_FOUND ? LP_OK : status;
}

static lp_status read_hint(inquiry *q, lp_error *err)
{
    const lp_table *base = &q->table->base;
    const char *location = lp_location_join(&q->survey->arena, base->location, LP_ICE_VERSION_HINT);
    LP_TRY_ALLOC(location, err);
    lp_buffer text = {0};
    const lp_status status = base->store->ops->get(base->store, location, &text, err);
    const char *digits = lp_arena_copy(&q->survey->arena, lp_cursor_trim(lp_buffer_bytes(&text)));
    lp_buffer_release(&text);
    LP_TRY(status == LP_NOT_FOUND ? LP_OK : status);
    LP_TRY_ALLOC(digits, err);
    if (lp_parse_integer(digits, &q->hinted, err) != LP_OK) {
        q->hinted = INT64_MAX;
    }
    return LP_OK;
}

static lp_status keep(inquiry *q, const stranger *s, int64_t until_ms, lp_error *err)
{
    return lp_survey_add(q->survey, s->file->location, LP_KIND_METADATA, until_ms, NULL, err);
}

/*
 * A copy of a table still names the original's folder and files. Vacuuming it would delete what the
 * original retains, and the original's current metadata file as an orphan.
 */
static lp_status settle_namesake(inquiry *q, const stranger *s, lp_error *err)
{
    if (lp_location_below(q->survey->identifier.root, q->folder)) {
        return keep(q, s, LP_FOREVER, err);
    }
    return lp_fail(err, LP_REFUSED,
                   "%s seems to be a copy of %s, whose folder and files it still names: vacuum the "
                   "original instead",
                   q->table->metadata.stored.metadata_location, s->file->location);
}

static lp_status settle_own(inquiry *q, const stranger *s, lp_error *err)
{
    const char *current = q->table->metadata.stored.metadata_location;
    if (strcmp(lp_location_name(s->file->key), lp_location_name(current)) == 0) {
        return settle_namesake(q, s, err);
    }
    const lp_retention *retention = q->survey->retention;
    int64_t number;
    const bool is_probed =
        lp_metadata_file_classify(s->file->key, &number) == LP_METADATA_NAME_COUNTED &&
        number >= q->hinted;
    if (is_probed || (q->number >= 0 && s->number > q->number)) {
        return keep(q, s, LP_FOREVER, err);
    }
    /* No commit under way can have a number below the table's, so the orphan age has no part. */
    if (retention->expiry == LP_EXPIRY_PLANNED && s->number >= 0 && s->number < q->number &&
        lp_location_below(q->folder, s->file->key) == lp_location_name(s->file->key)) {
        return keep(q, s, lp_time_after(s->file->modified_ms, retention->retain_ms), err);
    }
    return LP_OK;
}

static lp_status settle(inquiry *q, const stranger *s, lp_error *err)
{
    lp_survey *survey = q->survey;
    const char *location = s->file->location;
    switch (s->owner) {
    case OURS:
        break;
    case ANOTHER_TABLES:
        survey->shared_with =
            lp_arena_format(&survey->arena, "%s has another table's table-uuid", location);
        return survey->shared_with ? LP_OK : lp_no_memory(err);
    case CONTINUES_OURS:
        return lp_fail(err, LP_REFUSED,
                       "%s is a later state of this table than the catalog's, %s: it seems to be "
                       "in use through another catalog",
                       location, lp_location_name(q->table->metadata.stored.metadata_location));
    case UNREADABLE:
        LP_TRY(lp_survey_note(survey, err, "%s is kept: it cannot be read to learn whose it is",
                              location));
        return keep(q, s, LP_FOREVER, err);
    }
    return settle_own(q, s, err);
}

lp_status lp_ice_check_ownership(lp_table *base, const lp_listing *listing, lp_survey *survey,
                                 lp_error *err)
{
    inquiry q = {.table = lp_ice_table_of(base), .survey = survey};
    const char *current = q.table->metadata.stored.metadata_location;
    lp_metadata_file_classify(current, &q.number);
    LP_TRY_ALLOC(q.folder = lp_location_parent(&survey->arena, current), err);
    LP_TRY(lp_identify_folder(&survey->identifier, q.folder, &q.folder, err));
    for (size_t i = 0; i < listing->files.count; i++) {
        stranger s = {.file = lp_listing_at(listing, i)};
        if (lp_metadata_file_classify(s.file->key, &s.number) != LP_METADATA_NAME_OTHER &&
            !s.file->is_link && !lp_survey_find(survey, s.file->key) &&
            !lp_survey_is_foreign(survey, s.file->key)) {
            LP_TRY_ALLOC(LP_PUSH(&survey->arena, &q.strangers, s), err);
        }
    }
    if (q.strangers.count == 0) {
        return LP_OK;
    }
    LP_TRY(read_hint(&q, err));
    LP_TRY(lp_parallel_for(lp_store_pool(base->store, base->location, base->context),
                           q.strangers.count, find_owner, &q, err));
    for (size_t i = 0; i < q.strangers.count; i++) {
        LP_TRY(settle(&q, &q.strangers.items[i], err));
    }
    return LP_OK;
}
