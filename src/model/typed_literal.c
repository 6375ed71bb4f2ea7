#include "model/typed_literal.h"

#include "base/ascii.h"

/* `below` is the constant in the type's units, rounded down. */
static lp_typed_literal nearest(const lp_type *type, lp_int128 below, bool is_rounded)
{
    lp_int128 least;
    lp_int128 greatest;
    lp_type_range(type, &least, &greatest);
    const lp_int128 value = LP_MAX(least, LP_MIN(below, greatest));
    return (lp_typed_literal){
        .value = type->kind == LP_TYPE_DECIMAL ? lp_value_decimal(value)
                                               : lp_value_integer((int64_t)value),
        .side = below < least ? -1 : below > greatest || is_rounded,
    };
}

static bool convert_number(const lp_literal *literal, const lp_type *type, lp_typed_literal *out)
{
    lp_int128 below = 0;
    const int scale = type->kind == LP_TYPE_DECIMAL ? type->scale : 0;
    const lp_number_fit fit = lp_number_parse(lp_cursor_trim(literal->bytes), scale, &below);
    *out = nearest(type, below, fit == LP_NUMBER_ROUNDED);
    return fit != LP_NUMBER_MALFORMED;
}

static bool convert_time(const lp_literal *literal, const lp_type *type, lp_typed_literal *out)
{
    lp_int128 nanos = literal->nanos;
    const lp_literal_kind form =
        type->kind == LP_TYPE_TIME ? LP_LITERAL_TIME : LP_LITERAL_TIMESTAMP;
    if (literal->kind == LP_LITERAL_TEXT && !lp_literal_parse_time(form, literal->bytes, &nanos)) {
        return false;
    }
    const int64_t unit = lp_type_unit_nanos(type);
    *out = nearest(type, lp_floor_divide_wide(nanos, unit), nanos % unit != 0);
    return true;
}

/* The kind of constant that a type takes beside text; LP_LITERAL_NULL if it takes none at all. */
static lp_literal_kind kind_for(const lp_type *type)
{
    static const lp_literal_kind kinds[LP_TYPE_MAP + 1] = {
        [LP_TYPE_BOOLEAN] = LP_LITERAL_BOOLEAN,     [LP_TYPE_INT8] = LP_LITERAL_NUMBER,
        [LP_TYPE_INT16] = LP_LITERAL_NUMBER,        [LP_TYPE_INT32] = LP_LITERAL_NUMBER,
        [LP_TYPE_INT64] = LP_LITERAL_NUMBER,        [LP_TYPE_FLOAT] = LP_LITERAL_NUMBER,
        [LP_TYPE_DOUBLE] = LP_LITERAL_NUMBER,       [LP_TYPE_DECIMAL] = LP_LITERAL_NUMBER,
        [LP_TYPE_DATE] = LP_LITERAL_TIMESTAMP,      [LP_TYPE_TIME] = LP_LITERAL_TIME,
        [LP_TYPE_TIMESTAMP] = LP_LITERAL_TIMESTAMP, [LP_TYPE_STRING] = LP_LITERAL_TEXT,
        [LP_TYPE_BINARY] = LP_LITERAL_BINARY,       [LP_TYPE_FIXED] = LP_LITERAL_BINARY,
        [LP_TYPE_UUID] = LP_LITERAL_BINARY,
    };
    return kinds[type->kind];
}

static lp_status reject_kind(const lp_literal *literal, const lp_type *type, lp_error *err)
{
    static const char *const nouns[] = {
        [LP_LITERAL_BOOLEAN] = "a boolean",
        [LP_LITERAL_NUMBER] = "a number",
        [LP_LITERAL_TEXT] = "text",
        [LP_LITERAL_BINARY] = "bytes",
        [LP_LITERAL_DATE] = "a date",
        [LP_LITERAL_TIME] = "a time",
        [LP_LITERAL_TIMESTAMP] = "a timestamp",
    };
    lp_buffer name = {0};
    lp_type_format(type, &name);
    lp_error_set(err, "type %s cannot be compared with %s%s", lp_buffer_string(&name),
                 nouns[literal->kind],
                 type->kind == LP_TYPE_STRING ? " (text goes in 'quotes')" : "");
    lp_buffer_release(&name);
    return LP_USAGE;
}

lp_status lp_literal_convert(const lp_literal *literal, const lp_type *type, lp_arena *arena,
                             lp_typed_literal *out, lp_error *err)
{
    *out = (lp_typed_literal){0};
    const lp_literal_kind given =
        literal->kind == LP_LITERAL_DATE ? LP_LITERAL_TIMESTAMP : literal->kind;
    const lp_literal_kind wanted = kind_for(type);
    if (given == LP_LITERAL_NULL) {
        return LP_OK;
    }
    if (wanted == LP_LITERAL_NULL || (given != wanted && given != LP_LITERAL_TEXT)) {
        return reject_kind(literal, type, err);
    }
    if (wanted == LP_LITERAL_BINARY && (type->kind != LP_TYPE_UUID || given == wanted)) {
        out->value = lp_value_bytes(literal->bytes);
        LP_TRY_ALLOC(lp_value_keep(&out->value, arena), err);
        return LP_OK;
    }
    const bool is_exact_number =
        wanted == LP_LITERAL_NUMBER && lp_type_value_kind(type) != LP_VALUE_REAL;
    const bool is_time = wanted == LP_LITERAL_TIME || wanted == LP_LITERAL_TIMESTAMP;
    if ((is_exact_number && convert_number(literal, type, out)) ||
        (is_time && convert_time(literal, type, out))) {
        return LP_OK;
    }
    /* This reads the other types, and explains what the two conversions could not read. */
    return lp_value_parse(type, literal->bytes, arena, &out->value, err);
}
