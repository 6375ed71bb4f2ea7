#include "catalog/expiry_updates.h"

#include "base/map.h"

/* Ids are compared as they are spelled, which a table does in one way throughout. */
static lp_cursor spelling(const lp_json *id)
{
    return id && id->kind == LP_JSON_NUMBER ? lp_cursor_of(id->text, id->length)
                                            : lp_cursor_of_text("");
}

static bool names_one_of(const lp_map *ids, const lp_json *object, const char *key)
{
    return lp_map_find(ids, spelling(lp_json_get(object, key))) != NULL;
}

static void remove_items(lp_json *array, const lp_map *ids)
{
    size_t kept = 0;
    for (size_t i = 0; i < lp_json_count(array); i++) {
        if (!names_one_of(ids, array->members.items[i].value, "snapshot-id")) {
            array->members.items[kept++] = array->members.items[i];
        }
    }
    if (kept < lp_json_count(array)) {
        array->members.count = kept;
    }
}

/* With a hole in the log, time travel to an expired snapshot's hour would answer from another. */
static void cut_log(lp_json *log, const lp_map *ids)
{
    size_t cut = lp_json_count(log);
    while (cut > 0 && !names_one_of(ids, log->members.items[cut - 1].value, "snapshot-id")) {
        cut--;
    }
    if (cut > 0) {
        log->members.count -= cut;
        memmove(log->members.items, log->members.items + cut,
                log->members.count * sizeof *log->members.items);
    }
}

static lp_status remove_snapshots(lp_json *metadata, const lp_json *given, lp_map *ids,
                                  lp_error *err)
{
    for (size_t i = 0; i < lp_json_count(given); i++) {
        const lp_cursor id = spelling(lp_json_at(given, i));
        LP_TRY_ALLOC(id.len == 0 || lp_map_insert(ids, id), err);
    }
    const lp_json *refs = lp_json_get(metadata, "refs");
    bool is_named = names_one_of(ids, metadata, "current-snapshot-id");
    for (size_t i = 0; i < lp_json_count(refs); i++) {
        is_named = is_named || names_one_of(ids, refs->members.items[i].value, "snapshot-id");
    }
    if (is_named) {
        return lp_fail(err, LP_CONFLICT, "a branch or tag names a snapshot that was to expire");
    }
    remove_items(lp_json_get(metadata, "snapshots"), ids);
    remove_items(lp_json_get(metadata, "statistics"), ids);
    remove_items(lp_json_get(metadata, "partition-statistics"), ids);
    cut_log(lp_json_get(metadata, "snapshot-log"), ids);
    return LP_OK;
}

lp_status lp_expiry_updates_remove_snapshots(lp_json *metadata, const lp_json *step, lp_error *err)
{
    lp_map ids = {0};
    const lp_status status =
        remove_snapshots(metadata, lp_json_get(step, "snapshot-ids"), &ids, err);
    lp_map_release(&ids);
    return status;
}

lp_status lp_expiry_updates_remove_ref(lp_json *metadata, const lp_json *step, lp_error *err)
{
    const char *name = lp_json_text_or(step, "ref-name", "");
    if (strcmp(name, "main") == 0) {
        return lp_fail(err, LP_REFUSED, "the branch main cannot be removed");
    }
    lp_json_remove(lp_json_get(metadata, "refs"), name);
    return LP_OK;
}
