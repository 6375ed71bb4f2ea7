/*
 * reach.c: how long a folder's replaced files are needed. No file in the folder itself is named.
 */
#include <stdlib.h>

#include "store/location.h"
#include "table/folder/folder.h"
#include "table/survey.h"

lp_status lp_folder_retention(lp_table *table, lp_retention_rules *out, lp_error *err)
{
    *out = (lp_retention_rules){LP_UNKNOWN, LP_UNKNOWN};
    return table->replaced_location
               ? LP_OK
               : lp_fail(err, LP_REFUSED, "%s has no journal beside it; name its --work-dir",
                         table->location);
}

/* Lowers the version to that of a folder of replaced files. */
static lp_status note_oldest(void *argument, const lp_object *object, lp_error *err)
{
    (void)err;
    int64_t *oldest = argument;
    const int64_t version = strtoll(lp_location_name(object->location), NULL, 10);
    *oldest = version > 0 ? LP_MIN(*oldest, version) : *oldest;
    return LP_OK;
}

static lp_status add_replaced(const lp_claim *claim, const lp_journal_entry *entry,
                              lp_arena *scratch, lp_survey *survey, lp_error *err)
{
    const lp_retention *retention = survey->retention;
    const bool stays = retention->expiry == LP_EXPIRY_NONE ||
                       claim->version - (entry->version - 1) < retention->keep_last;
    const int64_t until_ms =
        stays ? LP_FOREVER : lp_time_after(entry->time_ms, retention->retain_ms);
    for (size_t s = 0; s < entry->swaps.count; s++) {
        const lp_swap *swap = &entry->swaps.items[s];
        for (size_t i = 0; i < swap->leaving.count; i++) {
            const char *location =
                lp_journal_kept_location(&claim->place, entry->version, swap, i, scratch);
            const bool is_data = swap->leaving.items[i].rows != LP_UNKNOWN;
            lp_reference *file;
            LP_TRY_ALLOC(location, err);
            LP_TRY(lp_survey_add(survey, location, is_data ? LP_KIND_DATA : LP_KIND_CHECKSUM,
                                 until_ms, &file, err));
            const lp_span span = {.files = {file}, .last = entry->version - 1};
            LP_TRY_ALLOC(!is_data || LP_PUSH(&survey->arena, &survey->spans, span), err);
        }
    }
    return LP_OK;
}

static lp_status add_version(const lp_claim *claim, int64_t version, bool has_replaced,
                             lp_arena *scratch, lp_survey *survey, lp_error *err)
{
    lp_journal_entry entry = {.time_ms = LP_UNKNOWN};
    lp_arena_reset(scratch);
    if (version > 0) {
        LP_TRY(lp_journal_read_version(&claim->place, version, scratch, &entry, err));
    }
    const lp_surveyed_version surveyed = {.version = version, .committed_ms = entry.time_ms};
    LP_TRY_ALLOC(LP_PUSH(&survey->arena, &survey->versions, surveyed), err);
    return has_replaced ? add_replaced(claim, &entry, scratch, survey, err) : LP_OK;
}

/* The journal only grows, so entries whose files have all been vacuumed are not read. */
lp_status lp_folder_survey(lp_table *table, lp_survey *survey, lp_error *err)
{
    lp_claim *claim;
    LP_TRY(lp_folder_need_claim(table, &claim, err));
    if (survey->retention->chosen.count > 0) {
        return lp_fail(err, LP_USAGE, "a plain folder has no snapshots to choose from");
    }
    int64_t oldest = claim->version + 1;
    LP_TRY(table->store->ops->list(table->store, claim->place.replaced, false, note_oldest, &oldest,
                                   err));
    lp_arena scratch = {0};
    lp_status status = LP_OK;
    for (int64_t version = oldest - 1; status == LP_OK && version <= claim->version; version++) {
        status = add_version(claim, version, version >= oldest, &scratch, survey, err);
    }
    lp_arena_release(&scratch);
    return status;
}
