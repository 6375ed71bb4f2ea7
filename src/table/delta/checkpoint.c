#include "table/delta/checkpoint.h"

#include "base/clock.h"
#include "parquet/records.h"
#include "table/delta/partition.h"
#include "table/delta/stats.h"

enum { ROWS_IN_A_BATCH = 512 };
#define ROW_GROUP_SIZE (16 * LP_MB)

/* The file is gathered in memory, since only `create` is atomic. */
typedef struct {
    lp_upload upload;
    lp_buffer *bytes;
} memory_upload;

typedef struct {
    lp_delta_table *table;
    lp_delta_checkpoint_file *file;
    int64_t now_ms;
    lp_arena arena;
    lp_field stats_columns;
    lp_field fields;
    lp_pq_schema schema;
    memory_upload sink;
    lp_pq_writer *writer;

    lp_arena batch; /* holds the rows */
    const lp_json *rows[ROWS_IN_A_BATCH];
    size_t row_count;
} encoder;

static lp_status write_to_memory(lp_upload *upload, const lp_cursor *parts, size_t count,
                                 lp_error *err)
{
    lp_buffer *bytes = ((memory_upload *)upload)->bytes;
    for (size_t i = 0; i < count; i++) {
        lp_buffer_append(bytes, parts[i].data, parts[i].len);
    }
    return lp_buffer_check(bytes, err);
}

static lp_status flush(encoder *self, lp_error *err)
{
    LP_TRY(lp_pq_records_write(self->writer, self->rows, self->row_count, err));
    self->row_count = 0;
    lp_arena_reset(&self->batch);
    return lp_pq_writer_buffered(self->writer) >= ROW_GROUP_SIZE
               ? lp_pq_writer_end_row_group(self->writer, err)
               : LP_OK;
}

static lp_status add_row(encoder *self, const char *name, lp_json *value, lp_error *err)
{
    const lp_json *row = lp_delta_action(name, value, &self->batch);
    LP_TRY(lp_json_check(row, err));
    self->rows[self->row_count++] = row;
    self->file->actions++;
    return self->row_count == ROWS_IN_A_BATCH ? flush(self, err) : LP_OK;
}

/* delta-kernel fails on a null where a JSON commit may leave a map or a list out. */
static lp_json *with_default(lp_arena *arena, lp_json *object, const char *key, lp_json *fallback)
{
    lp_json *value = lp_json_get(object, key);
    return value ? value : lp_json_set(arena, object, key, fallback);
}

static lp_status add_metadata(encoder *self, lp_error *err)
{
    const lp_delta_snapshot *snapshot = &self->table->snapshot;
    lp_arena *arena = &self->batch;
    lp_json *metadata = lp_json_clone(arena, snapshot->metadata);
    lp_json *format = with_default(arena, metadata, "format", lp_json_object(arena));
    if (format && format->kind == LP_JSON_OBJECT) {
        with_default(arena, format, "provider", lp_json_text(arena, "parquet"));
        with_default(arena, format, "options", lp_json_object(arena));
    }
    with_default(arena, metadata, "partitionColumns", lp_json_array(arena));
    with_default(arena, metadata, "configuration", lp_json_object(arena));
    LP_TRY(add_row(self, "protocol", snapshot->protocol, err));
    LP_TRY(add_row(self, "metaData", metadata, err));
    if (!self->table->settings.v2_checkpoints) {
        return LP_OK;
    }
    lp_json *about = lp_json_object(arena);
    lp_json_set_integer(arena, about, "version", snapshot->version);
    return add_row(self, "checkpointMetadata", about, err);
}

static lp_status add_transactions_and_domains(encoder *self, lp_error *err)
{
    const lp_delta_snapshot *snapshot = &self->table->snapshot;
    const int64_t retention = self->table->settings.transaction_retention_ms;
    for (size_t i = 0; i < snapshot->transactions.count; i++) {
        lp_json *transaction = snapshot->transactions.entries[i].value;
        const int64_t updated = lp_json_integer_or(transaction, "lastUpdated", INT64_MAX);
        if (transaction && (retention < 0 || updated > self->now_ms - retention)) {
            LP_TRY(add_row(self, "txn", transaction, err));
        }
    }
    for (size_t i = 0; i < snapshot->domains.count; i++) {
        lp_json *domain = lp_json_clone(&self->batch, snapshot->domains.entries[i].value);
        if (snapshot->domains.entries[i].value) {
            lp_json_set_boolean(&self->batch, domain, "removed", false);
            LP_TRY(add_row(self, "domainMetadata", domain, err));
        }
    }
    return LP_OK;
}

