#include "model/layout_text.h"

#include "base/ascii.h"
#include "base/suggest.h"
#include "base/units.h"
#include "model/column_name.h"
#include "model/sql_lexer.h"

/* Each transform's own name comes before its other spellings. */
static const struct {
    const char *name;
    lp_transform_kind kind;
} TRANSFORMS[] = {
    {"identity", LP_TRANSFORM_IDENTITY}, {"year", LP_TRANSFORM_YEAR},
    {"month", LP_TRANSFORM_MONTH},       {"day", LP_TRANSFORM_DAY},
    {"hour", LP_TRANSFORM_HOUR},         {"bucket", LP_TRANSFORM_BUCKET},
    {"truncate", LP_TRANSFORM_TRUNCATE}, {"void", LP_TRANSFORM_VOID},
    {"years", LP_TRANSFORM_YEAR},        {"months", LP_TRANSFORM_MONTH},
    {"days", LP_TRANSFORM_DAY},          {"date", LP_TRANSFORM_DAY},
    {"hours", LP_TRANSFORM_HOUR},        {"date_hour", LP_TRANSFORM_HOUR},
};

enum { SUGGESTED_WIDTH = 16 };

typedef struct {
    lp_lexer lexer;
    const lp_field *schema;
    lp_arena *arena;
    lp_error *err;
} parser;

typedef struct {
    const lp_field *column;
    lp_transform transform;
} term;

static bool is_same_transform(lp_transform a, lp_transform b)
{
    return a.kind == b.kind && a.width == b.width;
}

/* ---- Formatting ---- */

static void format_name(const char *name, lp_buffer *out)
{
    bool is_bare = name[0] && !lp_is_digit(name[0]);
    for (const char *at = name; *at; at++) {
        is_bare = is_bare && (lp_is_letter(*at) || lp_is_digit(*at) || *at == '_');
    }
    lp_buffer_text(out, is_bare ? "" : "`");
    for (const char *at = name; *at; at++) {
        lp_buffer_append(out, *at == '`' ? "``" : at, *at == '`' ? 2 : 1);
    }
    lp_buffer_text(out, is_bare ? "" : "`");
}

static void format_column(const lp_field *schema, int32_t id, lp_buffer *out)
{
    if (!lp_schema_find_id(schema, id)) {
        lp_buffer_text(out, "a dropped column");
        return;
    }
    for (const lp_field *field = schema; (field = lp_field_child_toward(field, id));) {
        format_name(field->name, out);
        lp_buffer_text(out, field->id == id ? "" : ".");
    }
}

void lp_term_format(const lp_field *schema, int32_t field_id, lp_transform transform,
                    lp_buffer *out)
{
    if (transform.kind == LP_TRANSFORM_IDENTITY) {
        format_column(schema, field_id, out);
        return;
    }
    const char *name = "unknown";
    for (size_t i = LP_COUNT(TRANSFORMS); i-- > 0;) {
        name = TRANSFORMS[i].kind == transform.kind ? TRANSFORMS[i].name : name;
    }
    lp_buffer_format(out, "%s(", name);
    if (lp_transform_has_width(transform.kind)) {
        lp_buffer_format(out, "%" PRId32 ", ", transform.width);
    }
    format_column(schema, field_id, out);
    lp_buffer_byte(out, ')');
}

void lp_sort_key_format(const lp_field *schema, const lp_sort_key *key, lp_buffer *out)
{
    lp_term_format(schema, key->field_id, key->transform, out);
    lp_buffer_text(out, key->descending ? " DESC" : "");
    if (key->nulls_last != key->descending) {
        lp_buffer_text(out, key->nulls_last ? " NULLS LAST" : " NULLS FIRST");
    }
}

/* ---- Saying what is wrong ---- */

/* Takes the message, and releases it. */
static lp_status reject(parser *p, lp_buffer *message)
{
    const lp_status status = message->failed
                                 ? lp_no_memory(p->err)
                                 : lp_fail(p->err, LP_USAGE, "%s", lp_buffer_string(message));
    lp_buffer_release(message);
    return status;
}

static void introduce(const parser *p, const lp_field *column, lp_buffer *out)
{
    lp_buffer_byte(out, '\'');
    lp_schema_format_path(p->schema, column->id, out);
    lp_buffer_text(out, "' is of the type ");
    lp_type_format(&column->type, out);
}

