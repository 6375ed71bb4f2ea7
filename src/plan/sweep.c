#include "plan/sweep.h"

#include <stdlib.h>

#include "base/calendar.h"
#include "base/units.h"
#include "store/location.h"

typedef struct {
    lp_sweep *sweep;
    lp_map unlisted;  /* see index_unlisted */
    lp_map days;      /* to lp_upcoming */
    lp_map checksums; /* a file's key to the lp_listed that holds its checksum */
    lp_buffer key;
} planner;

/* Maps to each needed file that the listing lacks, from what it would share with an alias. */
static lp_status index_unlisted(const lp_survey *survey, const lp_listing *listing, lp_map *out,
                                lp_error *err)
{
    for (size_t i = 0; i < survey->references.count; i++) {
        const lp_reference *file = lp_survey_at(survey, i);
        /* A table's bookkeeping has names that many tables share, and is no alias for that. */
        if (file->kind < LP_KIND_METADATA && lp_survey_needs(survey, file->until_ms) &&
            !lp_listing_find(listing, file->key)) {
            lp_map_entry *entry = lp_map_insert(out, lp_identity_alias(file->key));
            LP_TRY_ALLOC(entry, err);
            entry->value = (void *)file;
        }
    }
    return LP_OK;
}

static lp_status check_live_files(lp_sweep *sweep, lp_error *err)
{
    const lp_survey *survey = sweep->survey;
    const char *example = NULL;
    int64_t missing = 0;
    for (size_t i = 0; i < survey->references.count; i++) {
        const lp_reference *file = lp_survey_at(survey, i);
        if (!file->is_live || lp_listing_find(sweep->listing, file->key)) {
            continue;
        }
        if (lp_location_below(survey->identifier.root, file->key)) {
            example = missing++ == 0 ? file->location : example;
        } else {
            LP_TRY_ALLOC(LP_PUSH(&sweep->arena, &sweep->live_elsewhere, file->location), err);
        }
    }
    if (missing == 0) {
        return LP_OK;
    }
    char count[LP_UNIT_TEXT_SIZE];
    return lp_fail(err, LP_REFUSED,
                   "the listing of the table's folder lacks %s of its live files, such as %s, so "
                   "it cannot be trusted to tell what is unused; 'check' lists the files that are "
                   "gone",
                   lp_format_count(missing, count), example);
}

static bool is_hidden_name(const char *name)
{
    return name[0] == '_' || name[0] == '.';
}

static bool is_visible_folder(const lp_survey *survey, const char *name)
{
    for (size_t i = 0; is_hidden_name(name) && i < survey->visible_folders.count; i++) {
        if (lp_starts_with(name, survey->visible_folders.items[i])) {
            return true;
        }
    }
    return !is_hidden_name(name);
}

/* Engines keep their checkpoints and staging areas under such names, and skip each other's. */
static bool is_hidden(const lp_survey *survey, const char *key, bool by_folder_alone)
{
    const char *name = lp_location_below(survey->identifier.root, key);
    if (!name) {
        return true;
    }
    for (const char *slash; (slash = strchr(name, '/')); name = slash + 1) {
        if (!is_visible_folder(survey, name)) {
            return true;
        }
    }
    return !by_folder_alone && is_hidden_name(name);
}

static bool is_checksum(const char *key)
{
    const char *name = lp_location_name(key);
    return name[0] == '.' && lp_ends_with(name + 1, ".crc");
}

/* Hadoop keeps the checksum of "a" in ".a.crc". `*out` is NULL if there is no such "a". */
static lp_status find_subject(planner *p, const lp_listed *checksum, const lp_listed **out,
                              lp_error *err)
{
    const char *name = lp_location_name(checksum->key);
    p->key.len = 0;
    lp_buffer_append(&p->key, checksum->key, (size_t)(name - checksum->key));
    lp_buffer_append(&p->key, name + 1, strlen(name + 1) - strlen(".crc"));
    *out = lp_listing_find(p->sweep->listing, lp_buffer_string(&p->key));
    return lp_buffer_check(&p->key, err);
}

/* Hidden, and yet certainly of no use: what a killed commit of ours or a careless delete left. */
static bool is_leftover(const char *key)
{
    const char *name = lp_location_name(key);
    return is_checksum(key) || (lp_starts_with(name, ".lakepack-") && lp_ends_with(name, ".tmp"));
}

