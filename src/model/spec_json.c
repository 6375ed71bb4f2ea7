#include "model/spec_json.h"

#include "model/record.h"

static const char *const TYPES[] = {
    "void",     "boolean",   "int8",    "int16",     "int32",  "int64",  "float", "double",
    "decimal",  "date",      "time",    "timestamp", "string", "binary", "fixed", "uuid",
    "geometry", "geography", "variant", "struct",    "list",   "map",    NULL};
_Static_assert(LP_COUNT(TYPES) == LP_TYPE_MAP + 2, "a name for each type");

static const char *const TRANSFORMS[] = {"identity", "year",     "month", "day",     "hour",
                                         "bucket",   "truncate", "void",  "unknown", NULL};
static const char *const ORDERS[] = {"lexical", "z", "hilbert", NULL};
static const char *const MATCHINGS[] = {"id", "name", NULL};
static const char *const CODECS[] = {"none",       "snappy", "gzip",    "lzo",     "brotli",
                                     "lz4_hadoop", "zstd",   "lz4_raw", "deflate", NULL};

// NOLINTBEGIN(bugprone-macro-parentheses): `type` names a member
#define TYPE_MEMBERS(record, type) \
    {LP_MEMBER(record, type.kind, ENUM), .names = TYPES}, \
        {LP_MEMBER(record, type.precision, INT32)}, {LP_MEMBER(record, type.scale, INT32)}, \
        {LP_MEMBER(record, type.length, INT32)}, {LP_MEMBER(record, type.utc, BOOLEAN)}, \
        {LP_MEMBER(record, type.nanos, BOOLEAN)}, {LP_MEMBER(record, type.crs, TEXT)}, \
    { \
        LP_MEMBER(record, type.algorithm, TEXT) \
    }
// NOLINTEND(bugprone-macro-parentheses)

static const lp_member FIELD[] = {
    {LP_MEMBER(lp_field, name, TEXT)},
    {LP_MEMBER(lp_field, stored_name, TEXT)},
    {LP_MEMBER(lp_field, id, INT32)},
    {LP_MEMBER(lp_field, stored_id, INT32)},
    TYPE_MEMBERS(lp_field, type),
    {LP_MEMBER(lp_field, required, BOOLEAN)},
    {LP_MEMBER(lp_field, has_default, BOOLEAN)},
    {LP_MEMBER(lp_field, initial_default, VALUE)},
    {LP_MEMBER(lp_field, bloom_rate, DOUBLE)},
    {0},
};

static const lp_member WRITE_SPEC[] = {
    {LP_MEMBER(lp_write_spec, matching, ENUM), .names = MATCHINGS},
    {LP_MEMBER(lp_write_spec, row_id_field, INT32)},
    {LP_MEMBER(lp_write_spec, row_version_field, INT32)},
    {LP_MEMBER(lp_write_spec, spark_calendars, BOOLEAN)},
    {LP_MEMBER(lp_write_spec, shredded_variants, BOOLEAN)},
    {LP_MEMBER(lp_write_spec, data_location, TEXT)},
    {LP_MEMBER(lp_write_spec, null_folder_name, TEXT)},
    {LP_MEMBER(lp_write_spec, has_compression, BOOLEAN)},
    {LP_MEMBER(lp_write_spec, compression.codec, ENUM), .names = CODECS},
    {LP_MEMBER(lp_write_spec, compression.level, INT32)},
    {LP_MEMBER(lp_write_spec, row_group_size, INT64)},
    {LP_MEMBER(lp_write_spec, page_size, INT64)},
    {LP_MEMBER(lp_write_spec, page_rows, INT64)},
    {LP_MEMBER(lp_write_spec, dictionary_size, INT64)},
    {LP_MEMBER(lp_write_spec, bloom_size, INT64)},
    {0},
};

static const lp_member PROPERTY[] = {
    {LP_MEMBER(lp_property, key, TEXT)},
    {LP_MEMBER(lp_property, value, TEXT)},
    {0},
};

static const lp_member PARTITION_FIELD[] = {
    {LP_MEMBER(lp_partition_field, name, TEXT)},
    {LP_MEMBER(lp_partition_field, id, INT32)},
    {LP_MEMBER(lp_partition_field, source_id, INT32)},
    {LP_MEMBER(lp_partition_field, transform.kind, ENUM), .names = TRANSFORMS},
    {LP_MEMBER(lp_partition_field, transform.width, INT32)},
    TYPE_MEMBERS(lp_partition_field, source_type),
    TYPE_MEMBERS(lp_partition_field, type),
    {0},
};

static const lp_member PARTITION_SPEC[] = {{LP_MEMBER(lp_partition_spec, id, INT32)}, {0}};

static const lp_member SORT_KEY[] = {
    {LP_MEMBER(lp_sort_key, field_id, INT32)},
    {LP_MEMBER(lp_sort_key, transform.kind, ENUM), .names = TRANSFORMS},
    {LP_MEMBER(lp_sort_key, transform.width, INT32)},
    {LP_MEMBER(lp_sort_key, descending, BOOLEAN)},
    {LP_MEMBER(lp_sort_key, nulls_last, BOOLEAN)},
    {0},
};

static const lp_member ORDER[] = {{LP_MEMBER(lp_order, kind, ENUM), .names = ORDERS}, {0}};

