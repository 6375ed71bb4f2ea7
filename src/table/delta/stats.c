#include "table/delta/stats.h"

#include <math.h>

#include "base/calendar.h"
#include "base/iso8601.h"
#include "base/utf8.h"
#include "model/bounds.h"

/*
 * Days since 1970. Before the first two, what a file stores depends on its calendar marks;
 * after the last, the engines' parsers disagree.
 */
enum { FIRST_SAFE_DATE = -141427, FIRST_SAFE_INSTANT = -25567, LAST_SAFE_DATE = 2932896 };

/* Those of a double that survive a few roundings. */
enum { SURE_BITS = 50 };

typedef enum { MINIMUM, MAXIMUM, NULL_COUNT, STATISTIC_COUNT } statistic;

static const char *const STATISTIC_KEYS[] = {"minValues", "maxValues", "nullCount"};

bool lp_delta_type_has_bounds(const lp_type *type)
{
    return lp_type_value_kind(type) != LP_VALUE_NULL && type->kind != LP_TYPE_BOOLEAN &&
           type->kind != LP_TYPE_BINARY;
}

/* Readers keep milliseconds, so the bound moves outward to a whole one. */
static bool format_timestamp(const lp_type *type, int64_t micros, statistic which, lp_buffer *out)
{
    const int64_t ms_per_day = LP_MICROS_PER_DAY / 1000;
    const int64_t ms = lp_floor_divide(micros, 1000) + (which == MAXIMUM && micros % 1000 != 0);
    const int64_t days = lp_floor_divide(ms, ms_per_day);
    const int of_day = (int)(ms - days * ms_per_day);
    lp_iso_format_date(days, out);
    lp_buffer_format(out, "T%02d:%02d:%02d.%03d%s", of_day / 3600000, of_day / 60000 % 60,
                     of_day / 1000 % 60, of_day % 1000, type->utc ? "Z" : "");
    return days >= FIRST_SAFE_INSTANT && days <= LAST_SAFE_DATE;
}

static bool format_string(lp_cursor text, statistic which, size_t prefix, lp_buffer *out)
{
    if (!lp_utf8_is_valid(text)) {
        return false;
    }
    if (which == MAXIMUM) {
        return lp_bound_cut_upper(text, LP_CUT_CHARACTERS, prefix, out);
    }
    const lp_cursor lower = lp_bound_cut_lower(text, LP_CUT_CHARACTERS, prefix);
    lp_buffer_append(out, lower.data, lower.len);
    return true;
}

/* False if the bound has no safe form. */
static bool format_bound(const lp_type *type, const lp_value *value, statistic which, size_t prefix,
                         lp_buffer *out)
{
    switch (type->kind) {
    case LP_TYPE_STRING:
        return format_string(value->bytes, which, prefix, out);
    case LP_TYPE_TIMESTAMP:
        return format_timestamp(type, value->integer, which, out);
    case LP_TYPE_DATE:
        lp_value_format(type, value, out);
        return value->integer >= FIRST_SAFE_DATE && value->integer <= LAST_SAFE_DATE;
    case LP_TYPE_FLOAT:
    case LP_TYPE_DOUBLE:
        /* With a double's digits, a float's bound stays exact if the column is ever widened. */
        lp_value_format(&(lp_type){.kind = LP_TYPE_DOUBLE}, value, out);
        return isfinite(value->real);
    default:
        lp_value_format(type, value, out);
        return true;
    }
}

/* Null if the JSON is no value of the type. */
static lp_value parse_bound(const lp_type *type, const lp_json *json, lp_arena *arena)
{
    lp_value value = {0};
    lp_error ignored;
    if (!json || (json->kind != LP_JSON_STRING && json->kind != LP_JSON_NUMBER) ||
        !lp_delta_type_has_bounds(type) ||
        lp_value_parse(type, lp_cursor_of(json->text, json->length), arena, &value, &ignored) !=
            LP_OK ||
        (value.kind == LP_VALUE_REAL && isnan(value.real))) {
        return (lp_value){0};
    }
    return value;
}

/* Builds statistics either from a file that we wrote, or from another writer's JSON. */
typedef struct {
    const lp_data_file *file;
    size_t prefix;
    lp_arena *arena;
    lp_buffer text;
} composer;

static lp_value own_value(const lp_data_file *file, const lp_field *field, statistic which)
{
    for (size_t i = 0; i < file->column_count; i++) {
        const lp_column_stats *column = &file->columns[i];
        if (column->field_id != field->id) {
            continue;
        }
        if (which == NULL_COUNT) {
            return column->nulls == LP_UNKNOWN ? (lp_value){0} : lp_value_integer(column->nulls);
        }
        /* Spark sorts NaN above everything, Arrow below or nowhere: no bound suits them all. */
        const bool may_hold_nan =
            lp_type_value_kind(&field->type) == LP_VALUE_REAL && column->nans != 0;
        if (lp_delta_type_has_bounds(&field->type) && !may_hold_nan) {
            return which == MINIMUM ? column->lower : column->upper;
        }
    }
    return (lp_value){0};
}