static bool is_database(const char *key)
{
    static const char *const endings[] = {".db",         ".db-wal", ".db-shm",
                                          ".db-journal", ".sqlite", ".sqlite3"};
    for (size_t i = 0; i < LP_COUNT(endings); i++) {
        if (lp_ends_with(key, endings[i])) {
            return true;
        }
    }
    return false;
}

static bool is_unnamed_data(const lp_sweep *sweep, const lp_listed *file)
{
    const char *path = lp_location_below(sweep->survey->identifier.root, file->key);
    return path && !lp_survey_find(sweep->survey, file->key) && !is_leftover(file->key) &&
           !lp_starts_with(path, "metadata/") && !lp_starts_with(path, "_delta_log/");
}

/* `*reason` is NULL if there is no doubt about deleting a file that the table does not need. */
static lp_status find_doubt(planner *p, const lp_listed *file, const char **reason, lp_error *err)
{
    const lp_map_entry *alias = lp_map_find(&p->unlisted, lp_identity_alias(file->key));
    *reason = file->is_link            ? "a symbolic link"
              : file->is_link_target   ? "a symbolic link points to it"
              : is_database(file->key) ? "a database, which may be a catalog"
                                       : NULL;
    if (!*reason && p->sweep->keeps_unnamed_data && is_unnamed_data(p->sweep, file)) {
        *reason = "the table was converted from a folder, and no version names this file: its rows "
                  "may be nowhere else. --force deletes it as an orphan";
    }
    if (alias && !*reason) {
        const lp_reference *needed = alias->value;
        *reason = lp_arena_format(&p->sweep->arena, "it may be the file that the table calls %s",
                                  needed->location);
        LP_TRY_ALLOC(*reason, err);
    }
    return LP_OK;
}

static lp_status postpone(planner *p, const lp_listed *file, int64_t until_ms, lp_error *err)
{
    const int64_t day = until_ms / LP_MS_PER_DAY;
    lp_map_entry *entry = lp_map_find(&p->days, lp_cursor_of(&day, sizeof day));
    if (!entry) {
        lp_upcoming *first = LP_NEW(&p->sweep->arena, lp_upcoming, 1);
        LP_TRY_ALLOC(first, err);
        first->day = day;
        LP_TRY_ALLOC(entry = lp_map_insert(&p->days, lp_cursor_of(&first->day, sizeof day)), err);
        entry->value = first;
    }
    lp_upcoming *upcoming = entry->value;
    upcoming->at_ms = LP_MAX(upcoming->at_ms, until_ms);
    upcoming->files++;
    upcoming->bytes += file->size;
    return LP_OK;
}

/* For a file that the table does not name. A checksum is set aside, to share its subject's fate. */
static lp_status orphan_until(planner *p, const lp_listed *file, int64_t *until_ms, lp_error *err)
{
    const lp_sweep *sweep = p->sweep;
    const lp_listed *subject = NULL;
    if (is_checksum(file->key) && !file->is_link) {
        LP_TRY(find_subject(p, file, &subject, err));
    }
    if (subject) {
        lp_map_entry *entry = lp_map_insert(&p->checksums, lp_cursor_of_text(subject->key));
        LP_TRY_ALLOC(entry, err);
        entry->value = (void *)file;
    }
    const bool is_orphan = !subject && !is_hidden(sweep->survey, file->key, is_leftover(file->key));
    const bool is_sought =
        sweep->takes_orphans &&
        (!sweep->orphan_folder || lp_location_below(sweep->orphan_folder, file->key));
    *until_ms = is_orphan && is_sought ? lp_time_after(file->modified_ms, sweep->orphan_age_ms)
                                       : LP_FOREVER;
    return LP_OK;
}

static lp_status judge(planner *p, const lp_listed *file, lp_error *err)
{
    lp_sweep *sweep = p->sweep;
    const lp_reference *named = lp_survey_find(sweep->survey, file->key);
    int64_t until_ms = named ? named->until_ms : LP_FOREVER;
    if (!named) {
        LP_TRY(orphan_until(p, file, &until_ms, err));
    }
    if (until_ms == LP_FOREVER || lp_survey_is_foreign(sweep->survey, file->key)) {
        return LP_OK;
    }
    lp_doubted doubted = {.location = file->location};
    LP_TRY(find_doubt(p, file, &doubted.reason, err));
    if (doubted.reason) {
        LP_TRY_ALLOC(LP_PUSH(&sweep->arena, &sweep->doubted, doubted), err);
        return LP_OK;
    }
    if (lp_survey_needs(sweep->survey, until_ms)) {
        return postpone(p, file, until_ms, err);
    }
    const lp_doomed doomed = {.file = file,
                              .subject = file,
                              .named = named,
                              .kind = named ? named->kind : LP_KIND_ORPHAN};
    LP_TRY_ALLOC(LP_PUSH(&sweep->arena, &sweep->doomed, doomed), err);
    return LP_OK;
}