/* Offers the orderable columns at or below `parent`, and notes the first. */
static void offer_orderable(const parser *p, const lp_field *parent, lp_suggestion *nearest,
                            const lp_field **best)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const lp_field *child = &parent->children[i];
        if (child->type.kind == LP_TYPE_STRUCT) {
            offer_orderable(p, child, nearest, best);
        } else if (lp_field_is_orderable(parent, child->id)) {
            lp_suggestion_offer(nearest, child->name);
            *best = !*best || nearest->best == child->name ? child : *best;
        }
    }
}

static lp_status reject_unorderable(parser *p, const lp_field *column)
{
    lp_suggestion nearest = {.typed = column->name};
    const lp_field *best = NULL;
    if (column->type.kind == LP_TYPE_STRUCT) {
        offer_orderable(p, column, &nearest, &best);
    }
    if (!best) {
        offer_orderable(p, p->schema, &nearest, &best);
    }
    lp_buffer message = {0};
    introduce(p, column, &message);
    lp_buffer_text(&message, ", which has no order");
    if (best) {
        lp_buffer_text(&message, "; choose a column that has one, such as '");
        format_column(p->schema, best->id, &message);
        lp_buffer_byte(&message, '\'');
    }
    return reject(p, &message);
}

static lp_status reject_misfit(parser *p, term given)
{
    static const lp_transform nearest_first[] = {{LP_TRANSFORM_DAY, 0},
                                                 {LP_TRANSFORM_TRUNCATE, SUGGESTED_WIDTH},
                                                 {LP_TRANSFORM_BUCKET, SUGGESTED_WIDTH},
                                                 {LP_TRANSFORM_IDENTITY, 0}};
    size_t fit = 0;
    while (fit + 1 < LP_COUNT(nearest_first) &&
           !lp_transform_fits(nearest_first[fit], &given.column->type)) {
        fit++;
    }
    lp_buffer message = {0};
    lp_term_format(p->schema, given.column->id, given.transform, &message);
    lp_buffer_text(&message, " does not fit: ");
    introduce(p, given.column, &message);
    lp_buffer_text(&message, "; did you mean '");
    lp_term_format(p->schema, given.column->id, nearest_first[fit], &message);
    lp_buffer_text(&message, "'?");
    return reject(p, &message);
}

static lp_status reject_term(parser *p, term given, const char *complaint)
{
    lp_buffer message = {0};
    lp_term_format(p->schema, given.column->id, given.transform, &message);
    lp_buffer_format(&message, " %s", complaint);
    return reject(p, &message);
}

/* ---- Terms ---- */

static lp_status take_column(parser *p, const lp_field **out)
{
    lp_texts parts = {0};
    LP_TRY(lp_lexer_take_path(&p->lexer, &parts, p->err));
    LP_TRY(lp_column_find(p->schema, &parts, p->arena, out, p->err));
    return lp_field_is_orderable(p->schema, (*out)->id) ? LP_OK : reject_unorderable(p, *out);
}

static lp_status take_transform_name(parser *p, lp_transform_kind *out)
{
    const lp_token *token = lp_lexer_take(&p->lexer);
    lp_suggestion nearest = {.typed = token->text};
    for (size_t i = 0; i < LP_COUNT(TRANSFORMS); i++) {
        if (TRANSFORMS[i].kind == LP_TRANSFORM_VOID) {
            continue;
        }
        if (lp_token_is(token, TRANSFORMS[i].name)) {
            *out = TRANSFORMS[i].kind;
            return LP_OK;
        }
        lp_suggestion_offer(&nearest, TRANSFORMS[i].name);
    }
    if (nearest.best) {
        return lp_fail(p->err, LP_USAGE, "there is no transform '%s'; did you mean '%s'?",
                       token->text, nearest.best);
    }
    return lp_fail(p->err, LP_USAGE,
                   "there is no transform '%s'; choose identity, year, month, day, hour, bucket or "
                   "truncate",
                   token->text);
}

static lp_status take_width(parser *p, int32_t *out)
{
    const lp_token *token = lp_lexer_peek(&p->lexer, 0);
    int64_t width = 0;
    if (token->kind != LP_TOKEN_NUMBER || lp_parse_integer(token->text, &width, p->err) != LP_OK ||
        width < 1 || width > INT32_MAX) {
        return lp_lexer_expected(&p->lexer, "a whole number from 1 to 2147483647", p->err);
    }
    lp_lexer_take(&p->lexer);
    *out = (int32_t)width;
    return LP_OK;
}

