/*
 * report.c: a vacuum's result. The preview and the report have the same keys.
 */
#include "ops/result.h"
#include "ops/vacuum/run.h"

enum { MOST_KEPT_LISTED = 1000 };

static const char *const KIND_NAMES[LP_KIND_COUNT] = {
    [LP_KIND_DATA] = "data",
    [LP_KIND_DELETES] = "deletes",
    [LP_KIND_CHANGES] = "change_data",
    [LP_KIND_STATISTICS] = "statistics",
    [LP_KIND_MANIFEST] = "manifest",
    [LP_KIND_MANIFEST_LIST] = "manifest_list",
    [LP_KIND_METADATA] = "metadata",
    [LP_KIND_LOG] = "log",
    [LP_KIND_CHECKPOINT] = "checkpoint",
    [LP_KIND_ORPHAN] = "orphan",
    [LP_KIND_CHECKSUM] = "checksum",
};

static void add_to(lp_vacuum_amount *amount, const lp_doomed *doomed)
{
    amount->files++;
    amount->bytes = lp_result_sum(amount->bytes, doomed->file->size);
}

lp_vacuum_amount lp_vacuum_total(const lp_sweep *sweep, lp_fate fate)
{
    lp_vacuum_amount total = {0};
    for (size_t i = 0; i < sweep->doomed.count; i++) {
        if (sweep->doomed.items[i].fate == fate) {
            add_to(&total, &sweep->doomed.items[i]);
        }
    }
    return total;
}

lp_json *lp_vacuum_file_json(const lp_doomed *doomed, lp_arena *arena)
{
    lp_json *json = lp_json_object(arena);
    lp_json_set_text(arena, json, "location", doomed->file->location);
    lp_json_set_text(arena, json, "kind", KIND_NAMES[doomed->kind]);
    lp_json_set_integer(arena, json, "size", doomed->file->size);
    return json;
}

static lp_json *set_list(lp_call *call, const char *key)
{
    return lp_json_set(call->arena, call->result, key, lp_json_array(call->arena));
}

static lp_json *push_object(lp_call *call, lp_json *list)
{
    return lp_json_push(call->arena, list, lp_json_object(call->arena));
}

static void set_amount(lp_arena *arena, lp_json *object, lp_vacuum_amount amount)
{
    lp_json_set_integer(arena, object, "file_count", amount.files);
    lp_json_set_integer(arena, object, "total_bytes", amount.bytes);
}

static void push_reason(lp_call *call, lp_json *list, const char *location, const char *reason)
{
    lp_json *item = push_object(call, list);
    lp_json_set_text(call->arena, item, "location", location);
    lp_json_set_text(call->arena, item, "reason", reason);
}

static void report_kept(lp_vacuum *v)
{
    const lp_map *folders = &v->survey.foreign_folders;
    const size_t count = folders->count + v->sweep.doubted.count;
    lp_json *kept = set_list(v->call, "kept");
    for (size_t i = 0; i < LP_MIN(count, MOST_KEPT_LISTED); i++) {
        if (i < folders->count) {
            const lp_map_entry *folder = &folders->entries[i];
            push_reason(v->call, kept, (const char *)folder->key.data, folder->value);
        } else {
            const lp_doubted *file = &v->sweep.doubted.items[i - folders->count];
            push_reason(v->call, kept, file->location, file->reason);
        }
    }
    lp_json_set_integer(v->call->arena, v->call->result, "kept_count", (int64_t)count);
}

static void report_survey(lp_vacuum *v)
{
    lp_call *call = v->call;
    int64_t manifests = 0;
    for (size_t i = 0; i < v->survey.references.count; i++) {
        manifests += lp_survey_at(&v->survey, i)->kind == LP_KIND_MANIFEST;
    }
    lp_json_set_integer(call->arena, call->result, "scanned_count",
                        (int64_t)v->listing.files.count);
    lp_json_set_integer(call->arena, call->result, "named_count",
                        (int64_t)v->survey.references.count);
    lp_json_set_integer(call->arena, call->result, "manifest_count", manifests);
}

lp_status lp_vacuum_report_plan(lp_vacuum *vacuum, lp_error *err)
{
    lp_call *call = vacuum->call;
    lp_arena *arena = call->arena;
    const lp_retention *retention = &vacuum->retention;
    const lp_sweep *sweep = &vacuum->sweep;
    if (retention->expiry != LP_EXPIRY_NONE) {
        lp_json_set_integer(arena, call->result, "retention_ms", retention->retain_ms);
        lp_result_set_time(arena, call->result, "retained_since",
                           LP_MAX(retention->now_ms - retention->retain_ms, 0));
        lp_json_set_integer(arena, call->result, "keep_last", retention->keep_last);
    }
    if (sweep->takes_orphans) {
        lp_json_set_integer(arena, call->result, "orphan_age_ms", sweep->orphan_age_ms);
    }
    lp_json *upcoming = set_list(call, "upcoming");
    for (size_t i = 0; i < sweep->upcoming.count; i++) {
        const lp_upcoming *day = &sweep->upcoming.items[i];
        lp_json *item = push_object(call, upcoming);
        lp_result_set_time(arena, item, "eligible_at", day->at_ms);
        set_amount(arena, item, (lp_vacuum_amount){day->files, day->bytes});
    }
    report_kept(vacuum);
    report_survey(vacuum);
    for (size_t i = 0; i < vacuum->survey.notes.count; i++) {
        lp_call_warn(call, "%s", vacuum->survey.notes.items[i]);
    }
    return lp_json_check(call->result, err);
}

