#include "rewrite/footer_keys.h"

#include "codec/json.h"
#include "parquet/arrow_schema.h"

typedef struct {
    lp_arena *arena;
    lp_buffer *meaning;
    lp_footer_keys *result;
} reader;

static void note(reader *self, lp_cursor text)
{
    lp_buffer_varint(self->meaning, text.len);
    lp_buffer_append(self->meaning, text.data, text.len);
}

/* ---- Keys that hold JSON. Each has an edit for new files, and one more for comparing. ---- */

/* An index that counts up is stored as its ends alone. With a name, it is a column of the user's.
 */
static void drop_row_numbers(reader *self, lp_json *pandas)
{
    lp_json *indexes = lp_json_get(pandas, "index_columns");
    for (size_t i = lp_json_count(indexes); i-- > 0;) {
        const lp_json *index = lp_json_at(indexes, i);
        if (strcmp(lp_json_text_or(index, "kind", ""), "range") != 0) {
            continue;
        }
        if (lp_json_get(index, "name")) {
            self->result->obstacle =
                "its pandas index is a named range, which only its footer holds";
        }
        lp_json_remove_at(indexes, i);
    }
}

static void remove_member(lp_json *object, const char *key)
{
    if (lp_json_get(object, key)) {
        lp_json_remove(object, key);
    }
}

static void drop_writer(lp_json *json)
{
    const lp_json *columns = lp_json_get(json, "columns");
    remove_member(json, "creator");
    remove_member(json, "pandas_version");
    for (size_t i = 0; i < lp_json_count(columns); i++) {
        remove_member(lp_json_get(columns->members.items[i].value, "metadata"), "num_categories");
    }
}

static void drop_bounding_boxes(lp_json *geo)
{
    const lp_json *columns = lp_json_get(geo, "columns");
    for (size_t i = 0; i < lp_json_count(columns); i++) {
        remove_member(columns->members.items[i].value, "bbox");
    }
}

static lp_status write_json(reader *self, const lp_json *json, lp_cursor *out, lp_error *err)
{
    lp_buffer text = {0};
    const lp_status status = lp_json_write(json, LP_JSON_COMPACT, &text, err);
    *out = lp_cursor_of(lp_arena_copy(self->arena, lp_buffer_bytes(&text)), text.len);
    lp_buffer_release(&text);
    return status == LP_OK && !out->data ? lp_no_memory(err) : status;
}

static lp_status read_json(reader *self, bool is_pandas, lp_cursor *value, lp_error *err)
{
    lp_json *json;
    const lp_status status = lp_json_parse(*value, self->arena, &json, err);
    if (status != LP_OK) {
        note(self, *value);
        return status == LP_CORRUPT ? LP_OK : status;
    }
    if (is_pandas) {
        drop_row_numbers(self, json);
    } else {
        drop_bounding_boxes(json);
    }
    LP_TRY(write_json(self, json, value, err));
    drop_writer(json);
    lp_cursor compared;
    LP_TRY(write_json(self, json, &compared, err));
    note(self, compared);
    return LP_OK;
}

/* ---- Any key ---- */

/* Spark picks a calendar by this version, which it compares as text. */
static void note_spark_era(reader *self, lp_cursor version)
{
    lp_buffer_byte(self->meaning, lp_cursor_compare(version, lp_cursor_of_text("3.0.0")) < 0);
    lp_buffer_byte(self->meaning, lp_cursor_compare(version, lp_cursor_of_text("3.1.0")) < 0);
}

/* Leaves in `value` what new files get. */
static lp_status read_key(reader *self, lp_cursor name, lp_cursor *value, lp_error *err)
{
    note(self, name);
    if (lp_cursor_is(name, "pandas") || lp_cursor_is(name, "geo")) {
        return read_json(self, lp_cursor_is(name, "pandas"), value, err);
    }
    if (lp_cursor_is(name, "org.apache.spark.version")) {
        note_spark_era(self, *value);
    } else {
        note(self, *value);
    }
    return LP_OK;
}

