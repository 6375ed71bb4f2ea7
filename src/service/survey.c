#include "service/survey.h"

#include <stdlib.h>

#include "base/clock.h"
#include "service/gauge.h"
#include "service/turns.h"

/* Heads of this many tables are read at once. Some catalogs answer with all of a table's metadata.
 */
enum { HEADS_IN_FLIGHT = 8 };

static lp_surveyed_table surveyed(const lp_catalog_survey *survey, const lp_watched *known)
{
    return (lp_surveyed_table){.scope = lp_scope_of_table(survey->catalog, known->name),
                               .known = *known};
}

lp_status lp_catalog_survey_recall(lp_catalog_survey *survey, lp_error *err)
{
    lp_service *service = survey->service;
    lp_watched_list known;
    pthread_mutex_lock(&service->lock);
    const lp_status status =
        lp_watched_load(service->database, survey->catalog->key, NULL, &survey->arena, &known, err);
    pthread_mutex_unlock(&service->lock);
    LP_TRY(status);
    for (size_t i = 0; i < known.count; i++) {
        LP_TRY_ALLOC(LP_PUSH(&survey->arena, &survey->tables, surveyed(survey, &known.items[i])),
                     err);
    }
    return LP_OK;
}

static lp_status open_catalog(lp_catalog_survey *survey, lp_error *err)
{
    return survey->target.catalog
               ? LP_OK
               : lp_gauge_open_catalog(survey->session, survey->catalog, &survey->target, err);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const lp_surveyed_table *)left)->scope.name,
                  ((const lp_surveyed_table *)right)->scope.name);
}

static lp_status ask_catalog(lp_catalog_survey *survey, lp_error *err)
{
    lp_arena *arena = &survey->arena;
    lp_texts names = {0};
    lp_texts heads = {0};
    LP_TRY(open_catalog(survey, err));
    lp_catalog *catalog = survey->target.catalog;
    LP_TRY(catalog->ops->list_heads ? catalog->ops->list_heads(catalog, arena, &names, &heads, err)
                                    : catalog->ops->list(catalog, "", arena, &names, err));
    LP_TRY_ALLOC(survey->tables.items = LP_NEW(arena, lp_surveyed_table, names.count), err);
    survey->tables.count = survey->tables.capacity = names.count;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = lp_arena_format(arena, "%s.%s", survey->catalog->name, names.items[i]);
        LP_TRY_ALLOC(name, err);
        const lp_watched unknown = lp_watched_new(name);
        lp_surveyed_table *table = &survey->tables.items[i];
        *table = surveyed(survey, &unknown);
        table->is_wanted = true;
        table->has_head = i < heads.count;
        table->head = table->has_head ? lp_gauge_head_of(heads.items[i]) : 0;
    }
    qsort(survey->tables.items, names.count, sizeof(lp_surveyed_table), by_name);
    return LP_OK;
}

/* sales/orders and sales.db/orders have one name. */
static void drop_repeats(lp_catalog_survey *survey)
{
    lp_surveyed_table *tables = survey->tables.items;
    size_t count = 0;
    for (size_t i = 0; i < survey->tables.count; i++) {
        if (count == 0 || by_name(&tables[count - 1], &tables[i]) != 0) {
            tables[count++] = tables[i];
        }
    }
    survey->tables.count = count;
}

static lp_status store_listing(const lp_catalog_survey *survey, const lp_texts *added,
                               const lp_texts *missing, lp_error *err)
{
    lp_service *service = survey->service;
    const char *catalog = survey->catalog->key;
    LP_TRY(lp_service_begin(service, LP_DATABASE_WRITES, err));
    for (size_t i = 0; i < added->count; i++) {
        LP_TRY(lp_watched_add(service->database, (lp_watched_id){catalog, added->items[i]}, err));
    }
    for (size_t i = 0; i < missing->count; i++) {
        LP_TRY(lp_watched_mark_missing(service->database,
                                       (lp_watched_id){catalog, missing->items[i]}, err));
    }
    return LP_OK;
}

lp_status lp_catalog_survey_list(lp_catalog_survey *survey, lp_error *err)
{
    const lp_surveyed_table *recalled = survey->tables.items;
    const size_t recalled_count = survey->tables.count;
    lp_texts added = {0};
    lp_texts missing = {0};
    LP_TRY(ask_catalog(survey, err));
    drop_repeats(survey);
    lp_surveyed_table *listed = survey->tables.items;
    for (size_t r = 0, l = 0; r < recalled_count || l < survey->tables.count;) {
        const int order = r == recalled_count         ? 1
                          : l == survey->tables.count ? -1
                                                      : by_name(&recalled[r], &listed[l]);
        if (order == 0) {
            listed[l++].known = recalled[r++].known;
        } else if (order < 0) {
            LP_TRY_ALLOC(LP_PUSH(&survey->arena, &missing, recalled[r++].scope.name), err);
        } else {
            LP_TRY_ALLOC(LP_PUSH(&survey->arena, &added, listed[l++].scope.name), err);
        }
    }
    if (survey->is_dry_run || added.count + missing.count == 0) {
        return LP_OK;
    }
    return lp_service_end(survey->service, store_listing(survey, &added, &missing, err), err);
}

