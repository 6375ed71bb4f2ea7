#include "orc/statistics.h"

#include <math.h>

#include "codec/protobuf.h"

/* Field numbers, from orc_proto.proto: of ColumnStatistics, and of the messages in it. */
enum { VALUES = 1, INTEGERS = 2, REALS = 3, STRINGS = 4, DECIMALS = 6, DATES = 7, TIMESTAMPS = 9 };
enum { MINIMUM = 1, MAXIMUM = 2, SUM = 3, MINIMUM_UTC = 3, MAXIMUM_UTC = 4, DETAIL_COUNT };

/* The versions of the Java writer that first ordered strings as UTF-8, and bounded short decimals.
 */
enum { JAVA_WRITER = 0, HIVE_8732 = 1, ORC_517 = 7 };

/* Before these, the stored number depends on the writer's calendar and zone tables. */
static const int64_t FIRST_GREGORIAN_DAY = -141427;
static const int64_t FIRST_MS_OF_1900 = INT64_C(-2208988800000);

typedef struct {
    lp_value lower;
    lp_value upper;
} range;

static const range NO_RANGE = {0};

static range integer_range(const lp_type *type, lp_int128 lower, lp_int128 upper)
{
    lp_int128 least;
    lp_int128 greatest;
    lp_type_range(type, &least, &greatest);
    if (lower < least || upper > greatest || lower > upper) {
        return NO_RANGE;
    }
    return type->kind == LP_TYPE_DECIMAL
               ? (range){lp_value_decimal(lower), lp_value_decimal(upper)}
               : (range){lp_value_integer((int64_t)lower), lp_value_integer((int64_t)upper)};
}

static int64_t signed_of(lp_protobuf_field field)
{
    return lp_zigzag_decode(field.integer);
}

static double real_of(lp_protobuf_field field)
{
    double real;
    memcpy(&real, &field.integer, sizeof real);
    return real;
}

/* A NaN spoils the extremes, and only the sum betrays it. Either zero may stand for both. */
static range real_range(const lp_protobuf_field *details)
{
    const double lower = real_of(details[MINIMUM]);
    const double upper = real_of(details[MAXIMUM]);
    if (!details[SUM].number || !isfinite(real_of(details[SUM])) || !(lower <= upper)) {
        return NO_RANGE;
    }
    return (range){lp_value_real(lower == 0 ? -0.0 : lower),
                   lp_value_real(upper == 0 ? 0.0 : upper)};
}

static range decimal_range(const lp_type *type, const lp_protobuf_field *details)
{
    lp_int128 lower;
    lp_int128 upper;
    if (lp_number_parse(details[MINIMUM].bytes, type->scale, &lower) != LP_NUMBER_EXACT ||
        lp_number_parse(details[MAXIMUM].bytes, type->scale, &upper) != LP_NUMBER_EXACT) {
        return NO_RANGE;
    }
    return integer_range(type, lower, upper);
}

/* The extremes are in milliseconds, and before 1970 writers differ by a second. */
static range timestamp_range(const lp_type *type, const lp_protobuf_field *details)
{
    enum { SLACK_MS = 1001, NANOS_PER_MS = 1000000 };
    const lp_int128 lower = signed_of(details[MINIMUM_UTC]);
    const lp_int128 upper = signed_of(details[MAXIMUM_UTC]);
    if (!details[MINIMUM_UTC].number || !details[MAXIMUM_UTC].number || lower < FIRST_MS_OF_1900) {
        return NO_RANGE;
    }
    return integer_range(type, (lower - SLACK_MS) * NANOS_PER_MS,
                         (upper + SLACK_MS) * NANOS_PER_MS);
}

static bool is_fixed_in(const lp_orc_footer *footer, uint64_t version)
{
    return footer->writer != JAVA_WRITER || footer->writer_version >= version;
}

/* The field of ColumnStatistics that holds a type's extremes; zero for none. */
static int details_field(const lp_orc_footer *footer, const lp_type *type)
{
    switch (type->kind) {
    case LP_TYPE_INT8:
    case LP_TYPE_INT16:
    case LP_TYPE_INT32:
    case LP_TYPE_INT64:
        return INTEGERS;
    case LP_TYPE_FLOAT:
    case LP_TYPE_DOUBLE:
        return REALS;
    case LP_TYPE_STRING:
        return is_fixed_in(footer, HIVE_8732) ? STRINGS : 0;
    case LP_TYPE_DECIMAL:
        return is_fixed_in(footer, ORC_517) ? DECIMALS : 0;
    case LP_TYPE_DATE:
        return DATES;
    case LP_TYPE_TIMESTAMP:
        return TIMESTAMPS;
    default:
        return 0;
    }
}

static range find_range(const lp_orc_footer *footer, const lp_type *type,
                        const lp_protobuf_field *fields)
{
    const int which = details_field(footer, type);
    lp_protobuf_field details[DETAIL_COUNT];
    lp_error ignored;
    if (!which || lp_protobuf_read(fields[which].bytes, details, DETAIL_COUNT, &ignored) != LP_OK) {
        return NO_RANGE;
    }
    if (which == TIMESTAMPS) {
        return timestamp_range(type, details);
    }
    if (!details[MINIMUM].number || !details[MAXIMUM].number) {
        return NO_RANGE;
    }
    switch (which) {
    case REALS:
        return real_range(details);
    case STRINGS:
        return (range){lp_value_bytes(details[MINIMUM].bytes),
                       lp_value_bytes(details[MAXIMUM].bytes)};
    case DECIMALS:
        return decimal_range(type, details);
    default:
        if (which == DATES && !footer->is_proleptic &&
            signed_of(details[MINIMUM]) < FIRST_GREGORIAN_DAY) {
            return NO_RANGE;
        }
        return integer_range(type, signed_of(details[MINIMUM]), signed_of(details[MAXIMUM]));
    }
}

lp_column_stats lp_orc_column_stats(const lp_orc_footer *footer, size_t column,
                                    const lp_field *field)
{
    lp_column_stats stats = {.field_id = field->id,
                             .bytes = LP_UNKNOWN,
                             .values = footer->rows,
                             .nulls = LP_UNKNOWN,
                             .nans = LP_UNKNOWN};
    lp_protobuf_field fields[TIMESTAMPS + 1];
    lp_error ignored;
    if (column >= footer->statistics.count ||
        lp_protobuf_read(footer->statistics.items[column], fields, LP_COUNT(fields), &ignored) !=
            LP_OK) {
        return stats;
    }
    /* A writer that keeps no statistics may count zero values, so that is not taken as all null. */
    const uint64_t present = fields[VALUES].integer;
    if (present == 0 || present > (uint64_t)footer->rows) {
        return stats;
    }
    stats.nulls = footer->rows - (int64_t)present;
    const range found = find_range(footer, &field->type, fields);
    stats.lower = found.lower;
    stats.upper = found.upper;
    if (found.lower.kind == LP_VALUE_REAL) {
        stats.nans = 0;
    }
    return stats;
}