static void report_files_by_kind(lp_vacuum *v, lp_fate fate)
{
    lp_call *call = v->call;
    lp_vacuum_amount amounts[LP_KIND_COUNT] = {0};
    int64_t equality_files = 0;
    lp_json *failed = set_list(call, "failed");
    for (size_t i = 0; i < v->sweep.doomed.count; i++) {
        const lp_doomed *doomed = &v->sweep.doomed.items[i];
        if (doomed->fate == fate) {
            add_to(&amounts[doomed->kind], doomed);
            equality_files += doomed->named && doomed->named->holds_keys;
        } else if (doomed->fate == LP_FATE_FAILED) {
            push_reason(call, failed, doomed->file->location, doomed->failure);
        }
    }
    lp_json_set_integer(call->arena, call->result, "equality_file_count", equality_files);
    lp_json *kinds = set_list(call, "kinds");
    for (size_t kind = 0; kind < LP_KIND_COUNT; kind++) {
        if (amounts[kind].files > 0) {
            lp_json *item = push_object(call, kinds);
            lp_json_set_text(call->arena, item, "kind", KIND_NAMES[kind]);
            set_amount(call->arena, item, amounts[kind]);
        }
    }
}

static lp_status report_versions(lp_vacuum *v, lp_fate fate, lp_error *err)
{
    lp_call *call = v->call;
    lp_arena *arena = call->arena;
    const lp_survey *survey = &v->survey;
    const bool with_expiry = fate == LP_FATE_PLANNED || v->has_expired;
    const lp_version_fate *fates;
    LP_TRY(lp_sweep_version_fates(&v->sweep, fate, with_expiry, &fates, err));

    lp_surveyed_version oldest = {.version = v->version, .committed_ms = LP_UNKNOWN};
    bool has_oldest = false;
    lp_json *expired = set_list(call, "expired_versions");
    for (size_t i = 0; i < survey->versions.count; i++) {
        const lp_surveyed_version *version = &survey->versions.items[i];
        if (fates[i] == LP_VERSION_GOES) {
            lp_json *item = push_object(call, expired);
            lp_json_set_integer(arena, item, "version", version->version);
            lp_result_set_time(arena, item, "committed_at", version->committed_ms);
        } else if (fates[i] == LP_VERSION_STAYS && !has_oldest) {
            oldest = *version;
            has_oldest = true;
        }
    }
    lp_result_set_known(arena, call->result, "oldest_version", oldest.version);
    lp_result_set_time(arena, call->result, "oldest_committed_at", oldest.committed_ms);
    lp_json *refs = set_list(call, "expired_refs");
    for (size_t i = 0; with_expiry && i < survey->aged_refs.count; i++) {
        lp_json_push(arena, refs, lp_json_text(arena, survey->aged_refs.items[i]));
    }
    return LP_OK;
}

lp_status lp_vacuum_report_totals(lp_vacuum *vacuum, lp_fate fate, lp_error *err)
{
    lp_arena *arena = vacuum->call->arena;
    lp_json *result = vacuum->call->result;
    const lp_sweep *sweep = &vacuum->sweep;
    const lp_vacuum_amount total = lp_vacuum_total(sweep, fate);
    const bool changed = vacuum->has_committed || (fate == LP_FATE_DELETED && total.files > 0);
    lp_json_set_boolean(arena, result, "changed", changed);
    lp_result_set_known(arena, result, "version_after", vacuum->version);
    if (vacuum->may_have_committed) {
        lp_json_set(arena, result, "changed", lp_json_null(arena));
        lp_json_set(arena, result, "version_after", lp_json_null(arena));
    }
    set_amount(arena, result, total);
    lp_json_set_integer(arena, result, "spared_count",
                        lp_vacuum_total(sweep, LP_FATE_SPARED).files);
    report_files_by_kind(vacuum, fate);
    LP_TRY(report_versions(vacuum, fate, err));
    return lp_json_check(result, err);
}

lp_status lp_vacuum_report_files(lp_vacuum *vacuum, lp_fate fate, lp_error *err)
{
    lp_arena scratch = {0};
    lp_status status = LP_OK;
    for (size_t i = 0; status == LP_OK && i < vacuum->sweep.doomed.count; i++) {
        const lp_doomed *doomed = &vacuum->sweep.doomed.items[i];
        if (doomed->fate == fate) {
            lp_arena_reset(&scratch);
            status = lp_call_add_row(vacuum->call, lp_vacuum_file_json(doomed, &scratch), err);
        }
    }
    lp_arena_release(&scratch);
    return status;
}
