/*
 * restore.c: a commit after which the table is as it was at an earlier version. A file is its path
 * and its vector, so one whose vector has changed since is removed and added again.
 */
#include "table/delta/commit.h"
#include "table/delta/history.h"
#include "table/delta/stats.h"

static const char CLUSTERING_DOMAIN[] = "delta.clustering";

typedef struct {
    int64_t files;
    int64_t bytes;
} tally;

typedef struct {
    lp_delta_table *table;
    const lp_delta_table *past;
    lp_arena *arena;

    /* NULL where the table's own stays. */
    lp_json *protocol;
    lp_json *metadata;
    lp_json *clustering;

    bool assigns_row_ids;
    tally removed;
    tally added;
    tally total;
    lp_delta_draft *draft;
} restorer;

static bool is_live_in(const lp_delta_table *table, lp_cursor key)
{
    const lp_map_entry *entry = lp_map_find(&table->snapshot.files, key);
    return entry && ((const lp_delta_file *)entry->value)->is_live;
}

/* The file of this entry if it is live and `other` lacks it; else NULL. A NULL table has none. */
static const lp_delta_file *lacked_by(const lp_delta_table *other, const lp_map_entry *entry)
{
    const lp_delta_file *file = entry->value;
    return file->is_live && !(other && is_live_in(other, entry->key)) ? file : NULL;
}

static tally count_lacked(const lp_delta_table *table, const lp_delta_table *other)
{
    tally sum = {0};
    for (size_t i = 0; i < table->snapshot.files.count; i++) {
        const lp_delta_file *file = lacked_by(other, &table->snapshot.files.entries[i]);
        if (file) {
            sum.files++;
            sum.bytes += LP_MIN(file->size, INT64_MAX - sum.bytes);
        }
    }
    return sum;
}

static bool same_text(const lp_json *a, const lp_json *b, const char *key)
{
    return strcmp(lp_json_text_or(a, key, ""), lp_json_text_or(b, key, "")) == 0;
}

static bool same_properties(const lp_properties *a, const lp_properties *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++) {
        const char *value = lp_properties_get(b, a->items[i].key);
        same = value && strcmp(value, a->items[i].value) == 0;
    }
    return same;
}

static bool same_partitioning(const lp_partition_spec *a, const lp_partition_spec *b)
{
    bool same = a->field_count == b->field_count;
    for (size_t i = 0; same && i < a->field_count; i++) {
        same = strcmp(a->fields[i].name, b->fields[i].name) == 0;
    }
    return same;
}

static lp_status plan_definition(restorer *self, lp_texts *notes, lp_error *err)
{
    const lp_delta_table *table = self->table;
    const lp_delta_definition past = {self->past->snapshot.protocol, self->past->snapshot.metadata};
    lp_delta_definition next;
    lp_delta_metadata parsed;
    lp_delta_settings settings;
    LP_TRY(lp_delta_definition_restore(table, past, self->arena, &next, err));
    LP_TRY(lp_delta_metadata_parse(next.protocol, next.metadata, self->arena, &parsed, err));
    LP_TRY(lp_delta_settings_read(&parsed, &settings, err));
    self->assigns_row_ids = settings.assigns_row_ids && table->settings.assigns_row_ids;

    const lp_json *now = table->snapshot.metadata;
    const struct {
        bool stays;
        const char *note;
    } parts[] = {
        {same_text(now, next.metadata, "schemaString"), "the schema goes back too"},
        {same_partitioning(&table->metadata.spec, &parsed.spec), "the partitioning goes back too"},
        {same_properties(&table->metadata.properties, &parsed.properties),
         "the table's properties go back too"},
        {same_text(now, next.metadata, "name") && same_text(now, next.metadata, "description"),
         "the table's name and description go back too"},
    };
    for (size_t i = 0; i < LP_COUNT(parts); i++) {
        if (!parts[i].stays) {
            self->metadata = next.metadata;
            LP_TRY_ALLOC(LP_PUSH(self->arena, notes, parts[i].note), err);
        }
    }
    if (next.protocol != table->snapshot.protocol) {
        self->protocol = next.protocol;
        LP_TRY_ALLOC(LP_PUSH(self->arena, notes, "the protocol regains features dropped since"),
                     err);
    }
    return LP_OK;
}