static lp_value leaf_value(composer *self, const lp_field *field, const lp_json *given,
                           statistic which)
{
    int64_t count;
    if (self->file) {
        const bool is_leaf = lp_type_value_kind(&field->type) != LP_VALUE_NULL;
        return is_leaf ? own_value(self->file, field, which) : (lp_value){0};
    }
    if (which == NULL_COUNT) {
        return lp_json_as_integer(given, &count) ? lp_value_integer(count) : (lp_value){0};
    }
    return parse_bound(&field->type, given, self->arena);
}

static void compose_leaf(composer *self, const lp_field *field, const lp_json *given,
                         statistic which, lp_json *out)
{
    const lp_value value = leaf_value(self, field, given, which);
    const lp_type_kind kind = field->type.kind;
    self->text.len = 0;
    if (value.kind == LP_VALUE_NULL) {
        return;
    }
    if (which == NULL_COUNT) {
        lp_json_set_integer(self->arena, out, field->stored_name, value.integer);
    } else if (format_bound(&field->type, &value, which, self->prefix, &self->text)) {
        const bool quoted =
            kind == LP_TYPE_STRING || kind == LP_TYPE_DATE || kind == LP_TYPE_TIMESTAMP;
        lp_json_set(self->arena, out, field->stored_name,
                    quoted ? lp_json_string(self->arena, lp_buffer_bytes(&self->text))
                           : lp_json_number(self->arena, lp_buffer_string(&self->text)));
    }
}

/* Sets `key` to an object that nests like the struct, unless it would be empty. */
static void compose_struct(composer *self, const lp_field *parent, const lp_json *given,
                           statistic which, const char *key, lp_json *out)
{
    lp_json *object = lp_json_object(self->arena);
    for (size_t i = 0; i < parent->child_count; i++) {
        const lp_field *child = &parent->children[i];
        const lp_json *member = lp_json_get(given, child->stored_name);
        if (child->type.kind == LP_TYPE_STRUCT) {
            compose_struct(self, child, member, which, child->stored_name, object);
        } else {
            compose_leaf(self, child, member, which, object);
        }
    }
    if (!object || object->incomplete || object->members.count > 0) {
        lp_json_set(self->arena, out, key, object);
    }
}

static lp_json *compose(composer *self, const lp_field *columns, const lp_json *given, int64_t rows)
{
    lp_json *stats = lp_json_object(self->arena);
    if (rows >= 0) {
        lp_json_set_integer(self->arena, stats, "numRecords", rows);
    }
    for (statistic which = 0; which < STATISTIC_COUNT; which++) {
        const char *key = STATISTIC_KEYS[which];
        compose_struct(self, columns, lp_json_get(given, key), which, key, stats);
    }
    const bool failed = self->text.failed;
    lp_buffer_release(&self->text);
    return failed ? NULL : stats;
}

static size_t string_prefix(const lp_delta_table *table)
{
    return (size_t)LP_MAX(table->settings.string_prefix, 1);
}

lp_json *lp_delta_stats_json(const lp_delta_table *table, const lp_field *columns,
                             const lp_data_file *file, lp_arena *arena)
{
    composer self = {.file = file, .prefix = string_prefix(table), .arena = arena};
    lp_json *stats = compose(&self, columns, NULL, file->rows);
    if (lp_delta_protocol_has(&table->metadata.protocol, "deletionVectors")) {
        lp_json_set_boolean(arena, stats, "tightBounds", true);
    }
    return stats;
}

lp_json *lp_delta_stats_normalize(const lp_json *stats, const lp_field *columns, lp_arena *arena)
{
    composer self = {.prefix = SIZE_MAX, .arena = arena};
    lp_json *copy =
        compose(&self, columns, stats, lp_json_integer_or(stats, "numRecords", LP_UNKNOWN));
    if (lp_json_get(stats, "tightBounds")) {
        lp_json_set_boolean(arena, copy, "tightBounds",
                            lp_json_boolean_or(stats, "tightBounds", false));
    }
    return copy;
}

lp_status lp_delta_stats_of(const lp_json *add, lp_arena *arena, lp_json **out, lp_error *err)
{
    const char *text = lp_json_text_or(add, "stats", NULL);
    const lp_status status =
        text ? lp_json_parse(lp_cursor_of_text(text), arena, out, err) : LP_NOT_FOUND;
    if (status != LP_OK) {
        *out = lp_json_get(add, "stats_parsed");
    }
    return status == LP_NO_MEMORY ? status : LP_OK;
}

