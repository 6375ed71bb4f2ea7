#include "ops/sample.h"

#include "base/calendar.h"
#include "rewrite/output.h"
#include "rewrite/rewrite.h"

/* Writing small files is mostly waiting for the disk. */
enum { WRITERS = 8 };

enum { EVENT_ID = 1, DAY, TIME, COUNTRY, ACTION, AMOUNT };

#define FIELD(field_id, text, ...) \
    { \
        .name = (text), .stored_name = (text), .id = (field_id), .stored_id = (field_id), \
        .type = { \
            __VA_ARGS__ \
        } \
    }

static const char *const countries[] = {"us", "us", "us", "de", "de", "fr", "in", "br", "jp"};
static const char *const actions[] = {"view", "view", "view", "search", "add to cart", "buy"};

/* The files of one commit. */
typedef struct {
    lp_table *table;
    lp_write_spec spec;
    lp_pq_schema schema;
    const lp_sample_load *load;
    const lp_partition **days;
    const uint8_t *defined; /* a level of one for each row of a file */
    size_t first_file;
    lp_file_list files;
    lp_arena *arenas; /* one for each file */
} sample;

/* The same number for the same event and field, with no pattern among them. */
static uint64_t scatter(int64_t event, int32_t field)
{
    uint64_t bits = ((uint64_t)event * 8 + (uint64_t)field) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 32)) * UINT64_C(0xd6e8feb86659fd93);
    return bits ^ (bits >> 32);
}

static void add_value(lp_pq_value_buffer *values, int32_t field, int64_t event, int32_t day)
{
    const uint64_t chance = scatter(event, field);
    const int64_t time = day * LP_MICROS_PER_DAY + event * 100000 % LP_MICROS_PER_DAY;
    const double amount = (double)(chance % 20000) / 100;
    const lp_cursor bytes[] = {
        [EVENT_ID] = lp_cursor_of(&event, sizeof event),
        [DAY] = lp_cursor_of(&day, sizeof day),
        [TIME] = lp_cursor_of(&time, sizeof time),
        [COUNTRY] = lp_cursor_of_text(countries[chance % LP_COUNT(countries)]),
        [ACTION] = lp_cursor_of_text(actions[chance % LP_COUNT(actions)]),
        [AMOUNT] = lp_cursor_of(&amount, sizeof amount),
    };
    lp_pq_value_buffer_add(values, bytes[field]);
}

/* A format may keep the partition column out of its files, and may number the fields afresh. */
static int32_t field_of(const lp_table *table, const lp_pq_node *leaf)
{
    return (int32_t)(lp_field_child(table->schema, leaf->name) - table->schema->children) +
           EVENT_ID;
}

static lp_status write_rows(const sample *batch, const lp_output *output, size_t file_number,
                            lp_pq_value_buffer *values, lp_error *err)
{
    const size_t rows = batch->load->rows_per_file;
    const int64_t first_event = batch->load->first_event + (int64_t)(file_number * rows);
    const int32_t day = (int32_t)output->partition->values[0].integer;
    for (size_t i = 0; i < batch->schema.leaf_count; i++) {
        const lp_pq_node *leaf = batch->schema.leaves[i];
        const int32_t field = field_of(batch->table, leaf);
        lp_pq_value_buffer_clear(values, lp_pq_value_width(leaf));
        for (size_t row = 0; row < rows; row++) {
            add_value(values, field, first_event + (int64_t)row, day);
        }
        lp_pq_vector vector = {
            .entries = rows, .rows = rows, .present = rows, .definition = batch->defined};
        LP_TRY(lp_pq_value_buffer_view(values, &vector.values, err));
        LP_TRY(lp_pq_writer_append(output->writer, i, &vector, err));
    }
    return LP_OK;
}

static lp_status write_file(void *argument, size_t index, lp_error *err)
{
    sample *batch = argument;
    lp_table *table = batch->table;
    const size_t number = batch->first_file + index;
    LP_TRY(lp_check_cancelled(table->context, err));

    lp_output output = {0};
    lp_pq_value_buffer values = {0};
    lp_data_file *file = NULL;
    lp_status status =
        lp_output_open(&output, table->context, table->store, &batch->spec, &batch->schema,
                       batch->days[number * batch->load->days / batch->load->files],
                       (lp_compression){.codec = LP_CODEC_ZSTD}, err);
    if (status == LP_OK) {
        status = write_rows(batch, &output, number, &values, err);
    }
    if (status == LP_OK) {
        status = lp_output_finish(&output, NULL, &batch->arenas[index], &file, err);
    }
    batch->files.items[index] = status == LP_OK ? file : NULL;
    lp_pq_value_buffer_release(&values);
    lp_output_close(&output);
    return status;
}

