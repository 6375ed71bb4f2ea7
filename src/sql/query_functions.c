/*
 * query_functions.c: what Spark's queries over metadata use and SQLite lacks.
 */
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/calendar.h"
#include "base/iso8601.h"
#include "base/units.h"
#include "model/sql_literal.h"
#include "sql/query.h"
#include "sql/step.h"

static lp_cursor text_of(sqlite3_value *value)
{
    const uint8_t *text = sqlite3_value_text(value);
    return text ? lp_cursor_of(text, (size_t)sqlite3_value_bytes(value)) : lp_cursor_of_text("");
}

static void return_buffer(sqlite3_context *context, lp_buffer *text)
{
    const char *string = lp_buffer_string(text);
    if (text->failed) {
        sqlite3_result_error_nomem(context);
    } else {
        sqlite3_result_text64(context, string, text->len, SQLITE_TRANSIENT, SQLITE_UTF8);
    }
    lp_buffer_release(text);
}

/* ---- Structs, lists and maps ---- */

static const lp_json *member_of(const lp_json *container, const char *key)
{
    int64_t index;
    lp_error unused;
    if (!container) {
        return NULL;
    }
    if (container->kind == LP_JSON_ARRAY) {
        return lp_parse_integer(key, &index, &unused) == LP_OK && index >= 0
                   ? lp_json_at(container, (size_t)index)
                   : NULL;
    }
    const lp_json *exact = lp_json_get(container, key);
    for (size_t i = 0; !exact && i < lp_json_count(container); i++) {
        if (strcasecmp(container->members.items[i].key, key) == 0) {
            return container->members.items[i].value;
        }
    }
    return exact;
}

static void return_json(sqlite3_context *context, const lp_json *value)
{
    int64_t integer;
    if (!value || value->kind == LP_JSON_NULL) {
        sqlite3_result_null(context);
    } else if (value->kind == LP_JSON_BOOLEAN) {
        sqlite3_result_int(context, value->boolean);
    } else if (lp_json_as_integer(value, &integer)) {
        sqlite3_result_int64(context, integer);
    } else if (value->kind == LP_JSON_NUMBER) {
        sqlite3_result_double(context, strtod(value->text, NULL));
    } else if (value->kind == LP_JSON_STRING) {
        sqlite3_result_text64(context, value->text, value->length, SQLITE_TRANSIENT, SQLITE_UTF8);
    } else {
        lp_buffer text = {0};
        text.failed |= lp_json_write(value, LP_JSON_COMPACT, &text, &(lp_error){0}) != LP_OK;
        return_buffer(context, &text);
    }
}

/* NULL for null; also after setting an error, for what is no JSON. */
static const lp_json *parse_nested(sqlite3_context *context, sqlite3_value *value, lp_arena *arena)
{
    lp_json *json = NULL;
    lp_error err;
    if (sqlite3_value_type(value) != SQLITE_NULL &&
        lp_json_parse(text_of(value), arena, &json, &err) != LP_OK) {
        sqlite3_result_error(context, "expected a struct, a list or a map", -1);
        return NULL;
    }
    return json;
}

/* member(value, key, ...) is what value.key and value[key] become. */
static void member(sqlite3_context *context, int count, sqlite3_value **values)
{
    lp_arena arena = {0};
    const lp_json *json = count > 0 ? parse_nested(context, values[0], &arena) : NULL;
    if (json) {
        for (int i = 1; i < count; i++) {
            json = member_of(json, (const char *)text_of(values[i]).data);
        }
        return_json(context, json);
    }
    lp_arena_release(&arena);
}

static void cardinality(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    lp_arena arena = {0};
    const lp_json *json = parse_nested(context, values[0], &arena);
    if (json) {
        sqlite3_result_int64(context, (int64_t)lp_json_count(json));
    }
    lp_arena_release(&arena);
}

/* ---- Scalars ---- */

static bool day_of(sqlite3_value *value, int64_t *day)
{
    lp_int128 nanos = 0;
    const bool is_time = lp_iso_parse_timestamp(text_of(value), &nanos);
    *day = (int64_t)lp_floor_divide_wide(nanos, LP_NANOS_PER_DAY);
    return is_time;
}

/* Finishes a cast: to a decimal if given a scale, to a date if given a text. */
static void convert(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    int64_t day;
    if (sqlite3_value_type(values[0]) == SQLITE_NULL ||
        sqlite3_value_type(values[1]) == SQLITE_NULL) {
        sqlite3_result_value(context, values[0]);
    } else if (sqlite3_value_type(values[1]) != SQLITE_TEXT) {
        const double factor = pow(10, sqlite3_value_double(values[1]));
        sqlite3_result_double(context, round(sqlite3_value_double(values[0]) * factor) / factor);
    } else if (day_of(values[0], &day)) {
        lp_buffer text = {0};
        lp_iso_format_date(day, &text);
        return_buffer(context, &text);
    }
}

static void datediff(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    int64_t end;
    int64_t start;
    if (day_of(values[0], &end) && day_of(values[1], &start)) {
        sqlite3_result_int64(context, end - start);
    }
}

