/*
 * log_cleanup.c: which files of the log may go (PROTOCOL.md, "Metadata Cleanup").
 *
 * All that goes lies before one checkpoint, the base. It stays, with its commit and all that
 * follows. The base is no later than any version that is retained, and has been read in full.
 */
#include "base/calendar.h"
#include "store/location.h"
#include "table/delta/vacuum.h"

#define DEFAULT_LOG_RETENTION_MS (30 * LP_MS_PER_DAY)

typedef struct {
    const lp_delta_table *table;
    const lp_delta_log *log;
    lp_survey *survey;
    bool is_enabled;
    int64_t retention_ms;
    int64_t protected_before; /* checkpoints before this version go all together, or not at all */
    int64_t base;             /* zero if nothing goes */
    bool has_old_sidecars;
} cleaner;

static lp_status read_settings(cleaner *c, lp_error *err)
{
    const lp_properties *properties = &c->table->base.properties;
    const lp_retention *retention = c->survey->retention;
    c->is_enabled = true;
    c->retention_ms = DEFAULT_LOG_RETENTION_MS;
    LP_TRY(lp_properties_boolean(properties, "delta.enableExpiredLogCleanup", &c->is_enabled, err));
    LP_TRY(lp_delta_properties_duration(properties, "delta.logRetentionDuration", &c->retention_ms,
                                        err));
    LP_TRY(lp_properties_integer(properties, "delta.requireCheckpointProtectionBeforeVersion",
                                 &c->protected_before, err));
    /* A version inside the retention needs its log as much as its files. */
    c->retention_ms = LP_MAX(c->retention_ms, retention->retain_ms);
    c->is_enabled = c->is_enabled && retention->expiry != LP_EXPIRY_NONE;
    return LP_OK;
}

/* The version that was current at the cutoff, or -1. A later commit with an older time is young. */
static int64_t version_at_cutoff(const cleaner *c, const lp_delta_timeline *timeline)
{
    const int64_t instant = LP_MAX(c->survey->retention->now_ms - c->retention_ms, 0);
    const int64_t midnight = instant - instant % LP_MS_PER_DAY;
    int64_t version = -1;
    for (size_t i = 0; i < c->log->commits.count && timeline->committed_ms[i] <= midnight; i++) {
        version = c->log->commits.items[i].version;
    }
    return version;
}

/* Readers start from the checkpoint that the hint names, even when there is a later one. */
static lp_status stop_at_hint(const cleaner *c, int64_t *latest, lp_error *err)
{
    const lp_table *base = &c->table->base;
    lp_arena *arena = &c->survey->arena;
    const char *location = lp_delta_log_location(arena, base->location, "_last_checkpoint");
    LP_TRY_ALLOC(location, err);
    lp_buffer text = {0};
    lp_json *hint = NULL;
    lp_status status = base->store->ops->get(base->store, location, &text, err);
    if (status == LP_OK) {
        status = lp_json_parse(lp_buffer_bytes(&text), arena, &hint, err);
    }
    lp_buffer_release(&text);
    if (status != LP_OK) {
        return status == LP_NOT_FOUND || status == LP_CORRUPT ? LP_OK : status;
    }
    const int64_t hinted = lp_json_integer_or(hint, "version", -1);
    for (size_t i = 0; i < c->log->checkpoints.count; i++) {
        if (c->log->checkpoints.items[i].version == hinted) {
            *latest = LP_MIN(*latest, hinted);
        }
    }
    return LP_OK;
}

/* Only reading tells whether the versions from here on will still load. */
static lp_status check_readable(const cleaner *c, int64_t version, bool *is_readable, lp_error *err)
{
    const lp_delta_snapshot *head = &c->table->snapshot;
    *is_readable = version == head->checkpoint_version;
    if (*is_readable) {
        return LP_OK;
    }
    lp_delta_snapshot trial;
    const lp_status status =
        lp_delta_snapshot_load(head->context, head->store, head->root, version, &trial, err);
    *is_readable = status == LP_OK && trial.checkpoint_version == version;
    lp_delta_snapshot_release(&trial);
    if (status != LP_OK && status != LP_CORRUPT && status != LP_NOT_FOUND) {
        return status;
    }
    return *is_readable ? LP_OK
                        : lp_survey_note(c->survey, err,
                                         "the checkpoint of version %" PRId64 " is incomplete or "
                                         "damaged, so the log is not cleaned up to it",
                                         version);
}