static lp_target target_of(const lp_catalog_survey *survey, const lp_surveyed_table *table)
{
    return (lp_target){.catalog = survey->target.catalog, .name = table->scope.table};
}

/* A failure shows again, with its message, when the table is asked on its own. */
static lp_status read_head(void *argument, size_t index, lp_error *err)
{
    lp_catalog_survey *survey = argument;
    lp_surveyed_table *table = &survey->tables.items[index];
    LP_TRY(lp_check_cancelled(survey->session->context, err));
    if (table->is_wanted && !table->has_head &&
        table->known.chores[LP_CHORE_MEASURE].failures == 0) {
        const lp_target target = target_of(survey, table);
        table->has_head = lp_gauge_read_head(&target, &table->head, err) == LP_OK;
    }
    return LP_OK;
}

static lp_status read_heads(lp_catalog_survey *survey, lp_error *err)
{
    const lp_catalog *catalog = survey->target.catalog;
    lp_context *context = survey->session->context;
    const bool is_local =
        !catalog->ops->load && !catalog->store->ops->is_remote(catalog->store, catalog->label);
    lp_batch batch;
    lp_batch_start(&batch, is_local || catalog->ops->list_heads ? NULL : context->io,
                   survey->tables.count, HEADS_IN_FLIGHT, read_head, survey);
    return lp_batch_wait(&batch, err);
}

static bool is_measured_at_head(const lp_surveyed_table *table)
{
    return table->has_head && table->known.latest.format && table->known.latest.head == table->head;
}

/* Sets `*is_new` if it had to open the table. */
static lp_status look_at(lp_catalog_survey *survey, lp_surveyed_table *table, bool *is_new,
                         lp_error *err)
{
    const lp_target target = target_of(survey, table);
    LP_TRY(table->has_head ? LP_OK : lp_gauge_read_head(&target, &table->head, err));
    table->has_head = true;
    if (!is_measured_at_head(table)) {
        lp_measurement measurement;
        LP_TRY(lp_gauge_measure(survey->session, &target, table->head, &survey->arena, &measurement,
                                err));
        table->known.latest = measurement;
        *is_new = true;
    }
    return LP_OK;
}

static lp_status store_look(const lp_catalog_survey *survey, const lp_surveyed_table *table,
                            bool is_new, lp_error *err)
{
    lp_service *service = survey->service;
    const lp_watched *known = &table->known;
    const lp_watched_id id = lp_scope_id(&table->scope);
    LP_TRY(lp_service_begin(service, LP_DATABASE_WRITES, err));
    LP_TRY(lp_watched_add(service->database, id, err));
    LP_TRY(is_new ? lp_watched_record(service->database, id, &known->latest, err) : LP_OK);
    return lp_watched_save_chore(service->database, id, LP_CHORE_MEASURE,
                                 &known->chores[LP_CHORE_MEASURE], err);
}

static lp_status update(lp_catalog_survey *survey, lp_surveyed_table *table, lp_error *err)
{
    lp_chore_state *state = &table->known.chores[LP_CHORE_MEASURE];
    const int64_t now = lp_clock_now_ms();
    const bool had_failed = state->failures > 0;
    if (lp_turn_next(NULL, LP_CHORE_MEASURE, state, now) > now) {
        return LP_OK;
    }
    bool is_new = false;
    lp_error cause;
    table->is_current = look_at(survey, table, &is_new, &cause) == LP_OK;
    LP_TRY(lp_check_cancelled(survey->session->context, err));
    if (table->is_current) {
        lp_turn_note_success(state);
    } else {
        char text[LP_ERROR_TEXT_SIZE];
        LP_TRY_ALLOC(table->fault = lp_arena_text(&survey->arena, lp_error_text(&cause, text)),
                     err);
        lp_turn_note_failure(state, table->fault, now);
    }
    survey->measured_count += is_new;
    if (survey->is_dry_run || (table->is_current && !is_new && !had_failed)) {
        return LP_OK;
    }
    return lp_service_end(survey->service, store_look(survey, table, is_new, err), err);
}

lp_status lp_catalog_survey_measure(lp_catalog_survey *survey, lp_error *err)
{
    bool wants_any = false;
    for (size_t i = 0; i < survey->tables.count; i++) {
        wants_any |= survey->tables.items[i].is_wanted;
    }
    if (!wants_any) {
        return LP_OK;
    }
    LP_TRY(open_catalog(survey, err));
    LP_TRY(read_heads(survey, err));
    for (size_t i = 0; i < survey->tables.count; i++) {
        lp_surveyed_table *table = &survey->tables.items[i];
        LP_TRY(table->is_wanted ? update(survey, table, err) : LP_OK);
    }
    return LP_OK;
}

void lp_catalog_survey_close(lp_catalog_survey *survey)
{
    lp_target_close(survey->session, &survey->target);
    lp_arena_release(&survey->arena);
}