static lp_status take_arguments(parser *p, term *out)
{
    if (!lp_transform_has_width(out->transform.kind)) {
        return take_column(p, &out->column);
    }
    const bool column_first = lp_token_is_name(lp_lexer_peek(&p->lexer, 0));
    LP_TRY(column_first ? take_column(p, &out->column) : take_width(p, &out->transform.width));
    if (!lp_lexer_accept(&p->lexer, ",")) {
        return lp_lexer_expected(&p->lexer, "a number and a column, as in bucket(16, id)", p->err);
    }
    return column_first ? take_width(p, &out->transform.width) : take_column(p, &out->column);
}

static lp_status take_term(parser *p, term *out)
{
    *out = (term){0};
    if (!lp_token_is(lp_lexer_peek(&p->lexer, 1), "(")) {
        return take_column(p, &out->column);
    }
    LP_TRY(take_transform_name(p, &out->transform.kind));
    lp_lexer_take(&p->lexer);
    LP_TRY(take_arguments(p, out));
    LP_TRY(lp_lexer_expect(&p->lexer, ")", p->err));
    return lp_transform_fits(out->transform, &out->column->type) ? LP_OK : reject_misfit(p, *out);
}

/* Items with commas between them, which may stand in parentheses as they do in SQL. */
static lp_status parse_list(const char *text, const lp_field *schema, lp_arena *arena,
                            lp_status (*take_item)(parser *p, void *list), void *list,
                            lp_error *err)
{
    parser p = {.schema = schema, .arena = arena, .err = err};
    LP_TRY(lp_lexer_start(&p.lexer, lp_cursor_of_text(text), arena, err));
    const bool is_enclosed = lp_lexer_accept(&p.lexer, "(");
    do {
        LP_TRY(take_item(&p, list));
    } while (lp_lexer_accept(&p.lexer, ","));
    if (is_enclosed) {
        LP_TRY(lp_lexer_expect(&p.lexer, ")", err));
    }
    return lp_lexer_peek(&p.lexer, 0)->kind == LP_TOKEN_END
               ? LP_OK
               : lp_lexer_expected(&p.lexer, "a comma or the end", err);
}

/* ---- Orders ---- */

typedef LP_LIST(lp_sort_key) key_list;

static lp_status add_key(parser *p, key_list *keys, term given)
{
    for (size_t i = 0; i < keys->count; i++) {
        if (keys->items[i].field_id == given.column->id &&
            is_same_transform(keys->items[i].transform, given.transform)) {
            return reject_term(p, given, "is named twice");
        }
    }
    const lp_sort_key key = {.field_id = given.column->id, .transform = given.transform};
    LP_TRY_ALLOC(LP_PUSH(p->arena, keys, key), p->err);
    return LP_OK;
}

static lp_status take_sort_key(parser *p, void *list)
{
    key_list *keys = list;
    term given;
    LP_TRY(take_term(p, &given));
    LP_TRY(add_key(p, keys, given));
    lp_sort_key *key = &keys->items[keys->count - 1];
    key->descending = !lp_lexer_accept(&p->lexer, "asc") && lp_lexer_accept(&p->lexer, "desc");
    key->nulls_last = key->descending;
    if (lp_lexer_accept(&p->lexer, "nulls")) {
        key->nulls_last = lp_lexer_accept(&p->lexer, "last");
        if (!key->nulls_last && !lp_lexer_accept(&p->lexer, "first")) {
            return lp_lexer_expected(&p->lexer, "FIRST or LAST", p->err);
        }
    }
    return LP_OK;
}

static lp_status take_plain_key(parser *p, void *list)
{
    term given;
    LP_TRY(take_term(p, &given));
    if (given.transform.kind != LP_TRANSFORM_IDENTITY) {
        return reject_term(p, given, "is a transform, and only plain columns will do here");
    }
    return add_key(p, list, given);
}

lp_status lp_sort_order_parse(const char *text, const lp_field *schema, lp_arena *arena,
                              lp_order *out, lp_error *err)
{
    key_list keys = {0};
    LP_TRY(parse_list(text, schema, arena, take_sort_key, &keys, err));
    *out = (lp_order){LP_ORDER_LEXICAL, keys.items, keys.count};
    return LP_OK;
}