/* A schema is a flat list, depth first, since nested objects would be twice as deep as it is. */
static lp_json *add_field(const lp_field *field, lp_json *list, lp_arena *arena)
{
    lp_json *item = lp_json_push(arena, list, lp_record_write(FIELD, field, arena));
    if (field->aliases.count > 0) {
        lp_json_set(arena, item, "aliases",
                    lp_members_write(LP_MEMBER_TEXT, (const void *)field->aliases.items,
                                     field->aliases.count, arena));
    }
    if (field->child_count > 0) {
        lp_json_set_integer(arena, item, "children", (int64_t)field->child_count);
    }
    for (size_t i = 0; i < field->child_count; i++) {
        add_field(&field->children[i], list, arena);
    }
    return list;
}

typedef struct {
    const lp_json *list;
    size_t next;
    lp_arena *arena;
} field_reader;

static lp_status read_field(field_reader *reader, int depth, lp_field *out, lp_error *err)
{
    const lp_json *item = lp_json_at(reader->list, reader->next++);
    void *aliases;
    LP_TRY(lp_record_read(FIELD, item, reader->arena, out, err));
    LP_TRY(lp_members_read(LP_MEMBER_TEXT, lp_json_get(item, "aliases"), reader->arena, &aliases,
                           &out->aliases.count, err));
    out->aliases.items = (const char **)aliases;
    out->child_count = (size_t)lp_json_integer_or(item, "children", 0);
    if (depth > LP_MAX_NESTING + 1 ||
        out->child_count > lp_json_count(reader->list) - reader->next) {
        return lp_fail(err, LP_CORRUPT, "the schema is no tree of fields");
    }
    LP_TRY_ALLOC(out->children = LP_NEW(reader->arena, lp_field, out->child_count), err);
    for (size_t i = 0; i < out->child_count; i++) {
        LP_TRY(read_field(reader, depth + 1, &out->children[i], err));
    }
    return LP_OK;
}

static lp_status read_schema(const lp_json *list, lp_arena *arena, const lp_field **out,
                             lp_error *err)
{
    lp_field *root = LP_NEW(arena, lp_field, 1);
    LP_TRY_ALLOC(*out = root, err);
    return read_field(&(field_reader){list, 0, arena}, 0, root, err);
}

lp_json *lp_write_spec_to_json(const lp_write_spec *spec, lp_arena *arena)
{
    lp_json *json = lp_record_write(WRITE_SPEC, spec, arena);
    lp_json_set(arena, json, "schema", add_field(spec->schema, lp_json_array(arena), arena));
    if (spec->key_schema) {
        lp_json_set(arena, json, "key_schema",
                    add_field(spec->key_schema, lp_json_array(arena), arena));
    }
    lp_json_set(arena, json, "footer",
                lp_records_write(PROPERTY, spec->footer.items, spec->footer.count,
                                 sizeof(lp_property), arena));
    return json;
}

lp_status lp_write_spec_from_json(const lp_json *json, lp_arena *arena, lp_write_spec *out,
                                  lp_error *err)
{
    *out = (lp_write_spec){0};
    const lp_json *key_schema = lp_json_get(json, "key_schema");
    void *footer;
    LP_TRY(lp_record_read(WRITE_SPEC, json, arena, out, err));
    LP_TRY(lp_json_need_text(json, "data_location", &out->data_location, err));
    LP_TRY(read_schema(lp_json_get(json, "schema"), arena, &out->schema, err));
    LP_TRY(key_schema ? read_schema(key_schema, arena, &out->key_schema, err) : LP_OK);
    LP_TRY(lp_records_read(PROPERTY, lp_json_get(json, "footer"), sizeof(lp_property), arena,
                           &footer, &out->footer.count, err));
    out->footer.items = footer;
    out->footer.capacity = out->footer.count;
    return LP_OK;
}

lp_json *lp_partition_spec_to_json(const lp_partition_spec *spec, lp_arena *arena)
{
    lp_json *json = lp_record_write(PARTITION_SPEC, spec, arena);
    lp_json_set(arena, json, "fields",
                lp_records_write(PARTITION_FIELD, spec->fields, spec->field_count,
                                 sizeof *spec->fields, arena));
    return json;
}

lp_status lp_partition_spec_from_json(const lp_json *json, lp_arena *arena, lp_partition_spec *out,
                                      lp_error *err)
{
    void *fields;
    LP_TRY(lp_record_read(PARTITION_SPEC, json, arena, out, err));
    LP_TRY(lp_records_read(PARTITION_FIELD, lp_json_get(json, "fields"), sizeof *out->fields, arena,
                           &fields, &out->field_count, err));
    out->fields = fields;
    return LP_OK;
}

lp_json *lp_order_to_json(const lp_order *order, lp_arena *arena)
{
    lp_json *json = lp_record_write(ORDER, order, arena);
    lp_json_set(
        arena, json, "keys",
        lp_records_write(SORT_KEY, order->keys, order->key_count, sizeof *order->keys, arena));
    return json;
}

lp_status lp_order_from_json(const lp_json *json, lp_arena *arena, lp_order *out, lp_error *err)
{
    void *keys;
    LP_TRY(lp_record_read(ORDER, json, arena, out, err));
    LP_TRY(lp_records_read(SORT_KEY, lp_json_get(json, "keys"), sizeof *out->keys, arena, &keys,
                           &out->key_count, err));
    out->keys = keys;
    return LP_OK;
}
