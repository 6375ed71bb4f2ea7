#include "table/delta/partition.h"

#include "base/ascii.h"
#include "base/calendar.h"
#include "base/iso8601.h"

enum { MOST_TWIN_FIELDS = 30 };

static const char *find_spelling(const lp_properties *texts, const char *key)
{
    const char *similar = NULL;
    for (size_t i = 0; i < texts->count; i++) {
        const lp_property *text = &texts->items[i];
        if (strcmp(text->key, key) == 0) {
            return text->value;
        }
        similar = lp_cursor_is_word(lp_cursor_of_text(text->key), key) ? text->value : similar;
    }
    return similar;
}

static lp_status parse_value(const lp_field *column, const char *spelling, lp_arena *scratch,
                             lp_value *out, lp_error *err)
{
    *out = (lp_value){0};
    if (!spelling || !*spelling || column->type.kind == LP_TYPE_VOID) {
        return LP_OK;
    }
    const lp_json *json = lp_delta_spelling_json(spelling, scratch);
    LP_TRY_ALLOC(json, err);
    const lp_cursor text = lp_cursor_of(json->text, json->length);
    if (lp_type_value_kind(&column->type) == LP_VALUE_BYTES) {
        *out = lp_value_bytes(text);
        return LP_OK;
    }
    if (lp_cursor_is(text, "__HIVE_DEFAULT_PARTITION__")) {
        return LP_OK;
    }
    const lp_status status = lp_value_parse(&column->type, text, scratch, out, err);
    if (status == LP_USAGE) {
        lp_error_note(err, "as the value of partition column %s", column->name);
        return LP_CORRUPT;
    }
    return status;
}

/*
 * Two spellings mean the same to us and not to every reader: an instant without a zone, which
 * Spark reads in its session's; and the empty string, which some readers tell from null.
 */
static bool is_ambiguous(const lp_type *type, const char *spelling)
{
    if (!spelling || lp_type_value_kind(type) == LP_VALUE_BYTES) {
        return spelling && !*spelling;
    }
    const char *time = strpbrk(spelling, " T");
    return type->kind == LP_TYPE_TIMESTAMP && type->utc && *spelling &&
           !(time && strpbrk(time, "ZzU+-"));
}

static int32_t ambiguous_fields(const lp_partition_spec *spec, const char *const *spellings)
{
    int32_t fields = 0;
    for (size_t i = 0; spellings && i < spec->field_count; i++) {
        fields |= (int32_t)is_ambiguous(&spec->fields[i].type, spellings[i])
                  << (i % MOST_TWIN_FIELDS);
    }
    return fields;
}

/* A copy of the table's spec under another id, whose partitions are thereby distinct. */
static const lp_partition_spec *twin_spec(lp_delta_table *table, int32_t id)
{
    for (size_t i = 0; i < table->base.specs.count; i++) {
        if (table->base.specs.items[i]->id == id) {
            return table->base.specs.items[i];
        }
    }
    lp_partition_spec *twin = LP_NEW(&table->arena, lp_partition_spec, 1);
    if (!twin || !LP_PUSH(&table->arena, &table->base.specs, twin)) {
        return NULL;
    }
    *twin = *table->base.spec;
    twin->id = id;
    return twin;
}

static lp_status resolve(lp_delta_table *table, const lp_properties *texts, lp_arena *scratch,
                         const lp_partition **out, lp_error *err)
{
    const lp_partition_spec *spec = table->base.spec;
    lp_value *values = LP_NEW(scratch, lp_value, spec->field_count);
    const char **spellings = LP_NEW(scratch, const char *, spec->field_count);
    LP_TRY_ALLOC(values && spellings, err);
    for (size_t i = 0; i < spec->field_count; i++) {
        const lp_field *column = table->metadata.partition_columns[i];
        spellings[i] = find_spelling(texts, column->stored_name);
        LP_TRY(parse_value(column, spellings[i], scratch, &values[i], err));
    }
    LP_TRY(lp_partition_intern(&table->base.partitions, spec, values, spellings, out, err));
    const int32_t ambiguous = ambiguous_fields(spec, spellings);
    if (ambiguous == ambiguous_fields(spec, (*out)->spellings)) {
        return LP_OK;
    }
    LP_TRY_ALLOC(spec = twin_spec(table, ambiguous + 1), err);
    return lp_partition_intern(&table->base.partitions, spec, values, spellings, out, err);
}

lp_status lp_delta_partition_resolve(lp_delta_table *table, lp_delta_partition_values *values,
                                     lp_error *err)
{
    if (values->typed) {
        return LP_OK;
    }
    lp_arena scratch = {0};
    const lp_partition *partition;
    const lp_status status = resolve(table, &values->texts, &scratch, &partition, err);
    values->typed = status == LP_OK ? partition : NULL;
    lp_arena_release(&scratch);
    return status;
}

static lp_json *value_json(const lp_type *type, const lp_value *value, lp_arena *arena)
{
    if (value->kind == LP_VALUE_NULL) {
        return lp_json_null(arena);
    }
    if (value->kind == LP_VALUE_BYTES) {
        return lp_json_string(arena, value->bytes);
    }
    lp_buffer text = {0};
    if (type->kind == LP_TYPE_TIMESTAMP) {
        const int64_t days = lp_floor_divide(value->integer, LP_MICROS_PER_DAY);
        const int64_t micros = (int64_t)(value->integer - (lp_int128)days * LP_MICROS_PER_DAY);
        lp_iso_format_date(days, &text);
        lp_buffer_byte(&text, type->utc ? 'T' : ' ');
        lp_iso_format_time(micros * 1000, &text);
        lp_buffer_text(&text, type->utc ? "Z" : "");
    } else {
        lp_value_format(type, value, &text);
    }
    lp_json *json = text.failed ? NULL : lp_json_string(arena, lp_buffer_bytes(&text));
    lp_buffer_release(&text);
    return json;
}

static lp_json *values_json(const lp_delta_table *table, const lp_partition *partition,
                            bool as_spelled, lp_arena *arena)
{
    lp_json *json = lp_json_object(arena);
    for (size_t i = 0; partition && i < table->base.spec->field_count; i++) {
        const lp_field *column = table->metadata.partition_columns[i];
        lp_json_set(arena, json, column->stored_name,
                    as_spelled ? lp_delta_spelling_json(partition->spellings[i], arena)
                               : value_json(&column->type, &partition->values[i], arena));
    }
    return json;
}

lp_json *lp_delta_partition_json(const lp_delta_table *table, const lp_partition *partition,
                                 lp_arena *arena)
{
    return values_json(table, partition, partition && partition->spellings, arena);
}

lp_json *lp_delta_partition_parsed_json(const lp_delta_table *table, const lp_partition *partition,
                                        lp_arena *arena)
{
    return values_json(table, partition, false, arena);
}