/* Clustering columns must be in the schema. Every other domain is its owner's business. */
static lp_status plan_clustering(restorer *self, lp_texts *notes, lp_error *err)
{
    static const char no_columns[] =
        "{\"clusteringColumns\":[],\"domainName\":\"delta.clustering\"}";
    const lp_json *now = lp_map_get(&self->table->snapshot.domains, CLUSTERING_DOMAIN);
    const lp_json *then = lp_map_get(&self->past->snapshot.domains, CLUSTERING_DOMAIN);
    const char *configuration = lp_json_text_or(then, "configuration", no_columns);
    if (strcmp(configuration, lp_json_text_or(now, "configuration", no_columns)) == 0) {
        return LP_OK;
    }
    self->clustering = lp_json_object(self->arena);
    lp_json_set_text(self->arena, self->clustering, "domain", CLUSTERING_DOMAIN);
    lp_json_set_text(self->arena, self->clustering, "configuration", configuration);
    lp_json_set_boolean(self->arena, self->clustering, "removed", false);
    LP_TRY_ALLOC(
        self->clustering && LP_PUSH(self->arena, notes, "the clustering columns go back too"), err);
    return LP_OK;
}

static lp_status compare_versions(restorer *self, lp_restore_outlook *out, lp_error *err)
{
    self->removed = count_lacked(self->table, self->past);
    self->added = count_lacked(self->past, self->table);
    self->total = count_lacked(self->past, NULL);
    if (self->removed.files > 0 && self->table->base.append_only) {
        return lp_fail(err, LP_REFUSED, "%s", self->table->base.append_only);
    }
    LP_TRY(plan_definition(self, &out->notes, err));
    LP_TRY(plan_clustering(self, &out->notes, err));
    out->changes_table = self->removed.files > 0 || self->added.files > 0 || out->notes.count > 0;
    return LP_OK;
}

static lp_status plan(restorer *self, lp_restore_outlook *out, lp_error *err)
{
    *out = (lp_restore_outlook){0};
    if (self->past->base.version > self->table->base.version) {
        return lp_fail(err, LP_CONFLICT, "another writer changed the table meanwhile");
    }
    LP_TRY(self->table->base.ops->check_writable(&self->table->base, err));
    LP_TRY_NOTE(compare_versions(self, out, err), err, "restoring version %" PRId64,
                self->past->base.version);
    return LP_OK;
}

lp_status lp_delta_check_restore(lp_table *base, lp_table *target, lp_arena *arena,
                                 lp_restore_outlook *out, lp_error *err)
{
    restorer self = {
        .table = (lp_delta_table *)base, .past = (lp_delta_table *)target, .arena = arena};
    return plan(&self, out, err);
}

/* A checkpoint may hold statistics as a struct alone, and a commit holds them only as text. */
static lp_status spell_stats(const lp_delta_table *past, lp_json *add, lp_arena *scratch,
                             lp_error *err)
{
    lp_json *stats = NULL;
    if (!lp_json_get(add, "stats")) {
        LP_TRY(lp_delta_stats_of(add, scratch, &stats, err));
    }
    lp_json_remove(add, "stats_parsed");
    if (stats) {
        const lp_json *normal = lp_delta_stats_normalize(stats, past->base.schema, scratch);
        lp_json_set(scratch, add, "stats", lp_delta_stats_text(normal, scratch));
    }
    return LP_OK;
}