static lp_status read_arrow_keys(reader *self, lp_arrow_schema *schema, const char **text,
                                 lp_error *err)
{
    note(self, lp_buffer_bytes(&schema->columns));
    for (size_t i = 0; i < schema->keys.count; i++) {
        lp_arrow_key *key = &schema->keys.items[i];
        lp_cursor value = key->value;
        LP_TRY(read_key(self, key->name, &value, err));
        if (value.data != key->value.data && !lp_arrow_schema_set_key(schema, key, value)) {
            self->result->obstacle = "the keys in its Arrow schema cannot be adapted to other rows";
        }
    }
    if (schema->has_ordered_dictionary) {
        self->result->obstacle = "it has ordered categories, whose order a merge would lose";
    }
    LP_TRY_ALLOC(*text = lp_arrow_schema_encode(schema, self->arena), err);
    return LP_OK;
}

static lp_status read_arrow_schema(reader *self, const char **text, lp_error *err)
{
    lp_arrow_schema schema;
    lp_status status = lp_arrow_schema_decode(*text, &schema, err);
    if (status == LP_OK) {
        status = read_arrow_keys(self, &schema, text, err);
    } else if (status == LP_CORRUPT) {
        note(self, lp_cursor_of_text(*text));
        status = LP_OK;
    }
    lp_arrow_schema_release(&schema);
    return status;
}

lp_status lp_footer_keys_read(const lp_properties *keys, lp_arena *arena, lp_buffer *meaning,
                              lp_footer_keys *out, lp_error *err)
{
    *out = (lp_footer_keys){0};
    reader self = {arena, meaning, out};
    for (size_t i = 0; i < keys->count; i++) {
        lp_property key = keys->items[i];
        lp_cursor value = lp_cursor_of_text(key.value);
        if (strcmp(key.key, LP_ARROW_SCHEMA_KEY) == 0) {
            LP_TRY(read_arrow_schema(&self, &key.value, err));
        } else {
            LP_TRY(read_key(&self, lp_cursor_of_text(key.key), &value, err));
            key.value = (const char *)value.data;
        }
        LP_TRY_ALLOC(lp_properties_set(&out->carried, arena, key.key, key.value), err);
    }
    return lp_buffer_check(meaning, err);
}

/* ---- Fitting ---- */

/* At most this many. Readers gather the values of plain pages across row groups. */
static int64_t distinct_values(const lp_pq_writer *writer, size_t leaf)
{
    const lp_pq_group_entries *groups = lp_pq_writer_row_groups(writer);
    int64_t indexed = 0;
    int64_t plain = 0;
    for (size_t i = 0; i < groups->count; i++) {
        const lp_pq_chunk_entry *chunk = &groups->items[i].chunks[leaf];
        indexed = LP_MAX(indexed, chunk->dictionary_values);
        plain += chunk->plain_pages > 0 ? chunk->entries - chunk->nulls : 0;
    }
    return indexed + plain;
}

static lp_status fit_indices(lp_arrow_schema *schema, lp_properties *keys,
                             const lp_pq_writer *writer, lp_arena *arena, lp_error *err)
{
    for (size_t i = 0; i < schema->dictionaries.count; i++) {
        const lp_arrow_dictionary *dictionary = &schema->dictionaries.items[i];
        if (dictionary->leaf < lp_pq_writer_schema(writer)->leaf_count) {
            lp_arrow_schema_fit_indices(schema, dictionary,
                                        distinct_values(writer, dictionary->leaf));
        }
    }
    const char *text = lp_arrow_schema_encode(schema, arena);
    LP_TRY_ALLOC(text && lp_properties_set(keys, arena, LP_ARROW_SCHEMA_KEY, text), err);
    return LP_OK;
}

lp_status lp_footer_keys_fit(lp_properties *keys, const lp_pq_writer *writer, lp_arena *arena,
                             lp_error *err)
{
    const char *text = lp_properties_get(keys, LP_ARROW_SCHEMA_KEY);
    if (!text) {
        return LP_OK;
    }
    lp_arrow_schema schema;
    lp_status status = lp_arrow_schema_decode(text, &schema, err);
    if (status == LP_OK) {
        status = fit_indices(&schema, keys, writer, arena, err);
    }
    lp_arrow_schema_release(&schema);
    return status == LP_CORRUPT ? LP_OK : status;
}
