#include "parquet/facts.h"

#include <math.h>
#include <stdlib.h>

#include "parquet/fields.h"
#include "parquet/file.h"
#include "parquet/statistics.h"

/* Whether `created_by` names this program, at a version before major.minor or at none. */
static bool is_older(const char *created_by, const char *program, long major, long minor)
{
    if (!lp_starts_with(created_by, program)) {
        return false;
    }
    const char *version = created_by + strlen(program);
    if (!lp_starts_with(version, " version ")) {
        return version[0] == '\0' || version[0] == ' ';
    }
    char *end;
    const long found = strtol(version + strlen(" version "), &end, 10);
    return found != major ? found < major : *end != '.' || strtol(end + 1, NULL, 10) < minor;
}

/* What the writer of a file is known to have got wrong. */
typedef struct {
    bool corrupts_binary; /* PARQUET-251 */
    bool compares_signed; /* even where the type is ordered without a sign */
} writer_faults;

static writer_faults faults_of(const char *created_by)
{
    return (writer_faults){
        .corrupts_binary = is_older(created_by, "parquet-mr", 1, 8),
        .compares_signed =
            is_older(created_by, "parquet-mr", 1, 10) || is_older(created_by, "parquet-cpp", 1, 3),
    };
}

static bool are_bounds_trusted(const lp_pq_node *leaf, const lp_pq_chunk *chunk,
                               writer_faults faults)
{
    const lp_pq_order order = lp_pq_order_of(leaf);
    const bool is_bytes = leaf->physical == LP_PQ_BYTE_ARRAY || leaf->physical == LP_PQ_FIXED;
    if (order == LP_PQ_UNORDERED || !chunk->claimed_minimum.data || !chunk->claimed_maximum.data ||
        (is_bytes && faults.corrupts_binary)) {
        return false;
    }
    const bool is_signed = !is_bytes && !leaf->logical.is_unsigned;
    return is_signed || !(chunk->has_legacy_bounds || faults.compares_signed) ||
           lp_cursor_equal(chunk->claimed_minimum, chunk->claimed_maximum);
}

static lp_value exact_value(const lp_pq_node *leaf, const lp_type *type, lp_int128 number)
{
    const bool has_unit = type->kind == LP_TYPE_TIME || type->kind == LP_TYPE_TIMESTAMP;
    number *= has_unit && leaf->logical.unit == LP_PQ_MILLIS ? 1000 : 1;
    if (type->kind == LP_TYPE_DECIMAL) {
        return lp_value_decimal(number);
    }
    return number == (int64_t)number ? lp_value_integer((int64_t)number) : (lp_value){0};
}

static lp_value real_value(lp_cursor bytes)
{
    float narrow = 0;
    double wide = 0;
    memcpy(bytes.len == sizeof narrow ? (void *)&narrow : &wide, bytes.data, bytes.len);
    wide = bytes.len == sizeof narrow ? narrow : wide;
    return isnan(wide) ? (lp_value){0} : lp_value_real(wide);
}

/* Null if the bytes are no value of the type. */
static lp_value decode_bound(const lp_pq_node *leaf, const lp_type *type, lp_cursor bytes)
{
    const bool is_unsigned = leaf->logical.is_unsigned;
    const size_t width = lp_pq_value_width(leaf);
    lp_int128 number;
    if (width > 0 && bytes.len != width) {
        return (lp_value){0};
    }
    switch (leaf->physical) {
    case LP_PQ_BOOLEAN:
        return lp_value_integer(bytes.data[0] != 0);
    case LP_PQ_INT32:
        number = lp_load_u32(bytes.data);
        return exact_value(leaf, type, is_unsigned ? number : (int32_t)number);
    case LP_PQ_INT64:
        number = lp_load_u64(bytes.data);
        return exact_value(leaf, type, is_unsigned ? number : (int64_t)number);
    case LP_PQ_FLOAT:
    case LP_PQ_DOUBLE:
        return real_value(bytes);
    default:
        if (leaf->logical.kind != LP_PQ_DECIMAL) {
            return lp_value_bytes(bytes);
        }
        return lp_decimal_from_bytes(bytes, &number) ? lp_value_decimal(number) : (lp_value){0};
    }
}