static void discard_files(sample *batch)
{
    lp_task_result written = {.outputs.items = batch->files.items};
    for (size_t i = 0; i < batch->files.count; i++) {
        if (batch->files.items[i]) {
            written.outputs.items[written.outputs.count++] = batch->files.items[i];
        }
    }
    lp_rewrite_discard(batch->table->store, &written);
}

static lp_status append_files(sample *batch, size_t count, lp_arena *arena, lp_error *err)
{
    lp_table *table = batch->table;
    batch->files = (lp_file_list){LP_NEW(arena, const lp_data_file *, count), count, count};
    batch->arenas = LP_NEW(arena, lp_arena, count);
    LP_TRY_ALLOC(batch->files.items && batch->arenas, err);

    lp_batch writers;
    lp_batch_start(&writers, table->context->io, count, WRITERS, write_file, batch);
    lp_status status = lp_batch_wait(&writers, err);
    if (status == LP_OK) {
        lp_change change = {.kind = LP_CHANGE_APPEND, .appended = batch->files};
        lp_commit_result commit;
        status = table->ops->commit(table, &change, &commit, err);
    }
    if (status != LP_OK && status != LP_OUTCOME_UNKNOWN) {
        discard_files(batch);
    }
    for (size_t i = 0; i < count; i++) {
        lp_arena_release(&batch->arenas[i]);
    }
    return status;
}

static lp_status fill(lp_table *table, const lp_sample_load *load, lp_arena *arena, lp_error *err)
{
    uint8_t *defined = LP_NEW(arena, uint8_t, load->rows_per_file + LP_PADDING);
    sample batch = {.table = table,
                    .load = load,
                    .days = LP_NEW(arena, const lp_partition *, load->days),
                    .defined = defined};
    LP_TRY_ALLOC(defined && batch.days, err);
    memset(defined, 1, load->rows_per_file);
    LP_TRY(table->ops->write_spec(table, &batch.spec, err));
    LP_TRY(lp_pq_schema_from_fields(batch.spec.schema, arena, &batch.schema, err));
    for (size_t i = 0; i < load->days; i++) {
        const lp_value day = lp_value_integer(load->first_day + (int64_t)i);
        LP_TRY(
            lp_partition_intern(&table->partitions, table->spec, &day, NULL, &batch.days[i], err));
    }
    const size_t per_commit = (load->files + load->commits - 1) / load->commits;
    for (; batch.first_file < load->files; batch.first_file += per_commit) {
        LP_TRY(
            append_files(&batch, LP_MIN(per_commit, load->files - batch.first_file), arena, err));
    }
    return LP_OK;
}

lp_status lp_sample_append(lp_table *table, const lp_sample_load *load, lp_error *err)
{
    lp_arena arena = {0};
    const lp_status status = fill(table, load, &arena, err);
    lp_arena_release(&arena);
    return status;
}

lp_status lp_sample_create(lp_context *context, lp_store *store, const char *format,
                           const char *location, lp_table **out, lp_error *err)
{
    lp_field fields[] = {
        FIELD(EVENT_ID, "event_id", .kind = LP_TYPE_INT64),
        FIELD(DAY, "day", .kind = LP_TYPE_DATE),
        FIELD(TIME, "ts", .kind = LP_TYPE_TIMESTAMP, .utc = true),
        FIELD(COUNTRY, "country", .kind = LP_TYPE_STRING),
        FIELD(ACTION, "action", .kind = LP_TYPE_STRING),
        FIELD(AMOUNT, "amount", .kind = LP_TYPE_DOUBLE),
    };
    const lp_field schema = {.id = LP_NO_ID,
                             .stored_id = LP_NO_ID,
                             .type = {.kind = LP_TYPE_STRUCT},
                             .children = fields,
                             .child_count = LP_COUNT(fields)};
    const lp_partition_field by_day = {.name = "day",
                                       .id = 1000,
                                       .source_id = DAY,
                                       .transform = {.kind = LP_TRANSFORM_IDENTITY},
                                       .source_type = {.kind = LP_TYPE_DATE},
                                       .type = {.kind = LP_TYPE_DATE}};
    const lp_partition_spec spec = {.fields = &by_day, .field_count = 1};
    const lp_table_definition definition = {.schema = &schema, .spec = &spec};
    return lp_table_create(context, store, format, location, &definition, out, err);
}
