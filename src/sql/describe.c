/*
 * describe.c: DESCRIBE and SHOW, which only read.
 */
#include "base/units.h"
#include "catalog/names.h"
#include "model/layout_text.h"
#include "ops/result.h"
#include "sql/names.h"
#include "sql/procedure.h"

typedef struct {
    int64_t files;
    int64_t bytes;
} totals;

static lp_status add_file(void *argument, const lp_data_file *file, lp_error *err)
{
    totals *sum = argument;
    (void)err;
    sum->files++;
    sum->bytes = lp_result_sum(sum->bytes, file->size);
    return LP_OK;
}

static void push_term(lp_step *step, lp_json *list, int32_t field_id, lp_transform transform)
{
    const lp_field *schema = step->table->schema;
    lp_buffer text = {0};
    if (transform.kind != LP_TRANSFORM_IDENTITY ||
        !lp_schema_format_path(schema, field_id, &text)) {
        lp_term_format(schema, field_id, transform, &text);
    }
    lp_json_push(step->arena, list,
                 text.failed ? NULL : lp_json_string(step->arena, lp_buffer_bytes(&text)));
    lp_buffer_release(&text);
}

static void put_layout(lp_step *step)
{
    const lp_partition_spec *spec = step->table->spec;
    const lp_order *clustering = &step->table->layout.clustering;
    lp_json *partitions = lp_json_array(step->arena);
    lp_json *keys = lp_json_array(step->arena);
    for (size_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].transform.kind != LP_TRANSFORM_VOID) {
            push_term(step, partitions, spec->fields[i].source_id, spec->fields[i].transform);
        }
    }
    for (size_t i = 0; i < clustering->key_count; i++) {
        push_term(step, keys, clustering->keys[i].field_id, clustering->keys[i].transform);
    }
    lp_step_put(step, partitions);
    lp_step_put(step, keys);
}

static int64_t unless_zero(int64_t number)
{
    return number != 0 ? number : LP_UNKNOWN;
}

static lp_status run_detail(lp_step *step, lp_error *err)
{
    lp_arena *arena = step->arena;
    totals sum = {0};
    LP_TRY(lp_step_open_table(step, err));
    lp_table *table = step->table;
    LP_TRY(table->ops->scan(table, &(lp_scan_options){0}, add_file, &sum, err));
    lp_json *properties = lp_json_object(arena);
    lp_json *features = lp_json_array(arena);
    for (size_t i = 0; i < table->properties.count; i++) {
        lp_json_set_text(arena, properties, table->properties.items[i].key,
                         table->properties.items[i].value);
    }
    for (size_t i = 0; i < table->features.count; i++) {
        lp_json_push(arena, features, lp_json_text(arena, table->features.items[i]));
    }
    lp_step_name_columns(step, "format id name description location createdAt lastModified "
                               "partitionColumns clusteringColumns numFiles sizeInBytes properties "
                               "minReaderVersion minWriterVersion tableFeatures");
    lp_step_begin_row(step);
    lp_step_put_text(step, table->format);
    lp_step_put_text(step, table->id);
    lp_step_put_text(step, step->target.catalog ? step->target.name : NULL);
    lp_step_put_text(step, table->description ? table->description
                                              : lp_properties_get(&table->properties, "comment"));
    lp_step_put_text(step, table->location);
    lp_step_put_time(step, unless_zero(table->created_ms));
    lp_step_put_time(step, table->committed_ms);
    put_layout(step);
    lp_step_put_known(step, sum.files);
    lp_step_put_known(step, sum.bytes);
    lp_step_put(step, properties);
    lp_step_put_known(step, unless_zero(table->reader_version));
    lp_step_put_known(step, unless_zero(table->writer_version));
    lp_step_put(step, features);
    return LP_OK;
}

static void put_recorded(lp_step *step, const lp_version_record *version, const char *key)
{
    lp_step_put_copy(step, lp_json_get(version->record, key));
}

static void put_version(lp_step *step, const lp_version_record *version)
{
    lp_step_begin_row(step);
    lp_step_put_known(step, version->version);
    lp_step_put_time(step, version->time_ms);
    put_recorded(step, version, "userId");
    put_recorded(step, version, "userName");
    lp_step_put_text(step, version->operation);
    lp_step_put_copy(step, version->parameters);
    put_recorded(step, version, "job");
    put_recorded(step, version, "notebook");
    put_recorded(step, version, "clusterId");
    put_recorded(step, version, "readVersion");
    put_recorded(step, version, "isolationLevel");
    put_recorded(step, version, "isBlindAppend");
    lp_step_put_copy(step, version->summary);
    put_recorded(step, version, "userMetadata");
    lp_step_put_text(step, version->engine);
}