/* Gives the add its statistics in the forms that the table asks for, whichever it came with. */
static lp_status convert_stats(encoder *self, lp_json *add, lp_arena *scratch, lp_error *err)
{
    const lp_delta_table *table = self->table;
    const bool needs_text = table->settings.stats_as_json && !lp_json_get(add, "stats");
    lp_json *stats = NULL;
    if (needs_text || table->settings.stats_as_struct) {
        LP_TRY(lp_delta_stats_of(add, scratch, &stats, err));
    }
    lp_json_remove(add, "stats_parsed");
    if (stats && needs_text) {
        const lp_json *normal = lp_delta_stats_normalize(stats, table->base.schema, scratch);
        lp_json_set(scratch, add, "stats", lp_delta_stats_text(normal, scratch));
    }
    if (stats && table->settings.stats_as_struct) {
        lp_json_set(scratch, add, "stats_parsed",
                    lp_delta_stats_normalize(stats, &self->stats_columns, scratch));
    }
    return LP_OK;
}

static lp_status add_live_file(void *argument, lp_delta_file *file, lp_json *add, lp_arena *scratch,
                               lp_error *err)
{
    encoder *self = argument;
    LP_TRY(convert_stats(self, add, scratch, err));
    if (self->table->settings.stats_as_struct) {
        LP_TRY(lp_delta_partition_resolve(self->table, file->partition, err));
        lp_json_set(scratch, add, "partitionValues_parsed",
                    lp_delta_partition_parsed_json(self->table, file->partition->typed, scratch));
    }
    with_default(scratch, add, "partitionValues", lp_json_object(scratch));
    if (!lp_json_get(add, "modificationTime")) {
        lp_json_set_integer(scratch, add, "modificationTime", 0);
    }
    lp_json_set_boolean(scratch, add, "dataChange", false);
    self->file->adds++;
    return add_row(self, "add", lp_json_clone(&self->batch, add), err);
}

static lp_status add_tombstones(encoder *self, lp_error *err)
{
    const lp_map *files = &self->table->snapshot.files;
    const int64_t cutoff = self->now_ms - self->table->settings.tombstone_retention_ms;
    for (size_t i = 0; i < files->count; i++) {
        const lp_delta_file *file = files->entries[i].value;
        if (!file->is_live && file->time_ms > cutoff) {
            LP_TRY(add_row(self, "remove",
                           lp_delta_remove_json(file, file->time_ms, false, &self->batch), err));
        }
    }
    return LP_OK;
}

static lp_status encode(encoder *self, lp_error *err)
{
    const lp_delta_table *table = self->table;
    /* Every query reads a checkpoint, so unless the table chooses, the codec is the quickest. */
    const lp_pq_write_options options = {.compression =
                                             table->settings.has_compression
                                                 ? table->settings.compression
                                                 : (lp_compression){.codec = LP_CODEC_SNAPPY}};
    LP_TRY(lp_delta_stats_columns(table, &self->arena, &self->stats_columns, err));
    LP_TRY(
        lp_delta_checkpoint_schema(table, &self->stats_columns, &self->arena, &self->fields, err));
    LP_TRY(lp_pq_schema_from_fields(&self->fields, &self->arena, &self->schema, err));
    LP_TRY(lp_pq_writer_create(&self->schema, &options, &self->sink.upload,
                               table->base.context->compute, &self->writer, err));
    LP_TRY(add_metadata(self, err));
    LP_TRY(add_transactions_and_domains(self, err));
    LP_TRY(lp_delta_snapshot_each_add(&table->snapshot, add_live_file, self, err));
    LP_TRY(add_tombstones(self, err));
    LP_TRY(flush(self, err));
    return lp_pq_writer_finish(self->writer, NULL, err);
}

lp_status lp_delta_checkpoint_encode(lp_delta_table *table, lp_delta_checkpoint_file *out,
                                     lp_error *err)
{
    encoder self = {.table = table,
                    .file = out,
                    .now_ms = lp_clock_now_ms(),
                    .sink = {.upload.write = write_to_memory, .bytes = &out->bytes}};
    const lp_status status = encode(&self, err);
    if (self.writer) {
        lp_pq_writer_destroy(self.writer);
    }
    lp_arena_release(&self.batch);
    lp_arena_release(&self.arena);
    return status;
}
