/*
 * metastore_plain.c: Hive describes a table by its classes and their settings. Spark keeps the
 * truth about its own tables in the parameters, and fills Hive's fields with placeholders.
 */
#include "catalog/metastore_plain.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/units.h"
#include "catalog/hive_types.h"

#define SPARK "spark.sql.sources."

/* A parameter of the table or else of its SerDe, in any case. */
static const char *setting(const lp_metastore_entry *entry, const char *key, const char *fallback)
{
    const lp_properties *const places[] = {&entry->parameters, &entry->serde_parameters};
    for (size_t p = 0; p < LP_COUNT(places); p++) {
        for (size_t i = 0; i < places[p]->count; i++) {
            if (strcasecmp(places[p]->items[i].key, key) == 0) {
                return places[p]->items[i].value;
            }
        }
    }
    return fallback;
}

static bool is_on(const lp_metastore_entry *entry, const char *key)
{
    return strcasecmp(setting(entry, key, ""), "true") == 0;
}

/* Empty unless the table is one of Spark's own. */
static const char *spark_provider(const lp_metastore_entry *entry)
{
    const char *provider = setting(entry, SPARK "provider", "hive");
    return strcasecmp(provider, "hive") == 0 ? "" : provider;
}

static lp_status refuse(const lp_metastore_entry *entry, const char *what, const char *name,
                        lp_error *err)
{
    return lp_fail(err, LP_REFUSED, "%s.%s has the %s %s, which is not supported", entry->database,
                   entry->table, what, name);
}

/* ---- The format ---- */

typedef struct {
    const char *name; /* of a class, without its package; or as Spark and Glue call the format */
    lp_file_format format;
} format_name;

static const format_name FORMATS[] = {
    {"parquet", LP_FILE_PARQUET},  {"ParquetHiveSerDe", LP_FILE_PARQUET},
    {"orc", LP_FILE_ORC},          {"OrcSerde", LP_FILE_ORC},
    {"avro", LP_FILE_AVRO},        {"AvroSerDe", LP_FILE_AVRO},
    {"json", LP_FILE_JSON},        {"JsonSerDe", LP_FILE_JSON},
    {"csv", LP_FILE_CSV},          {"LazySimpleSerDe", LP_FILE_CSV},
    {"OpenCSVSerde", LP_FILE_CSV},
};

/* Others read a container of their own, or choose among the files as Hudi and symlinks do. */
static const char *const INPUT_FORMATS[] = {
    "",
    "TextInputFormat",
    "MapredParquetInputFormat",
    "DeprecatedParquetInputFormat",
    "OrcInputFormat",
    "AvroContainerInputFormat",
};

static bool is_class(const char *name, const char *short_name)
{
    const char *dot = strrchr(name, '.');
    return strcasecmp(dot ? dot + 1 : name, short_name) == 0;
}

static lp_status find_format(const lp_metastore_entry *entry, const char *what, const char *name,
                             lp_file_format *out, lp_error *err)
{
    for (size_t i = 0; i < LP_COUNT(FORMATS); i++) {
        if (is_class(name, FORMATS[i].name)) {
            *out = FORMATS[i].format;
            return LP_OK;
        }
    }
    return refuse(entry, what, name, err);
}

static lp_status read_format(const lp_metastore_entry *entry, lp_file_format *out, lp_error *err)
{
    const char *handler = setting(entry, "storage_handler", NULL);
    const char *classification = setting(entry, "classification", NULL);
    if (handler) {
        return refuse(entry, "storage handler", handler, err);
    }
    if (spark_provider(entry)[0]) {
        return find_format(entry, "provider", spark_provider(entry), out, err);
    }
    bool is_known = false;
    for (size_t i = 0; i < LP_COUNT(INPUT_FORMATS); i++) {
        is_known |= is_class(entry->input_format, INPUT_FORMATS[i]);
    }
    if (!is_known) {
        return refuse(entry, "input format", entry->input_format, err);
    }
    if (!entry->serde[0] && !classification) {
        return lp_fail(err, LP_REFUSED, "%s.%s does not say what format its files have",
                       entry->database, entry->table);
    }
    return entry->serde[0] ? find_format(entry, "SerDe", entry->serde, out, err)
                           : find_format(entry, "classification", classification, out, err);
}

/* ---- Text ---- */

/* As Hive's LazyUtils.getByte: a number is a byte's code. */
static uint8_t hive_byte(const char *text)
{
    char *end;
    const long code = strtol(text, &end, 10);
    const bool is_code = end != text && !*end && code >= INT8_MIN && code <= INT8_MAX;
    return (uint8_t)(is_code ? code : text[0]);
}

static uint8_t spark_byte(const char *text)
{
    return strcmp(text, "\\t") == 0 ? '\t' : (uint8_t)text[0];
}

