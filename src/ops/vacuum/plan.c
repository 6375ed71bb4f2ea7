/*
 * plan.c: gathering what a sweep is planned from, and checking what a listing cannot show.
 */
#include "base/units.h"
#include "ops/vacuum/run.h"
#include "state/folder.h"
#include "store/location.h"
#include "table/neighbours.h"

/* Of the live files outside the table's folder. A wrong host or a move affects them all alike. */
enum { MOST_SAMPLED = 1000 };

static lp_status list_folder(void *argument, size_t index, lp_error *err)
{
    (void)index;
    lp_vacuum *v = argument;
    const lp_table *table = v->call->table;
    return lp_listing_load(&v->listing, table->context, table->store, lp_vacuum_folder(table),
                           v->survey.identifier.root, err);
}

static lp_status survey_and_list(lp_vacuum *v, lp_error *err)
{
    lp_table *table = v->call->table;
    LP_TRY(lp_survey_open(&v->survey, table->store, lp_vacuum_folder(table), &v->retention, err));
    lp_batch listing;
    lp_batch_start(&listing, table->context->io, 1, 1, list_folder, v);
    const lp_status status = table->ops->survey(table, &v->survey, err);
    if (status != LP_OK) {
        lp_batch_abandon(&listing);
        return status;
    }
    return lp_batch_wait(&listing, err);
}

/* The folders of a column such as "_day" are not hidden. */
static lp_status add_partition_folders(const lp_table *table, lp_survey *survey, lp_error *err)
{
    for (size_t s = 0; s < table->specs.count; s++) {
        const lp_partition_spec *spec = table->specs.items[s];
        for (size_t i = 0; i < spec->field_count; i++) {
            const char *start = lp_arena_format(&survey->arena, "%s=", spec->fields[i].name);
            LP_TRY_ALLOC(start && LP_PUSH(&survey->arena, &survey->visible_folders, start), err);
        }
    }
    return LP_OK;
}

static lp_status protect_state_folder(lp_survey *survey, lp_error *err)
{
    const char *folder;
    lp_status status = lp_state_folder(&survey->arena, &folder, err);
    if (status == LP_OK) {
        status = lp_identify_folder(&survey->identifier, folder, &folder, err);
    }
    if (status != LP_OK) {
        return status == LP_NO_MEMORY ? status : LP_OK; /* a real run fails on the audit log */
    }
    const char *root = survey->identifier.root;
    if (strcmp(folder, root) != 0 && !lp_location_below(root, folder)) {
        return LP_OK;
    }
    return lp_survey_add_foreign(survey, lp_cursor_of_text(folder), "lakepack's state folder", err);
}

typedef struct {
    const lp_table *table;
    const lp_reference *const *files;
    lp_object *found; /* without a location where there is no such file */
} search;

static lp_status find_file(void *argument, size_t index, lp_error *err)
{
    const search *s = argument;
    lp_store *store = s->table->store;
    const char *location = s->files[index]->location;
    LP_TRY(lp_check_cancelled(s->table->context, err));
    const lp_status status = store->ops->stat(store, location, &s->found[index], err);
    s->found[index].location = status == LP_OK && !s->found[index].is_folder ? location : NULL;
    return status == LP_NOT_FOUND ? LP_OK : status;
}

static bool is_in_write_folder(const lp_survey *survey, const char *key)
{
    for (size_t i = 0; i < survey->write_folders.count; i++) {
        if (lp_location_below(survey->write_folders.items[i], key)) {
            return true;
        }
    }
    return false;
}

/*
 * An expired file outside the root is the table's own only if its properties sent it there. Such a
 * folder may be shared, so it is never listed: it has no orphans.
 */
