#include "model/partition.h"

#include <math.h>

#include "base/ascii.h"
#include "base/calendar.h"
#include "base/iso8601.h"
#include "base/utf8.h"

/* In bytes, once escaped. File systems take 255 for the two, the equals sign and a hash. */
enum { LONGEST_FOLDER_KEY = 90, LONGEST_FOLDER_VALUE = 150 };

/* Two values give the same bytes exactly when lp_value_compare finds them equal. */
static void append_to_key(const lp_value *value, lp_buffer *key)
{
    lp_buffer_byte(key, (uint8_t)value->kind);
    if (value->kind == LP_VALUE_INTEGER) {
        lp_buffer_append(key, &value->integer, sizeof value->integer);
    } else if (value->kind == LP_VALUE_REAL) {
        const double real = isnan(value->real) ? NAN : value->real;
        lp_buffer_append(key, &real, sizeof real);
    } else if (value->kind == LP_VALUE_DECIMAL) {
        lp_buffer_append(key, &value->decimal, sizeof value->decimal);
    } else if (value->kind == LP_VALUE_BYTES) {
        lp_buffer_varint(key, value->bytes.len);
        lp_buffer_append(key, value->bytes.data, value->bytes.len);
    }
}

static const lp_value *copy_values(lp_arena *arena, const lp_value *values, size_t count)
{
    lp_value *copies = LP_NEW(arena, lp_value, count);
    for (size_t i = 0; copies && i < count; i++) {
        copies[i] = values[i];
        if (!lp_value_keep(&copies[i], arena)) {
            return NULL;
        }
    }
    return copies;
}

static const char *const *copy_spellings(lp_arena *arena, const char *const *spellings,
                                         size_t count)
{
    const char **copies = LP_NEW(arena, const char *, count);
    for (size_t i = 0; copies && i < count; i++) {
        copies[i] = spellings[i] ? lp_arena_text(arena, spellings[i]) : NULL;
        if (spellings[i] && !copies[i]) {
            return NULL;
        }
    }
    return copies;
}

lp_status lp_partition_intern(lp_partition_set *set, const lp_partition_spec *spec,
                              const lp_value *values, const char *const *spellings,
                              const lp_partition **out, lp_error *err)
{
    set->key.len = 0;
    lp_buffer_u32(&set->key, (uint32_t)spec->id);
    for (size_t i = 0; i < spec->field_count; i++) {
        append_to_key(&values[i], &set->key);
    }
    LP_TRY(lp_buffer_check(&set->key, err));
    lp_map_entry *entry = lp_map_find(&set->by_key, lp_buffer_bytes(&set->key));
    if (!entry) {
        lp_arena *arena = &set->arena;
        lp_partition *partition = LP_NEW(arena, lp_partition, 1);
        const char *key = lp_arena_copy(arena, lp_buffer_bytes(&set->key));
        LP_TRY_ALLOC(partition && key, err);
        *partition = (lp_partition){.spec = spec, .index = set->by_key.count};
        LP_TRY_ALLOC(partition->values = copy_values(arena, values, spec->field_count), err);
        if (spellings) {
            partition->spellings = copy_spellings(arena, spellings, spec->field_count);
            LP_TRY_ALLOC(partition->spellings, err);
        }
        LP_TRY_ALLOC(entry = lp_map_insert(&set->by_key, lp_cursor_of(key, set->key.len)), err);
        entry->value = partition;
    }
    *out = entry->value;
    return LP_OK;
}

void lp_partition_set_release(lp_partition_set *set)
{
    lp_map_release(&set->by_key);
    lp_buffer_release(&set->key);
    lp_arena_release(&set->arena);
}

int lp_partition_compare(const lp_partition *a, const lp_partition *b)
{
    int order = (a->spec->id > b->spec->id) - (a->spec->id < b->spec->id);
    for (size_t i = 0; order == 0 && i < LP_MIN(a->spec->field_count, b->spec->field_count); i++) {
        order = lp_value_compare(&a->values[i], &b->values[i]);
    }
    return order;
}

void lp_partition_format_value(const lp_partition *partition, size_t field, lp_buffer *out)
{
    const lp_partition_field *definition = &partition->spec->fields[field];
    const lp_value *value = &partition->values[field];
    const lp_transform_kind kind =
        value->kind == LP_VALUE_INTEGER ? definition->transform.kind : LP_TRANSFORM_IDENTITY;
    if (kind == LP_TRANSFORM_YEAR) {
        lp_iso_format_year(INT64_C(1970) + (int32_t)value->integer, out);
    } else if (kind == LP_TRANSFORM_MONTH) {
        const lp_date date = lp_date_add_months(lp_date_from_days(0), (int32_t)value->integer);
        lp_iso_format_year(date.year, out);
        lp_buffer_format(out, "-%02d", date.month);
    } else if (kind == LP_TRANSFORM_HOUR) {
        const int64_t hours = (int32_t)value->integer;
        const int64_t days = lp_floor_divide(hours, 24);
        lp_iso_format_date(days, out);
        lp_buffer_format(out, "-%02d", (int)(hours - days * 24));
    } else {
        lp_value_format(&definition->type, value, out);
    }
}

void lp_partition_format(const lp_partition *partition, lp_buffer *out)
{
    for (size_t i = 0; i < partition->spec->field_count; i++) {
        lp_buffer_format(out, "%s%s=", i > 0 ? "/" : "", partition->spec->fields[i].name);
        lp_partition_format_value(partition, i, out);
    }
}

/* Appends as many whole characters as fit in `limit` bytes. */
static void append_escaped(lp_cursor text, size_t limit, lp_buffer *out)
{
    const size_t start = out->len;
    size_t whole = start;
    for (size_t i = 0; i < text.len; i++) {
        const uint8_t byte = text.data[i];
        whole = lp_utf8_continues(byte) ? whole : out->len;
        if (lp_is_letter(byte) || lp_is_digit(byte) || byte == '-' || byte == '_' || byte == '.') {
            lp_buffer_byte(out, byte);
        } else {
            lp_buffer_format(out, "%%%02X", byte);
        }
        if (out->len - start > limit) {
            out->len = whole;
            return;
        }
    }
}

void lp_partition_format_folders(const lp_partition *partition, const char *null_name,
                                 lp_buffer *out)
{
    lp_buffer value = {0};
    for (size_t i = 0; i < partition->spec->field_count; i++) {
        value.len = 0;
        if (partition->values[i].kind == LP_VALUE_NULL) {
            lp_buffer_text(&value, null_name);
        } else if (partition->spellings && partition->spellings[i]) {
            lp_buffer_text(&value, partition->spellings[i]);
        } else {
            lp_partition_format_value(partition, i, &value);
        }
        append_escaped(lp_cursor_of_text(partition->spec->fields[i].name), LONGEST_FOLDER_KEY, out);
        lp_buffer_byte(out, '=');
        append_escaped(lp_buffer_bytes(&value), LONGEST_FOLDER_VALUE, out);
        lp_buffer_byte(out, '/');
    }
    out->failed = out->failed || value.failed;
    lp_buffer_release(&value);
}

const lp_partition_field *lp_partition_find_bad_text(const lp_partition *partition)
{
    for (size_t i = 0; i < partition->spec->field_count; i++) {
        const lp_partition_field *field = &partition->spec->fields[i];
        const lp_value *value = &partition->values[i];
        if (field->type.kind == LP_TYPE_STRING && value->kind == LP_VALUE_BYTES &&
            !lp_utf8_is_valid(value->bytes)) {
            return field;
        }
    }
    return NULL;
}