static lp_status read_spark_syntax(const lp_metastore_entry *entry, lp_declared_syntax *out,
                                   lp_error *err)
{
    const char *delimiter = setting(entry, "sep", setting(entry, "delimiter", ","));
    *out = (lp_declared_syntax){.delimiter = spark_byte(delimiter),
                                .quote = spark_byte(setting(entry, "quote", "\"")),
                                .escape = spark_byte(setting(entry, "escape", "\\")),
                                .comment = spark_byte(setting(entry, "comment", "")),
                                .header_rows = is_on(entry, "header"),
                                .escapes_in_quotes_only = true,
                                .quotes_hold_lines = is_on(entry, "multiLine"),
                                .skips_blank_lines = true};
    return strlen(delimiter) == 1 || out->delimiter == '\t'
               ? LP_OK
               : refuse(entry, "delimiter", delimiter, err);
}

static lp_status read_count(const lp_metastore_entry *entry, const char *key, int64_t *out,
                            lp_error *err)
{
    const char *text = setting(entry, key, "0");
    return lp_parse_integer(text, out, err) == LP_OK && *out >= 0 ? LP_OK
                                                                  : refuse(entry, key, text, err);
}

static lp_status read_syntax(const lp_metastore_entry *entry, lp_declared_syntax *out,
                             lp_error *err)
{
    if (spark_provider(entry)[0]) {
        return read_spark_syntax(entry, out, err);
    }
    if (is_class(entry->serde, "OpenCSVSerde")) {
        out->delimiter = (uint8_t)setting(entry, "separatorChar", ",")[0];
        out->quote = (uint8_t)setting(entry, "quoteChar", "\"")[0];
        out->escape = (uint8_t)setting(entry, "escapeChar", "\\")[0];
        out->escapes_in_quotes_only = true;
    } else {
        const char *usual = entry->serde[0] ? "1" : setting(entry, "delimiter", ",");
        out->delimiter =
            hive_byte(setting(entry, "field.delim", setting(entry, "serialization.format", usual)));
        out->escape = hive_byte(setting(entry, "escape.delim", ""));
    }
    LP_TRY(read_count(entry, "skip.header.line.count", &out->header_rows, err));
    return read_count(entry, "skip.footer.line.count", &out->footer_rows, err);
}

/* ---- Columns ---- */

/* Whether a setting has columns read by position, or from keys of other names. */
static bool remaps_columns(const lp_metastore_entry *entry)
{
    for (size_t i = 0; i < entry->serde_parameters.count; i++) {
        if (lp_starts_with(entry->serde_parameters.items[i].key, "mapping.")) {
            return true;
        }
    }
    return is_on(entry, "parquet.column.index.access") ||
           is_on(entry, "orc.force.positional.evolution");
}

/* A long schema is cut into numbered parts. `out` stays empty if there is none. */
static void join_spark_schema(const lp_metastore_entry *entry, lp_buffer *out)
{
    lp_buffer_text(out, setting(entry, SPARK "schema", ""));
    for (size_t i = 0, whole = out->len; whole == 0; i++) {
        char key[64];
        snprintf(key, sizeof key, SPARK "schema.part.%zu", i);
        const char *part = setting(entry, key, NULL);
        if (!part) {
            return;
        }
        lp_buffer_text(out, part);
    }
}

static lp_status read_spark_columns(lp_cursor text, lp_arena *arena, lp_declaration *out,
                                    lp_error *err)
{
    lp_json *schema;
    lp_field *columns;
    LP_TRY(lp_json_parse(text, arena, &schema, err));
    LP_TRY(lp_hive_read_spark_schema(schema, arena, &columns, err));
    size_t kept = 0;
    for (size_t i = 0; i < columns->child_count; i++) {
        if (!lp_field_child(out->keys, columns->children[i].name)) {
            columns->children[kept++] = columns->children[i];
        }
    }
    columns->child_count = kept;
    out->columns = columns;
    return LP_OK;
}

static lp_status read_columns(const lp_metastore_entry *entry, lp_arena *arena, lp_declaration *out,
                              lp_error *err)
{
    lp_field *keys;
    lp_field *columns = NULL;
    LP_TRY(lp_hive_read_columns(&entry->keys, arena, &keys, err));
    out->keys = keys;
    if (spark_provider(entry)[0]) {
        lp_buffer text = {0};
        join_spark_schema(entry, &text);
        lp_status status = lp_buffer_check(&text, err);
        if (status == LP_OK && text.len > 0) {
            status = read_spark_columns(lp_buffer_bytes(&text), arena, out, err);
        }
        lp_buffer_release(&text);
        return status;
    }
    /* Where a table has an Avro schema, Hive ignores the columns that it lists. */
    if (entry->columns.count > 0 && !setting(entry, "avro.schema.literal", NULL) &&
        !setting(entry, "avro.schema.url", NULL)) {
        LP_TRY(lp_hive_read_columns(&entry->columns, arena, &columns, err));
    }
    out->columns = columns;
    return LP_OK;
}

/* ---- The table ---- */

/* Athena's projection, and Spark's tables from before 2.1, register no partitions. */
static bool registers_partitions(const lp_metastore_entry *entry)
{
    const char *keeper = setting(entry, "spark.sql.partitionProvider", "");
    return entry->keys.count > 0 && !is_on(entry, "projection.enabled") &&
           (!spark_provider(entry)[0] || strcasecmp(keeper, "catalog") == 0);
}