static lp_status find_expired_outside(lp_vacuum *v, lp_error *err)
{
    const lp_table *table = v->call->table;
    lp_survey *survey = &v->survey;
    LP_LIST(const lp_reference *) ours = {0};
    const char *example = NULL;
    int64_t borrowed = 0;
    for (size_t i = 0; i < survey->references.count; i++) {
        const lp_reference *file = lp_survey_at(survey, i);
        if (lp_survey_needs(survey, file->until_ms) ||
            lp_location_below(survey->identifier.root, file->key)) {
            continue;
        }
        if (is_in_write_folder(survey, file->key)) {
            LP_TRY_ALLOC(LP_PUSH(&survey->arena, &ours, file), err);
        } else {
            example = borrowed++ == 0 ? file->location : example;
        }
    }
    search s = {table, ours.items, LP_NEW(&survey->arena, lp_object, ours.count)};
    LP_TRY_ALLOC(s.found, err);
    LP_TRY(lp_parallel_for(table->context->io, ours.count, find_file, &s, err));
    for (size_t i = 0; i < ours.count; i++) {
        if (s.found[i].location) {
            LP_TRY(lp_listing_add(&v->listing, &s.found[i], ours.items[i]->key, err));
        }
    }
    char count[LP_UNIT_TEXT_SIZE];
    return borrowed == 0 ? LP_OK
                         : lp_survey_note(survey, err,
                                          "expired files outside the table's folder are left "
                                          "alone: %s, such as %s",
                                          lp_format_count(borrowed, count), example);
}

static bool names_a_host(const char *location)
{
    const char *rest = location + lp_location_scheme(location).len;
    return lp_starts_with(rest, "://") && rest[strlen("://")] != '/';
}

static lp_status check_live_sample(void *argument, size_t index, lp_error *err)
{
    const lp_vacuum *v = argument;
    const lp_table *table = v->call->table;
    const lp_texts *files = &v->sweep.live_elsewhere;
    const char *location = files->items[index * files->count / LP_MIN(files->count, MOST_SAMPLED)];
    lp_object object;
    LP_TRY(lp_check_cancelled(table->context, err));
    const lp_status status = table->store->ops->stat(table->store, location, &object, err);
    const bool is_nowhere = status == LP_USAGE && !names_a_host(location);
    if (status != LP_NOT_FOUND && status != LP_REFUSED && !is_nowhere) {
        return status;
    }
    return lp_fail(err, LP_REFUSED,
                   "the live file %s is not in the listing of %s, and cannot be found where the "
                   "table places it: if its host or folder was renamed, files in use would pass "
                   "for orphans",
                   location, table->location);
}

static lp_status confine_orphans(lp_vacuum *v, lp_error *err)
{
    if (!v->orphans_in) {
        return LP_OK;
    }
    const char *key;
    const char *root = v->survey.identifier.root;
    LP_TRY(lp_identify_folder(&v->survey.identifier, v->orphans_in, &key, err));
    if (strcmp(key, root) != 0 && !lp_location_below(root, key)) {
        return lp_fail(err, LP_REFUSED, "%s is not within the table's folder, %s", v->orphans_in,
                       v->call->table->location);
    }
    v->sweep.orphan_folder = key;
    return LP_OK;
}

lp_status lp_vacuum_plan(lp_vacuum *vacuum, lp_error *err)
{
    lp_table *table = vacuum->call->table;
    lp_sweep *sweep = &vacuum->sweep;
    LP_TRY(survey_and_list(vacuum, err));
    LP_TRY(confine_orphans(vacuum, err));
    LP_TRY(add_partition_folders(table, &vacuum->survey, err));
    LP_TRY(protect_state_folder(&vacuum->survey, err));
    LP_TRY(lp_survey_neighbours(table, &vacuum->listing, &vacuum->survey, err));
    LP_TRY(find_expired_outside(vacuum, err));
    sweep->survey = &vacuum->survey;
    sweep->listing = &vacuum->listing;
    LP_TRY(lp_sweep_plan(sweep, err));
    return lp_parallel_for(table->context->io, LP_MIN(sweep->live_elsewhere.count, MOST_SAMPLED),
                           check_live_sample, vacuum, err);
}