static lp_status write_add(void *argument, lp_delta_file *file, lp_json *add, lp_arena *scratch,
                           lp_error *err)
{
    const restorer *self = argument;
    const lp_cursor key = lp_delta_file_key(file->path, file->vector, scratch);
    LP_TRY_ALLOC(key.data, err);
    if (is_live_in(self->table, key)) {
        return LP_OK;
    }
    LP_TRY(spell_stats(self->past, add, scratch, err));
    lp_json_remove(add, "partitionValues_parsed");
    if (!lp_json_get(add, "partitionValues")) {
        lp_json_set(scratch, add, "partitionValues", lp_json_object(scratch));
    }
    lp_json_set_integer(scratch, add, "modificationTime", file->time_ms);
    lp_json_set_boolean(scratch, add, "dataChange", true);
    if (self->assigns_row_ids && file->base_row_id == LP_UNKNOWN) {
        LP_TRY(lp_delta_draft_row_ids(self->draft, file->path, file->rows, add, scratch, err));
    }
    return lp_delta_action_write("add", add, scratch, &self->draft->actions, err);
}

static lp_status write_removes(const restorer *self, lp_arena *scratch, lp_error *err)
{
    const lp_map *files = &self->table->snapshot.files;
    for (size_t i = 0; i < files->count; i++) {
        const lp_delta_file *file = lacked_by(self->past, &files->entries[i]);
        if (file) {
            lp_arena_reset(scratch);
            lp_json *remove = lp_delta_remove_json(file, self->draft->now_ms, true, scratch);
            LP_TRY(lp_delta_action_write("remove", remove, scratch, &self->draft->actions, err));
        }
    }
    return LP_OK;
}

static lp_status write_if_set(lp_delta_draft *draft, const char *name, lp_json *value,
                              lp_error *err)
{
    return value ? lp_delta_action_write(name, value, &draft->arena, &draft->actions, err) : LP_OK;
}

static lp_status write_restore(void *argument, lp_delta_draft *draft, lp_error *err)
{
    restorer *self = argument;
    self->draft = draft;
    lp_delta_draft_metric(draft, "numRestoredFiles", self->added.files);
    lp_delta_draft_metric(draft, "restoredFilesSize", self->added.bytes);
    lp_delta_draft_metric(draft, "numRemovedFiles", self->removed.files);
    lp_delta_draft_metric(draft, "removedFilesSize", self->removed.bytes);
    lp_delta_draft_metric(draft, "numOfFilesAfterRestore", self->total.files);
    lp_delta_draft_metric(draft, "tableSizeAfterRestore", self->total.bytes);
    LP_TRY(write_if_set(draft, "protocol", self->protocol, err));
    LP_TRY(write_if_set(draft, "metaData", self->metadata, err));
    LP_TRY(write_if_set(draft, "domainMetadata", self->clustering, err));
    if (self->added.files > 0) {
        LP_TRY(lp_delta_snapshot_each_add(&self->past->snapshot, write_add, self, err));
    }
    lp_arena scratch = {0};
    const lp_status status = write_removes(self, &scratch, err);
    lp_arena_release(&scratch);
    return status;
}

/* Whatever it did, the preview did not name it. */
static lp_status yield_to_winner(void *argument, const lp_delta_entry *winner, lp_error *err)
{
    (void)argument;
    return lp_fail(err, LP_CONFLICT, "another writer committed version %" PRId64 " meanwhile",
                   winner->file.version);
}

lp_status lp_delta_restore(lp_delta_table *table, const lp_change *change, lp_commit_result *out,
                           lp_error *err)
{
    restorer self = {
        .table = table, .past = (lp_delta_table *)change->restored, .arena = &table->arena};
    lp_restore_outlook outlook;
    LP_TRY(plan(&self, &outlook, err));
    const lp_delta_transaction transaction = {.operation = "RESTORE",
                                              .parameters = &change->parameters,
                                              .changes_data = true,
                                              .rebase = yield_to_winner,
                                              .write = write_restore,
                                              .argument = &self};
    return outlook.changes_table ? lp_delta_commit(table, &transaction, out, err) : LP_OK;
}