lp_status lp_metastore_declare(const lp_metastore_entry *entry, lp_arena *arena,
                               lp_declaration *out, lp_error *err)
{
    const char *template = setting(entry, "storage.location.template", NULL);
    *out = (lp_declaration){
        .location = spark_provider(entry)[0] ? lp_metastore_folder(entry) : entry->location,
        .lists_partitions = registers_partitions(entry),
        .is_transactional = is_on(entry, "transactional"),
        .remaps_columns = remaps_columns(entry),
        .is_bucketed = entry->bucket_count > 0 || setting(entry, SPARK "schema.numBuckets", NULL),
    };
    LP_TRY(lp_metastore_refuse_view(entry, err));
    LP_TRY(read_format(entry, &out->format, err));
    if (template && is_on(entry, "projection.enabled")) {
        return refuse(entry, "location template", template, err);
    }
    if (!out->location[0]) {
        return lp_fail(err, LP_REFUSED, "%s.%s has no location", entry->database, entry->table);
    }
    LP_TRY(out->format == LP_FILE_CSV ? read_syntax(entry, &out->syntax, err) : LP_OK);
    LP_TRY_NOTE(read_columns(entry, arena, out, err), err, "reading the columns of %s.%s",
                entry->database, entry->table);
    return LP_OK;
}

/* ---- Partitions ---- */

/* NULL if the two agree. */
static const char *find_difference(const lp_declared_syntax *a, const lp_declared_syntax *b)
{
    return a->delimiter != b->delimiter       ? "field delimiter"
           : a->quote != b->quote             ? "quote character"
           : a->escape != b->escape           ? "escape character"
           : a->header_rows != b->header_rows ? "count of header lines"
           : a->footer_rows != b->footer_rows ? "count of footer lines"
                                              : NULL;
}

static bool is_text(lp_file_format format)
{
    return format == LP_FILE_CSV || format == LP_FILE_JSON;
}

/* A file of another format shows itself, and is left out. Text of another kind does not. */
static lp_status compare_storage(const lp_metastore_entry *own, lp_declaration *table,
                                 lp_error *err)
{
    lp_file_format format;
    lp_declared_syntax syntax = {0};
    LP_TRY(read_format(own, &format, err));
    table->remaps_columns |= remaps_columns(own);
    table->mixes_formats |= format != table->format;
    if (!is_text(format) || !is_text(table->format)) {
        return LP_OK;
    }
    LP_TRY(format == LP_FILE_CSV ? read_syntax(own, &syntax, err) : LP_OK);
    const char *difference =
        format != table->format ? "SerDe" : find_difference(&syntax, &table->syntax);
    return difference ? lp_fail(err, LP_REFUSED,
                                "a partition of %s.%s has a %s of its own, which is not supported",
                                own->database, own->table, difference)
                      : LP_OK;
}

/* Hive lays a partition's settings over the table's. Spark ignores them in a table of its own. */
static lp_status check_storage(const lp_metastore_entry *table,
                               const lp_metastore_partition *partition, lp_declaration *declaration,
                               lp_error *err)
{
    if (spark_provider(table)[0]) {
        return LP_OK;
    }
    lp_metastore_entry own = *table;
    own.input_format = partition->input_format[0] ? partition->input_format : table->input_format;
    own.serde = partition->serde[0] ? partition->serde : table->serde;
    own.serde_parameters = (lp_properties){0};
    const lp_properties *const layers[] = {&partition->serde_parameters, &table->serde_parameters};
    lp_arena scratch = {0};
    bool is_whole = true;
    for (size_t l = 0; l < LP_COUNT(layers); l++) {
        for (size_t i = 0; i < layers[l]->count; i++) {
            is_whole = is_whole && LP_PUSH(&scratch, &own.serde_parameters, layers[l]->items[i]);
        }
    }
    const lp_status status = is_whole ? compare_storage(&own, declaration, err) : lp_no_memory(err);
    lp_arena_release(&scratch);
    return status;
}

lp_status lp_metastore_add_partition(const lp_metastore_entry *table,
                                     const lp_metastore_partition *partition, lp_arena *arena,
                                     lp_declaration *declaration, lp_error *err)
{
    const size_t count = partition->values.count;
    if (count != declaration->keys->child_count) {
        return lp_fail(err, LP_CORRUPT, "the partition at %s has %zu values for %zu keys",
                       partition->location, count, declaration->keys->child_count);
    }
    if (!partition->location[0]) {
        return LP_OK; /* it has no files, then */
    }
    LP_TRY_NOTE(check_storage(table, partition, declaration, err), err,
                "reading the partition at %s", partition->location);
    const char **values = LP_NEW(arena, const char *, count);
    const lp_declared_partition added = {values, lp_arena_text(arena, partition->location)};
    LP_TRY_ALLOC(values && added.location && LP_PUSH(arena, &declaration->partitions, added), err);
    for (size_t i = 0; i < count; i++) {
        LP_TRY_ALLOC(values[i] = lp_arena_text(arena, partition->values.items[i]), err);
    }
    declaration->is_bucketed |= partition->bucket_count > 0;
    return LP_OK;
}