lp_json *lp_delta_stats_text(const lp_json *stats, lp_arena *arena)
{
    lp_buffer text = {0};
    lp_error ignored;
    const bool written = stats && lp_json_write(stats, LP_JSON_COMPACT, &text, &ignored) == LP_OK;
    lp_json *json = written ? lp_json_string(arena, lp_buffer_bytes(&text)) : NULL;
    lp_buffer_release(&text);
    return json;
}

typedef struct {
    const lp_delta_table *table;
    int64_t rows;
    bool is_tight;
    LP_LIST(lp_column_stats) columns;
    lp_arena *arena;
} bounds_reader;

/* A long maximum may be a bare prefix, or end in a character that is not the highest. */
static lp_value widen_string(const bounds_reader *self, lp_value upper)
{
    const size_t prefix = string_prefix(self->table);
    if (lp_utf8_count(upper.bytes) < prefix) {
        return upper;
    }
    lp_buffer longer = {0};
    lp_buffer rounded = {0};
    lp_buffer_append(&longer, upper.bytes.data, upper.bytes.len);
    lp_buffer_byte(&longer, ' ');
    const bool exists = !longer.failed && lp_bound_cut_upper(lp_buffer_bytes(&longer),
                                                             LP_CUT_CHARACTERS, prefix, &rounded);
    upper = lp_value_bytes(lp_buffer_bytes(&rounded));
    if (!exists || rounded.failed || !lp_value_keep(&upper, self->arena)) {
        upper = (lp_value){0};
    }
    lp_buffer_release(&longer);
    lp_buffer_release(&rounded);
    return upper;
}

static lp_value read_bound(const bounds_reader *self, const lp_type *type, const lp_json *json,
                           statistic which)
{
    lp_value value = parse_bound(type, json, self->arena);
    if (value.kind == LP_VALUE_NULL) {
        return value;
    }
    if (type->kind == LP_TYPE_DECIMAL) { /* delta-rs passes them through a double */
        const lp_int128 doubt = (value.decimal < 0 ? -value.decimal : value.decimal) >> SURE_BITS;
        value.decimal += which == MINIMUM ? -doubt : doubt;
    }
    if (type->kind == LP_TYPE_STRING && which == MAXIMUM) {
        return widen_string(self, value);
    }
    if (type->kind == LP_TYPE_TIMESTAMP && which == MAXIMUM) {
        value.integer = LP_MIN(value.integer, INT64_MAX - 999) + 999; /* it may have been cut */
    }
    if (type->kind == LP_TYPE_DOUBLE &&
        lp_delta_protocol_has(&self->table->metadata.protocol, "typeWidening")) {
        const double as_float = (float)value.real; /* what the digits meant before widening */
        value.real = which == MINIMUM ? fmin(value.real, as_float) : fmax(value.real, as_float);
    }
    return value;
}

static bool read_columns(bounds_reader *self, const lp_field *parent,
                         const lp_json *const given[STATISTIC_COUNT])
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const lp_field *field = &parent->children[i];
        const lp_json *own[STATISTIC_COUNT];
        for (statistic which = 0; which < STATISTIC_COUNT; which++) {
            own[which] = lp_json_get(given[which], field->stored_name);
        }
        if (field->type.kind == LP_TYPE_STRUCT && !read_columns(self, field, own)) {
            return false;
        }
        if (lp_field_is_nested(field) || (!own[MINIMUM] && !own[MAXIMUM] && !own[NULL_COUNT])) {
            continue;
        }
        lp_column_stats column = {
            .field_id = field->id,
            .bytes = LP_UNKNOWN,
            .values = self->rows,
            .nans = lp_type_value_kind(&field->type) == LP_VALUE_REAL ? LP_UNKNOWN : 0,
            .lower = read_bound(self, &field->type, own[MINIMUM], MINIMUM),
            .upper = read_bound(self, &field->type, own[MAXIMUM], MAXIMUM)};
        if (!lp_json_as_integer(own[NULL_COUNT], &column.nulls) || column.nulls < 0 ||
            (!self->is_tight && column.nulls != 0 && column.nulls != self->rows)) {
            column.nulls = LP_UNKNOWN;
        }
        if (!LP_PUSH(self->arena, &self->columns, column)) {
            return false;
        }
    }
    return true;
}

lp_status lp_delta_stats_read(const lp_delta_table *table, const lp_json *stats, lp_arena *arena,
                              lp_data_file *file, lp_error *err)
{
    bounds_reader self = {.table = table,
                          .rows = file->rows,
                          .is_tight = lp_json_boolean_or(stats, "tightBounds", true),
                          .arena = arena};
    const lp_json *given[STATISTIC_COUNT];
    for (statistic which = 0; which < STATISTIC_COUNT; which++) {
        given[which] = lp_json_get(stats, STATISTIC_KEYS[which]);
    }
    LP_TRY_ALLOC(read_columns(&self, table->base.schema, given), err);
    file->columns = self.columns.items;
    file->column_count = self.columns.count;
    return LP_OK;
}