/* False if the chunk holds values that it does not bound. */
static bool widen_bounds(const lp_pq_node *leaf, const lp_type *type, const lp_pq_chunk *chunk,
                         writer_faults faults, lp_column_stats *stats)
{
    if (chunk->claims_nulls && chunk->claimed_nulls == chunk->entries) {
        return true;
    }
    if (!are_bounds_trusted(leaf, chunk, faults)) {
        return false;
    }
    const lp_value lower = decode_bound(leaf, type, chunk->claimed_minimum);
    const lp_value upper = decode_bound(leaf, type, chunk->claimed_maximum);
    const lp_value_kind kind = lp_type_value_kind(type);
    if (lower.kind != kind || upper.kind != kind || lp_value_compare(&lower, &upper) > 0) {
        return false;
    }
    if (stats->lower.kind == LP_VALUE_NULL || lp_value_compare(&lower, &stats->lower) < 0) {
        stats->lower = lower;
    }
    if (lp_value_compare(&upper, &stats->upper) > 0) {
        stats->upper = upper;
    }
    return true;
}

static int64_t add_known(int64_t total, int64_t more)
{
    int64_t sum;
    return total < 0 || more < 0 || __builtin_add_overflow(total, more, &sum) ? LP_UNKNOWN : sum;
}

static lp_column_stats summarize_leaf(const lp_pq_footer *footer, size_t index,
                                      const lp_field *field, writer_faults faults)
{
    const lp_pq_node *leaf = footer->schema.leaves[index];
    lp_column_stats stats = {.field_id = field->id, .nans = LP_UNKNOWN};
    bool is_bounded = true;
    for (size_t i = 0; i < footer->row_group_count; i++) {
        const lp_pq_chunk *chunk = &footer->row_groups[i].chunks[index];
        if (footer->row_groups[i].rows == 0) {
            continue;
        }
        const bool counts_nulls = chunk->claims_nulls && chunk->claimed_nulls <= chunk->entries;
        const int64_t nulls = counts_nulls ? chunk->claimed_nulls : LP_UNKNOWN;
        stats.bytes = add_known(stats.bytes, chunk->size);
        stats.values = add_known(stats.values, chunk->entries);
        stats.nulls = add_known(stats.nulls, leaf->definition_level == 0 ? 0 : nulls);
        is_bounded = is_bounded && widen_bounds(leaf, &field->type, chunk, faults, &stats);
    }
    if (!is_bounded) {
        stats.lower = stats.upper = (lp_value){0};
    }
    return stats;
}

static lp_status read_facts(lp_pq_file *file, int64_t size, lp_file_facts *out, lp_error *err)
{
    const lp_pq_footer *footer = &file->footer;
    const size_t leaf_count = footer->schema.leaf_count;
    if (size >= 0 && size != file->size) {
        return lp_fail(err, LP_CONFLICT, "%s changed while it was read", file->location);
    }
    const lp_field **fields = LP_NEW(&file->arena, const lp_field *, leaf_count);
    lp_column_stats *columns = LP_NEW(&file->arena, lp_column_stats, leaf_count);
    LP_TRY_ALLOC(fields && columns, err);
    *out = (lp_file_facts){.rows = footer->rows, .columns = columns};
    LP_TRY(lp_pq_schema_to_fields(&footer->schema, &file->arena, &out->schema, fields, err));
    const writer_faults faults = faults_of(footer->created_by);
    for (size_t i = 0; i < leaf_count; i++) {
        if (fields[i] && footer->schema.leaves[i]->repetition_level == 0) {
            lp_column_stats *stats = &columns[out->column_count++];
            *stats = summarize_leaf(footer, i, fields[i], faults);
            LP_TRY_ALLOC(lp_value_keep(&stats->lower, &file->arena) &&
                             lp_value_keep(&stats->upper, &file->arena),
                         err);
        }
    }
    return LP_OK;
}

lp_status lp_parquet_read_facts(lp_store *store, const char *location, int64_t size,
                                lp_arena *arena, lp_file_facts *out, lp_error *err)
{
    lp_pq_file file = {0};
    lp_status status = lp_pq_file_open(&file, store, location, LP_UNKNOWN, err);
    if (status == LP_OK) {
        status = read_facts(&file, size, out, err);
    }
    if (status == LP_OK) {
        lp_arena_adopt(arena, &file.arena);
    }
    lp_pq_file_close(&file);
    return status;
}