lp_status lp_columns_parse(const char *text, lp_order_kind kind, size_t most,
                           const lp_field *schema, lp_arena *arena, lp_order *out, lp_error *err)
{
    key_list keys = {0};
    LP_TRY(parse_list(text, schema, arena, take_plain_key, &keys, err));
    if (keys.count > most) {
        return lp_fail(err, LP_USAGE, "%zu columns are named, and at most %zu may be", keys.count,
                       most);
    }
    *out = (lp_order){kind, keys.items, keys.count};
    return LP_OK;
}

/* ---- Partition fields ---- */

/* The count of fields if there is none. */
static size_t find_term(const lp_partition_fields *fields, term wanted)
{
    size_t i = 0;
    while (i < fields->count &&
           !(fields->items[i].source_id == wanted.column->id &&
             is_same_transform(fields->items[i].transform, wanted.transform))) {
        i++;
    }
    return i;
}

static lp_status take_added_field(parser *p, void *list)
{
    lp_partition_fields *fields = list;
    term given;
    LP_TRY(take_term(p, &given));
    lp_partition_field field = {
        .id = LP_NO_ID,
        .source_id = given.column->id,
        .transform = given.transform,
        .source_type = given.column->type,
        .type = lp_transform_result_type(given.transform, &given.column->type),
    };
    if (lp_lexer_accept(&p->lexer, "as")) {
        const lp_token *name = lp_lexer_peek(&p->lexer, 0);
        if (!lp_token_is_name(name) || !name->text[0]) {
            return lp_lexer_expected(&p->lexer, "a name", p->err);
        }
        field.name = lp_lexer_take(&p->lexer)->text;
    }
    const size_t found = find_term(fields, given);
    if (found == fields->count) {
        LP_TRY_ALLOC(LP_PUSH(p->arena, fields, field), p->err);
    } else if (field.name) {
        fields->items[found].name = field.name;
    }
    return LP_OK;
}

static lp_status reject_absent_field(parser *p, const lp_partition_fields *fields)
{
    lp_buffer message = {0};
    lp_buffer_format(&message, "cannot drop %.*s: the table is ", (int)p->lexer.source.len,
                     (const char *)p->lexer.source.data);
    size_t listed = 0;
    for (size_t i = 0; i < fields->count; i++) {
        const lp_partition_field *field = &fields->items[i];
        if (field->transform.kind != LP_TRANSFORM_VOID) {
            lp_buffer_text(&message, listed++ ? ", " : "partitioned by ");
            lp_term_format(p->schema, field->source_id, field->transform, &message);
        }
    }
    lp_buffer_text(&message, listed ? "" : "not partitioned");
    return reject(p, &message);
}

/* Takes the next token if it is, by itself, a field's name. */
static size_t take_field_name(parser *p, const lp_partition_fields *fields)
{
    const lp_token *token = lp_lexer_peek(&p->lexer, 0);
    const lp_token *next = lp_lexer_peek(&p->lexer, 1);
    const bool is_alone =
        lp_token_is_name(token) && !lp_token_is(next, "(") && !lp_token_is(next, ".");
    for (size_t i = 0; is_alone && i < fields->count; i++) {
        const lp_partition_field *field = &fields->items[i];
        if (field->transform.kind != LP_TRANSFORM_VOID && field->name &&
            lp_cursor_is_word(lp_cursor_of_text(token->text), field->name)) {
            lp_lexer_take(&p->lexer);
            return i;
        }
    }
    return fields->count;
}

static lp_status take_dropped_field(parser *p, void *list)
{
    lp_partition_fields *fields = list;
    size_t found = take_field_name(p, fields);
    term given;
    if (found == fields->count) {
        const lp_status status = take_term(p, &given);
        if (status == LP_NO_MEMORY) {
            return status;
        }
        found = status == LP_OK ? find_term(fields, given) : found;
    }
    if (found == fields->count) {
        return reject_absent_field(p, fields);
    }
    fields->count--;
    memmove(fields->items + found, fields->items + found + 1,
            (fields->count - found) * sizeof *fields->items);
    return LP_OK;
}

lp_status lp_partition_fields_add(const char *text, const lp_field *schema, lp_arena *arena,
                                  lp_partition_fields *fields, lp_error *err)
{
    return parse_list(text, schema, arena, take_added_field, fields, err);
}

lp_status lp_partition_fields_drop(const char *text, const lp_field *schema, lp_arena *arena,
                                   lp_partition_fields *fields, lp_error *err)
{
    return parse_list(text, schema, arena, take_dropped_field, fields, err);
}