static lp_status choose_base(cleaner *c, const lp_delta_timeline *timeline, lp_error *err)
{
    int64_t latest = LP_MIN(version_at_cutoff(c, timeline), timeline->keep_from);
    if (latest <= 0) {
        return LP_OK;
    }
    LP_TRY(stop_at_hint(c, &latest, err));
    for (size_t i = c->log->checkpoints.count; i-- > 0 && c->base == 0;) {
        const int64_t version = c->log->checkpoints.items[i].version;
        bool is_readable = false;
        if (version <= latest && version >= c->protected_before) {
            LP_TRY(check_readable(c, version, &is_readable, err));
            latest = version - 1;
        }
        c->base = is_readable ? version : 0;
    }
    return LP_OK;
}

static bool is_before_base(const cleaner *c, const lp_delta_log_file *file)
{
    const bool is_compaction = lp_ends_with(file->location, ".compacted.json");
    return c->base > 0 && file->version < c->base + is_compaction;
}

static lp_status add_files(cleaner *c, const lp_delta_log_files *files, lp_file_kind kind,
                           lp_error *err)
{
    lp_survey *survey = c->survey;
    for (size_t i = 0; i < files->count; i++) {
        const lp_delta_log_file *file = &files->items[i];
        const bool goes = is_before_base(c, file);
        lp_reference *named;
        LP_TRY(lp_survey_add(survey, file->location, kind, goes ? LP_NOT_NEEDED : LP_FOREVER,
                             &named, err));
        if (goes && files == &c->log->commits) {
            const lp_span span = {{named, NULL}, file->version, file->version};
            LP_TRY_ALLOC(LP_PUSH(&survey->arena, &survey->spans, span), err);
        }
    }
    return LP_OK;
}

/* A young one may belong to a checkpoint that is still being written. */
static lp_status add_sidecar(void *argument, const lp_object *object, lp_error *err)
{
    cleaner *c = argument;
    const char *name = lp_location_name(object->location);
    if (!lp_ends_with(name, ".parquet") ||
        lp_survey_needs(c->survey, lp_time_after(object->modified_ms, LP_MS_PER_DAY))) {
        return LP_OK;
    }
    c->has_old_sidecars = true;
    return lp_survey_add(c->survey, object->location, LP_KIND_CHECKPOINT, LP_NOT_NEEDED, NULL, err);
}

static lp_status keep_sidecars_of(cleaner *c, const lp_delta_log_file *checkpoint, lp_error *err)
{
    lp_delta_entry entry = {.file = *checkpoint};
    lp_status status = lp_delta_entry_read(c->table->base.store, &entry, err);
    for (size_t i = 0; status == LP_OK && i < entry.sidecars.count; i++) {
        status = lp_survey_add(c->survey, entry.sidecars.items[i].location, LP_KIND_CHECKPOINT,
                               LP_FOREVER, NULL, err);
    }
    lp_delta_entries_release(&entry, 1);
    return status;
}

static lp_status add_sidecars(cleaner *c, lp_error *err)
{
    const lp_table *base = &c->table->base;
    const char *folder = lp_delta_log_location(&c->survey->arena, base->location, "_sidecars");
    LP_TRY_ALLOC(folder, err);
    LP_TRY(base->store->ops->list(base->store, folder, false, add_sidecar, c, err));
    for (size_t i = 0; c->has_old_sidecars && i < c->log->checkpoint_files.count; i++) {
        const lp_delta_log_file *file = &c->log->checkpoint_files.items[i];
        if (!is_before_base(c, file) && file->size > 0) {
            LP_TRY(lp_check_cancelled(base->context, err));
            LP_TRY(keep_sidecars_of(c, file, err));
        }
    }
    return LP_OK;
}

lp_status lp_delta_survey_log(const lp_delta_table *table, const lp_delta_timeline *timeline,
                              lp_survey *survey, lp_error *err)
{
    cleaner c = {.table = table, .log = &table->snapshot.log, .survey = survey};
    LP_TRY(read_settings(&c, err));
    if (c.is_enabled) {
        LP_TRY(choose_base(&c, timeline, err));
        LP_TRY(add_sidecars(&c, err));
    }
    LP_TRY(add_files(&c, &c.log->commits, LP_KIND_LOG, err));
    LP_TRY(add_files(&c, &c.log->others, LP_KIND_LOG, err));
    return add_files(&c, &c.log->checkpoint_files, LP_KIND_CHECKPOINT, err);
}
