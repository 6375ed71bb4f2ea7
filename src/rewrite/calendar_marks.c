#include "rewrite/calendar_marks.h"

#include "base/calendar.h"

#define VERSION_KEY "org.apache.spark.version"
#define HYBRID_KEY "org.apache.spark.legacyDateTime"
#define HYBRID_INT96_KEY "org.apache.spark.legacyINT96"
#define TIME_ZONE_KEY "org.apache.spark.timeZone"

/* Spark rebases dates before 1582-10-15, and instants before 1900, for their zones' old offsets. */
#define FIRST_SAFE_DATE INT64_C(-141427)
#define FIRST_SAFE_DAY_OF_INSTANTS INT64_C(-25566)

static bool may_be_rebased(const lp_pq_node *leaf, const lp_pq_chunk *chunk)
{
    if (chunk->claimed_nulls == chunk->entries) {
        return false;
    }
    const lp_cursor minimum = chunk->claimed_minimum;
    if (leaf->physical == LP_PQ_INT32) {
        return minimum.len != 4 || (int32_t)lp_load_u32(minimum.data) < FIRST_SAFE_DATE;
    }
    const int64_t ticks_per_day =
        LP_MICROS_PER_DAY / (leaf->logical.unit == LP_PQ_MILLIS ? 1000 : 1);
    return leaf->physical != LP_PQ_INT64 || minimum.len != 8 ||
           (int64_t)lp_load_u64(minimum.data) < FIRST_SAFE_DAY_OF_INSTANTS * ticks_per_day;
}

static bool depends_on_calendar(const lp_pq_footer *footer, const lp_column_binding *column)
{
    if (!column->is_stored) {
        return false;
    }
    const lp_pq_node *leaf = footer->schema.leaves[column->leaf];
    const lp_pq_logical *wanted = &column->target->logical;
    const bool is_date = wanted->kind == LP_PQ_DATE || leaf->logical.kind == LP_PQ_DATE;
    if (!is_date && !(wanted->kind == LP_PQ_TIMESTAMP && wanted->utc)) {
        return false;
    }
    for (size_t i = 0; i < footer->row_group_count; i++) {
        if (may_be_rebased(leaf, &footer->row_groups[i].chunks[column->leaf])) {
            return true;
        }
    }
    return false;
}

/* Spark compares its versions as text here, and so must we. */
static lp_calendar_kind calendar_of(const lp_properties *keys, bool int96)
{
    const char *version = lp_properties_get(keys, VERSION_KEY);
    if (!version) {
        return LP_CALENDAR_UNMARKED;
    }
    const bool hybrid = strcmp(version, int96 ? "3.1.0" : "3.0.0") < 0 ||
                        lp_properties_get(keys, int96 ? HYBRID_INT96_KEY : HYBRID_KEY);
    return hybrid ? LP_CALENDAR_HYBRID : LP_CALENDAR_PROLEPTIC;
}

lp_calendar_marks lp_calendar_marks_of(const lp_source *source, size_t leaf_count)
{
    const lp_pq_footer *footer = &source->file.footer;
    lp_calendar_marks marks = {
        .spark_version = lp_properties_get(&footer->keys, VERSION_KEY),
        .time_zone = lp_properties_get(&footer->keys, TIME_ZONE_KEY),
    };
    for (size_t i = 0; i < leaf_count; i++) {
        const lp_column_binding *column = &source->binding->columns[i];
        if (!depends_on_calendar(footer, column)) {
            continue;
        }
        const lp_pq_node *leaf = footer->schema.leaves[column->leaf];
        const lp_calendar_kind kind = calendar_of(&footer->keys, leaf->physical == LP_PQ_INT96);
        /* A date widened to a timestamp without a zone would no longer be rebased. */
        const bool widened =
            leaf->logical.kind == LP_PQ_DATE && column->target->logical.kind == LP_PQ_TIMESTAMP;
        const bool mixed = (marks.kind != LP_CALENDAR_IRRELEVANT && marks.kind != kind) ||
                           (widened && kind == LP_CALENDAR_HYBRID);
        marks.kind = mixed ? LP_CALENDAR_MIXED : kind;
    }
    return marks;
}

bool lp_calendar_may_be_hybrid(const lp_pq_footer *footer, const lp_pq_node *leaf)
{
    const bool int96 = leaf->physical == LP_PQ_INT96;
    const lp_column_binding as_stored = {
        .target = leaf, .leaf = leaf->first_leaf, .is_stored = true};
    return (int96 || depends_on_calendar(footer, &as_stored)) &&
           calendar_of(&footer->keys, int96) == LP_CALENDAR_HYBRID;
}

bool lp_calendar_marks_agree(const lp_calendar_marks *a, const lp_calendar_marks *b)
{
    if (a->kind == LP_CALENDAR_IRRELEVANT || b->kind == LP_CALENDAR_IRRELEVANT) {
        return true;
    }
    return a->kind == b->kind &&
           (a->kind != LP_CALENDAR_HYBRID ||
            strcmp(a->time_zone ? a->time_zone : "", b->time_zone ? b->time_zone : "") == 0);
}

bool lp_calendar_marks_write(const lp_calendar_marks *marks, lp_arena *arena, lp_properties *keys)
{
    if (marks->kind == LP_CALENDAR_PROLEPTIC) {
        return lp_properties_set(keys, arena, VERSION_KEY, marks->spark_version);
    }
    return marks->kind != LP_CALENDAR_HYBRID ||
           (lp_properties_set(keys, arena, VERSION_KEY, marks->spark_version) &&
            lp_properties_set(keys, arena, HYBRID_KEY, "") &&
            (!marks->time_zone || lp_properties_set(keys, arena, TIME_ZONE_KEY, marks->time_zone)));
}