static lp_status run_history(lp_step *step, lp_error *err)
{
    const lp_sql_value *limit = step->statement->details;
    const size_t most = limit->text ? (size_t)limit->number : SIZE_MAX;
    const lp_history_options options = {.limit = limit->text ? most : 0};
    lp_history history = {0};
    LP_TRY(lp_step_open_table(step, err));
    LP_TRY(step->table->ops->history(step->table, &options, &step->scratch, &history, err));
    lp_step_name_columns(step,
                         "version timestamp userId userName operation operationParameters job "
                         "notebook clusterId readVersion isolationLevel isBlindAppend "
                         "operationMetrics userMetadata engineInfo");
    for (size_t i = 0; i < LP_MIN(history.versions.count, most); i++) {
        put_version(step, &history.versions.items[history.versions.count - 1 - i]);
    }
    return LP_OK;
}

static lp_status parse_detail(lp_parser *p)
{
    p->statement->run = run_detail;
    return lp_parser_table(p);
}

static lp_status parse_history(lp_parser *p)
{
    lp_sql_value *limit = p->statement->details = LP_NEW(p->arena, lp_sql_value, 1);
    LP_TRY_ALLOC(limit, p->err);
    p->statement->run = run_history;
    LP_TRY(lp_parser_table(p));
    LP_TRY(lp_parser_accept(p, "LIMIT") ? lp_parser_value(p, LP_SQL_INTEGER, limit) : LP_OK);
    return limit->number < 0 ? lp_lexer_fail(p->lexer, limit->offset, p->err, "expected a count")
                             : LP_OK;
}

lp_status lp_parse_describe(lp_parser *p)
{
    static const lp_branch subjects[] = {{"DETAIL", parse_detail}, {"HISTORY", parse_history}, {0}};
    return lp_parser_branch(p, subjects, "DETAIL or HISTORY");
}

static lp_status run_tables(lp_step *step, lp_error *err)
{
    const lp_texts *named = step->statement->details;
    const char *catalog;
    const char *prefix;
    lp_texts tables;
    LP_TRY(lp_sql_find_namespace(step, named->count > 0 ? *named : step->state->namespace_parts,
                                 &catalog, &prefix, &tables, err));
    lp_step_name_columns(step, "namespace tableName isTemporary");
    for (size_t i = 0; i < tables.count; i++) {
        lp_texts parts = {0};
        LP_TRY(lp_name_split(tables.items[i], &step->scratch, &parts, err));
        const char *table = parts.items[--parts.count];
        const char *parent = lp_sql_join(&step->scratch, "", parts, 0);
        LP_TRY_ALLOC(parent, err);
        lp_step_begin_row(step);
        lp_step_put_text(step, parent);
        lp_step_put_text(step, table);
        lp_step_put(step, lp_json_boolean(step->arena, false));
    }
    return LP_OK;
}

static lp_status parse_tables(lp_parser *p)
{
    lp_texts *parts = p->statement->details = LP_NEW(p->arena, lp_texts, 1);
    LP_TRY_ALLOC(parts, p->err);
    p->statement->run = run_tables;
    return lp_parser_accept(p, "IN") || lp_parser_accept(p, "FROM") ? lp_parser_parts(p, parts)
                                                                    : LP_OK;
}

static lp_status run_properties(lp_step *step, lp_error *err)
{
    LP_TRY(lp_step_open_table(step, err));
    const lp_properties *properties = &step->table->properties;
    lp_step_name_columns(step, "key value");
    for (size_t i = 0; i < properties->count; i++) {
        lp_step_begin_row(step);
        lp_step_put_text(step, properties->items[i].key);
        lp_step_put_text(step, properties->items[i].value);
    }
    return LP_OK;
}

static lp_status parse_properties(lp_parser *p)
{
    p->statement->run = run_properties;
    return lp_parser_table(p);
}

lp_status lp_parse_show(lp_parser *p)
{
    static const lp_branch subjects[] = {
        {"TABLES", parse_tables}, {"TBLPROPERTIES", parse_properties}, {0}};
    return lp_parser_branch(p, subjects, "TABLES or TBLPROPERTIES");
}
