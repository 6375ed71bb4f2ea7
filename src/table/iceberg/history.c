/*
 * history.c: snapshots, the snapshot log and references, in the terms of table/history.h.
 */
#include "table/iceberg/history.h"

#include <stdlib.h>

#include "base/units.h"

/* Writers leave out a count of zero. */
static int64_t summary_count(const lp_json *summary, const char *key)
{
    const lp_json *value = lp_json_get(summary, key);
    if (!value) {
        return 0;
    }
    int64_t count;
    lp_error ignored;
    const bool is_number = (value->kind == LP_JSON_STRING || value->kind == LP_JSON_NUMBER) &&
                           lp_parse_integer(value->text, &count, &ignored) == LP_OK;
    return is_number && count >= 0 ? count : LP_UNKNOWN;
}

static bool has_counts(const lp_json *summary)
{
    return lp_json_get(summary, "total-data-files") || lp_json_get(summary, "added-data-files") ||
           lp_json_get(summary, "deleted-data-files") || lp_json_get(summary, "added-delete-files");
}

/* A new vector repeats the positions of the one that it replaces. A key matches any number. */
static int64_t count_removed_rows(const lp_json *summary, lp_version_kind kind)
{
    int64_t rows = summary_count(summary, "deleted-records");
    const int64_t hidden = summary_count(summary, "added-position-deletes");
    const int64_t hidden_before = summary_count(summary, "removed-position-deletes");
    if (rows < 0 || hidden < 0 || hidden_before < 0 ||
        (kind != LP_VERSION_MAINTENANCE && summary_count(summary, "added-equality-deletes") != 0)) {
        return LP_UNKNOWN;
    }
    lp_ice_add(&rows, hidden);
    return LP_MAX(rows - hidden_before, 0);
}

static lp_status name_engine(const lp_json *summary, lp_arena *arena, const char **out,
                             lp_error *err)
{
    static const lp_property marks[] = {
        {"spark.app.id", "spark"}, {"flink.job-id", "flink"}, {"trino_query_id", "trino"}};
    const char *version = lp_json_text_or(summary, "engine-version", NULL);
    *out = lp_json_text_or(summary, "engine-name", NULL);
    if (*out && version) {
        LP_TRY_ALLOC(*out = lp_arena_format(arena, "%s/%s", *out, version), err);
    }
    for (size_t i = 0; !*out && i < LP_COUNT(marks); i++) {
        *out = lp_json_get(summary, marks[i].key) ? marks[i].value : NULL;
    }
    return LP_OK;
}

/* Only our own snapshots record the command's parameters. */
static const lp_json *parameters_of(const lp_json *summary, lp_arena *arena)
{
    static const char prefix[] = LP_ICE_ENGINE ".";
    lp_json *parameters = lp_json_object(arena);
    for (size_t i = 0; i < summary->members.count; i++) {
        const lp_json_member *member = &summary->members.items[i];
        if (lp_starts_with(member->key, prefix)) {
            lp_json_set(arena, parameters, member->key + strlen(prefix), member->value);
        }
    }
    return parameters;
}

static lp_status describe(const lp_ice_snapshot *snapshot, lp_arena *arena, lp_version_record *out,
                          lp_error *err)
{
    const lp_json *summary = snapshot->summary;
    *out = lp_version_record_of(snapshot->id);
    out->parent = snapshot->parent_id;
    out->time_ms = snapshot->timestamp_ms;
    out->record = snapshot->json;
    out->summary = summary;
    out->operation = lp_json_text_or(summary, "operation", NULL);
    if (out->operation) {
        out->kind =
            strcmp(out->operation, "replace") == 0 ? LP_VERSION_MAINTENANCE : LP_VERSION_DATA;
    }
    if (has_counts(summary)) {
        out->files_added = summary_count(summary, "added-data-files");
        out->files_removed = summary_count(summary, "deleted-data-files");
        out->rows_added = summary_count(summary, "added-records");
        out->rows_removed = count_removed_rows(summary, out->kind);
    }
    if (snapshot->is_ours) {
        LP_TRY_ALLOC(out->parameters = parameters_of(summary, arena), err);
    }
    return name_engine(summary, arena, &out->engine, err);
}

/* A catalog may list snapshots in any order, and writers' clocks differ. */
static int compare_age(const lp_ice_snapshot *a, const lp_ice_snapshot *b)
{
    if (a->sequence != b->sequence) {
        return a->sequence < b->sequence ? -1 : 1;
    }
    if (a->timestamp_ms != b->timestamp_ms) {
        return a->timestamp_ms < b->timestamp_ms ? -1 : 1;
    }
    return (a > b) - (a < b);
}

static int compare_pointed(const void *left, const void *right)
{
    return compare_age(*(const lp_ice_snapshot *const *)left,
                       *(const lp_ice_snapshot *const *)right);
}

static lp_status add_versions(const lp_ice_metadata *metadata, size_t limit, lp_arena *arena,
                              lp_history *out, lp_error *err)
{
    const size_t count = metadata->snapshot_count;
    const lp_ice_snapshot **ordered = LP_NEW(arena, const lp_ice_snapshot *, count);
    LP_TRY_ALLOC(ordered, err);
    for (size_t i = 0; i < count; i++) {
        ordered[i] = &metadata->snapshots[i];
    }
    qsort((void *)ordered, count, sizeof *ordered, compare_pointed);
    for (size_t i = limit > 0 && limit < count ? count - limit : 0; i < count; i++) {
        lp_version_record record;
        LP_TRY(describe(ordered[i], arena, &record, err));
        LP_TRY_ALLOC(LP_PUSH(arena, &out->versions, record), err);
    }
    out->version_count = (int64_t)count;
    return LP_OK;
}