static void date_trunc(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    lp_literal time = {.kind = LP_LITERAL_TIMESTAMP};
    lp_buffer text = {0};
    if (!lp_iso_parse_timestamp(text_of(values[1]), &time.nanos)) {
        return;
    }
    if (!lp_literal_truncate(&time, text_of(values[0]))) {
        sqlite3_result_error(context, "date_trunc takes a unit such as 'day'", -1);
        return;
    }
    lp_sql_format_time(time.nanos, &text);
    return_buffer(context, &text);
}

static void concat(sqlite3_context *context, int count, sqlite3_value **values)
{
    for (int i = 0; i < count; i++) {
        if (sqlite3_value_type(values[i]) == SQLITE_NULL) {
            return;
        }
    }
    lp_buffer text = {0};
    for (int i = 0; i < count; i++) {
        const lp_cursor part = text_of(values[i]);
        lp_buffer_append(&text, part.data, part.len);
    }
    return_buffer(context, &text);
}

/* ---- Aggregates ---- */

static void count_if_step(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    int64_t *total = sqlite3_aggregate_context(context, sizeof *total);
    if (total) {
        *total += sqlite3_value_int64(values[0]) != 0;
    }
}

static void count_if_end(sqlite3_context *context)
{
    const int64_t *total = sqlite3_aggregate_context(context, 0);
    sqlite3_result_int64(context, total ? *total : 0);
}

typedef struct {
    lp_buffer numbers; /* doubles */
    double share;
} sample;

static void sample_step(sqlite3_context *context, int count, sqlite3_value **values)
{
    sample *all = sqlite3_aggregate_context(context, sizeof *all);
    if (all && sqlite3_value_type(values[0]) != SQLITE_NULL) {
        const double number = sqlite3_value_double(values[0]);
        lp_buffer_append(&all->numbers, &number, sizeof number);
        all->share = count > 1 ? sqlite3_value_double(values[1]) : 0.5;
    }
}

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static void return_percentile(sqlite3_context *context, bool interpolates)
{
    sample *all = sqlite3_aggregate_context(context, 0);
    if (!all) {
        return;
    }
    double *numbers = (double *)all->numbers.data;
    const size_t count = all->numbers.len / sizeof *numbers;
    if (all->numbers.failed) {
        sqlite3_result_error_nomem(context);
    } else if (!(all->share >= 0 && all->share <= 1)) {
        sqlite3_result_error(context, "a percentile is from 0 to 1", -1);
    } else if (count > 0) {
        qsort(numbers, count, sizeof *numbers, compare_doubles);
        const double place = interpolates ? all->share * (double)(count - 1)
                                          : fmax(ceil(all->share * (double)count) - 1, 0);
        const double below = numbers[(size_t)place];
        sqlite3_result_double(context, below + (numbers[(size_t)ceil(place)] - below) *
                                                   (place - floor(place)));
    }
    lp_buffer_release(&all->numbers);
}

static void percentile_end(sqlite3_context *context)
{
    return_percentile(context, true);
}

static void nearest_percentile_end(sqlite3_context *context)
{
    return_percentile(context, false);
}

/* ---- Comparing ---- */

/* Two times, or two numbers, compare as such. */
static int compare_by_value(void *unused, int a_length, const void *a_text, int b_length,
                            const void *b_text)
{
    enum { SCALE = 9 };
    (void)unused;
    const lp_cursor a = lp_cursor_of(a_text, (size_t)a_length);
    const lp_cursor b = lp_cursor_of(b_text, (size_t)b_length);
    lp_int128 x;
    lp_int128 y;
    if ((lp_iso_parse_timestamp(a, &x) && lp_iso_parse_timestamp(b, &y)) ||
        (lp_number_parse(a, SCALE, &x) && lp_number_parse(b, SCALE, &y) && x != y)) {
        return (x > y) - (x < y);
    }
    const lp_value first = lp_value_bytes(a);
    const lp_value second = lp_value_bytes(b);
    return lp_value_compare(&first, &second);
}

bool lp_query_add_functions(sqlite3 *database)
{
    static const struct {
        const char *name;
        int arguments;
        void (*scalar)(sqlite3_context *, int, sqlite3_value **);
        void (*step)(sqlite3_context *, int, sqlite3_value **);
        void (*end)(sqlite3_context *);
    } functions[] = {
        {"member", -1, .scalar = member},
        {"cardinality", 1, .scalar = cardinality},
        {"convert", 2, .scalar = convert},
        {"datediff", 2, .scalar = datediff},
        {"date_trunc", 2, .scalar = date_trunc},
        {"concat", -1, .scalar = concat},
        {"count_if", 1, NULL, count_if_step, count_if_end},
        {"median", 1, NULL, sample_step, percentile_end},
        {"percentile", 2, NULL, sample_step, percentile_end},
        {"percentile_approx", 2, NULL, sample_step, nearest_percentile_end},
    };
    for (size_t i = 0; i < LP_COUNT(functions); i++) {
        if (sqlite3_create_function(database, functions[i].name, functions[i].arguments,
                                    SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, functions[i].scalar,
                                    functions[i].step, functions[i].end) != SQLITE_OK) {
            return false;
        }
    }
    return sqlite3_create_collation(database, "by_value", SQLITE_UTF8, NULL, compare_by_value) ==
           SQLITE_OK;
}