/* Each goes with the file that it belongs to. */
static lp_status doom_checksums(planner *p, lp_error *err)
{
    lp_sweep *sweep = p->sweep;
    const size_t count = p->checksums.count > 0 ? sweep->doomed.count : 0;
    for (size_t i = 0; i < count; i++) {
        const lp_listed *subject = sweep->doomed.items[i].file;
        const lp_doomed doomed = {.file = lp_map_get(&p->checksums, subject->key),
                                  .subject = subject,
                                  .kind = LP_KIND_CHECKSUM};
        LP_TRY_ALLOC(!doomed.file || LP_PUSH(&sweep->arena, &sweep->doomed, doomed), err);
    }
    return LP_OK;
}

static int compare_doomed(const void *left, const void *right)
{
    const lp_doomed *a = left;
    const lp_doomed *b = right;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->file->key, b->file->key);
}

static int compare_upcoming(const void *left, const void *right)
{
    const lp_upcoming *a = left;
    const lp_upcoming *b = right;
    return (a->day > b->day) - (a->day < b->day);
}

static lp_status plan(planner *p, lp_error *err)
{
    lp_sweep *sweep = p->sweep;
    const lp_listing *listing = sweep->listing;
    if (sweep->takes_orphans && sweep->survey->shared_with) {
        return lp_fail(err, LP_REFUSED,
                       "two tables seem to share the folder, and the other's files would pass for "
                       "orphans: %s. '--only expired' deletes just what this table has named",
                       sweep->survey->shared_with);
    }
    LP_TRY(check_live_files(sweep, err));
    LP_TRY(index_unlisted(sweep->survey, listing, &p->unlisted, err));
    for (size_t i = 0; i < listing->files.count; i++) {
        LP_TRY(judge(p, lp_listing_at(listing, i), err));
    }
    LP_TRY(doom_checksums(p, err));
    for (size_t i = 0; i < p->days.count; i++) {
        const lp_upcoming *upcoming = p->days.entries[i].value;
        LP_TRY_ALLOC(LP_PUSH(&sweep->arena, &sweep->upcoming, *upcoming), err);
    }
    if (sweep->doomed.count > 1) {
        qsort(sweep->doomed.items, sweep->doomed.count, sizeof(lp_doomed), compare_doomed);
    }
    if (sweep->upcoming.count > 1) {
        qsort(sweep->upcoming.items, sweep->upcoming.count, sizeof(lp_upcoming), compare_upcoming);
    }
    return LP_OK;
}

lp_status lp_sweep_plan(lp_sweep *sweep, lp_error *err)
{
    planner p = {.sweep = sweep};
    const lp_status status = plan(&p, err);
    lp_map_release(&p.unlisted);
    lp_map_release(&p.days);
    lp_map_release(&p.checksums);
    lp_buffer_release(&p.key);
    return status;
}

lp_status lp_sweep_spare(lp_sweep *sweep, const lp_survey *later, lp_error *err)
{
    lp_map unlisted = {0};
    const lp_status status = index_unlisted(later, sweep->listing, &unlisted, err);
    for (size_t i = 0; status == LP_OK && i < sweep->doomed.count; i++) {
        lp_doomed *doomed = &sweep->doomed.items[i];
        const char *key = doomed->subject->key;
        const lp_reference *named = lp_survey_find(later, key);
        if ((named && lp_survey_needs(later, named->until_ms)) ||
            lp_map_find(&unlisted, lp_identity_alias(key))) {
            doomed->fate = LP_FATE_SPARED;
        }
    }
    lp_map_release(&unlisted);
    return status;
}

void lp_sweep_release(lp_sweep *sweep)
{
    lp_arena_release(&sweep->arena);
    *sweep = (lp_sweep){0};
}