/*
 * Judges a move between two retained snapshots. One commit may log only the last of several, and
 * some writers expire a snapshot from the middle of the log without cutting the log there.
 */
static void judge_move(const lp_ice_metadata *metadata, const lp_ice_snapshot *from,
                       const lp_ice_snapshot *to, lp_head_move *move)
{
    const lp_ice_snapshot *at = to;
    while (compare_age(at, from) > 0 && at->parent_id != from->id) {
        const lp_ice_snapshot *parent = lp_ice_find_snapshot(metadata, at->parent_id);
        if (!parent || compare_age(parent, at) >= 0) {
            move->follows_gap = at->sequence - 1 != from->sequence;
            return;
        }
        at = parent;
    }
    move->is_rollback = at != from && at->parent_id != from->id;
}

static lp_status add_logged_moves(const lp_ice_metadata *metadata, const lp_json *log,
                                  lp_arena *arena, lp_history *out, lp_error *err)
{
    bool *was_current = LP_NEW(arena, bool, metadata->snapshot_count);
    LP_TRY_ALLOC(was_current, err);
    const lp_ice_snapshot *from = NULL;
    for (size_t i = 0; i < lp_json_count(log); i++) {
        lp_head_move move = {0};
        LP_TRY_NOTE(lp_json_need_integer(lp_json_at(log, i), "timestamp-ms", &move.time_ms, err),
                    err, "in the snapshot-log");
        LP_TRY_NOTE(lp_json_need_integer(lp_json_at(log, i), "snapshot-id", &move.version, err),
                    err, "in the snapshot-log");
        const lp_ice_snapshot *to = lp_ice_find_snapshot(metadata, move.version);
        if (to && was_current[to - metadata->snapshots]) {
            move.is_rollback = to != from;
        } else if (to && from) {
            judge_move(metadata, from, to, &move);
        }
        if (to) {
            was_current[to - metadata->snapshots] = true;
        }
        from = to;
        LP_TRY_ALLOC(LP_PUSH(arena, &out->moves, move), err);
    }
    return LP_OK;
}

/* The log is optional. Without it, each ancestor of the head was current from its own time. */
static lp_status add_moves(const lp_ice_metadata *metadata, lp_arena *arena, lp_history *out,
                           lp_error *err)
{
    const lp_json *log = lp_json_get(metadata->stored.metadata, "snapshot-log");
    if (lp_json_count(log) > 0 || !metadata->current) {
        return add_logged_moves(metadata, log, arena, out, err);
    }
    lp_version_list ancestry;
    LP_TRY(lp_history_ancestry(out, metadata->current->id, arena, &ancestry, err));
    for (size_t i = ancestry.count; i-- > 0;) {
        const lp_head_move move = {.time_ms = ancestry.items[i]->time_ms,
                                   .version = ancestry.items[i]->version};
        LP_TRY_ALLOC(LP_PUSH(arena, &out->moves, move), err);
    }
    return LP_OK;
}

static lp_ref ref_of(const char *name, const lp_json *json, int64_t version)
{
    return (lp_ref){
        .name = name,
        .version = version,
        .is_branch = strcmp(lp_json_text_or(json, "type", "branch"), "branch") == 0,
        .max_age_ms = lp_json_integer_or(json, "max-ref-age-ms", LP_UNKNOWN),
        .max_version_age_ms = lp_json_integer_or(json, "max-snapshot-age-ms", LP_UNKNOWN),
        .min_versions = lp_json_integer_or(json, "min-snapshots-to-keep", LP_UNKNOWN),
    };
}

/* There is a main branch even where `refs` does not name it. */
static lp_status add_refs(const lp_ice_metadata *metadata, lp_arena *arena, lp_history *out,
                          lp_error *err)
{
    const lp_json *refs = lp_json_get(metadata->stored.metadata, "refs");
    if (metadata->current) {
        const lp_ref main = ref_of("main", lp_json_get(refs, "main"), metadata->current->id);
        LP_TRY_ALLOC(LP_PUSH(arena, &out->refs, main), err);
    }
    for (size_t i = 0; refs && refs->kind == LP_JSON_OBJECT && i < refs->members.count; i++) {
        const lp_json_member *member = &refs->members.items[i];
        const int64_t version = lp_json_integer_or(member->value, "snapshot-id", LP_VERSION_NONE);
        if (strcmp(member->key, "main") != 0) {
            LP_TRY_ALLOC(LP_PUSH(arena, &out->refs, ref_of(member->key, member->value, version)),
                         err);
        }
    }
    return LP_OK;
}

lp_status lp_ice_history(lp_table *base, const lp_history_options *options, lp_arena *arena,
                         lp_history *out, lp_error *err)
{
    lp_ice_table *table = lp_ice_table_of(base);
    *out = (lp_history){0};
    LP_TRY(add_versions(&table->metadata, options->limit, arena, out, err));
    LP_TRY(add_moves(&table->metadata, arena, out, err));
    LP_TRY(add_refs(&table->metadata, arena, out, err));
    return options->find_obstacles ? lp_ice_find_obstacles(table, out, arena, err) : LP_OK;
}
