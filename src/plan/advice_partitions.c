/*
 * advice_partitions.c: partitions that keep files small however often they are compacted.
 */
#include <math.h>
#include <stdlib.h>

#include "base/shell.h"
#include "model/layout_text.h"
#include "plan/adviser.h"

static int compare_values(const void *left, const void *right)
{
    return lp_value_compare(left, right);
}

static int64_t count_values(lp_adviser *a, size_t field)
{
    const lp_vitals *v = a->vitals;
    lp_value *values = LP_NEW(v->arena, lp_value, v->partitions.count);
    size_t count = 0;
    a->failed |= !values;
    for (size_t i = 0; values && i < v->partitions.count; i++) {
        if (lp_vitals_is_current(v, &v->partitions.items[i])) {
            values[count++] = v->partitions.items[i].partition->values[field];
        }
    }
    if (count > 0) {
        qsort(values, count, sizeof *values, compare_values);
    }
    int64_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        distinct += i == 0 || lp_value_compare(&values[i - 1], &values[i]) != 0;
    }
    return distinct;
}

/* The partition field that has the most values. */
typedef struct {
    const lp_partition_field *field;
    int64_t values;
    const char *term;   /* as it is now: "day(ts)" */
    const char *column; /* its source: "ts" */
} culprit;

static const char *format_term(lp_adviser *a, int32_t source_id, lp_transform transform)
{
    lp_buffer text = {0};
    lp_term_format(a->vitals->table->schema, source_id, transform, &text);
    return lp_adviser_take(a, &text);
}

static culprit find_culprit(lp_adviser *a)
{
    const lp_partition_spec *spec = a->vitals->table->spec;
    culprit found = {0};
    for (size_t i = 0; i < spec->field_count; i++) {
        const int64_t values = count_values(a, i);
        if (values > found.values) {
            found = (culprit){.field = &spec->fields[i], .values = values};
        }
    }
    if (found.field) {
        found.term = format_term(a, found.field->source_id, found.field->transform);
        found.column = format_term(a, found.field->source_id, (lp_transform){0});
    }
    return found;
}

static bool is_time(const lp_partition_field *field)
{
    return field->source_type.kind == LP_TYPE_DATE || field->source_type.kind == LP_TYPE_TIMESTAMP;
}

/* The next coarser transform; the identity if there is none. */
static lp_transform coarsen(const lp_vitals *v, const lp_partition_field *field)
{
    const double shortfall = lp_health_aim(v) / fmax(v->median_partition_bytes, 1);
    const int32_t buckets = (int32_t)((double)field->transform.width / shortfall);
    const bool is_date = field->source_type.kind == LP_TYPE_DATE;
    lp_transform_kind kind = LP_TRANSFORM_IDENTITY;
    switch (field->transform.kind) {
    case LP_TRANSFORM_IDENTITY:
        kind = !is_time(field) ? kind : is_date ? LP_TRANSFORM_MONTH : LP_TRANSFORM_DAY;
        break;
    case LP_TRANSFORM_HOUR:
        kind = LP_TRANSFORM_DAY;
        break;
    case LP_TRANSFORM_DAY:
        kind = LP_TRANSFORM_MONTH;
        break;
    case LP_TRANSFORM_MONTH:
        kind = LP_TRANSFORM_YEAR;
        break;
    case LP_TRANSFORM_BUCKET:
        return (lp_transform){buckets > 1 ? LP_TRANSFORM_BUCKET : kind, buckets};
    default:
        break;
    }
    return (lp_transform){.kind = kind};
}

static const char *quoted(lp_adviser *a, const char *text)
{
    lp_buffer word = {0};
    lp_shell_quote(text, &word);
    return lp_adviser_take(a, &word);
}

/* Gives the finding the way to put `flag` and its value in place of the culprit. */
static void add_replacing(lp_adviser *a, lp_finding finding, const culprit *found, const char *flag,
                          const char *value)
{
    finding.is_cause = true;
    if (a->vitals->table->evolves_partitions) {
        const char *flags = lp_adviser_text(a, "--drop-partition %s %s %s", quoted(a, found->term),
                                            flag, quoted(a, value));
        finding.command = lp_adviser_text(a, "%s && %s", lp_adviser_command(a, "layout", flags),
                                          lp_adviser_command(a, "optimize", "--migrate"));
    } else {
        finding.fix = lp_adviser_text(a,
                                      "This format cannot change its partitions: write the rows "
                                      "to a new table that is clustered by %s instead.",
                                      found->column);
        finding.setting = lp_adviser_text(
            a, "CREATE TABLE new_table CLUSTER BY (%s) AS SELECT * FROM old_table", found->column);
    }
    lp_adviser_add(a, finding);
}

static void on_skew(lp_adviser *a, const culprit *found)
{
    const lp_vitals *v = a->vitals;
    lp_buffer name = {0};
    lp_partition_format(v->largest_partition->partition, &name);
    const lp_finding finding = {
        "skew", .title = "Partitions are skewed",
        .evidence = lp_adviser_text(
            a,
            "%s holds %.0f%% of the data, and the median of %s "
            "partitions only %s.",
            lp_adviser_take(a, &name), 100 * v->largest_partition->bytes / fmax(v->bytes, 1),
            lp_adviser_count(a, v->partition_count), lp_adviser_size(a, v->median_partition_bytes)),
        .fix = lp_adviser_text(a,
                               "Partition dynamically by %s: frequent values get files of "
                               "their own, and rare ones share files.",
                               found->column)};
    add_replacing(a, finding, found, "--dynamic-partition", found->column);
}

static void on_too_fine(lp_adviser *a, const culprit *found)
{
    const lp_vitals *v = a->vitals;
    const lp_transform coarser = coarsen(v, found->field);
    const bool is_plain = found->field->transform.kind == LP_TRANSFORM_IDENTITY;
    lp_finding finding = {
        "fine_partitions", .title = "Partitions are too fine",
        .evidence = lp_adviser_text(a, "The median of %s partitions holds %s; %s has %s values.",
                                    lp_adviser_count(a, v->partition_count),
                                    lp_adviser_size(a, v->median_partition_bytes), found->term,
                                    lp_adviser_count(a, found->values))};
    if (coarser.kind != LP_TRANSFORM_IDENTITY) {
        const char *term = format_term(a, found->field->source_id, coarser);
        finding.fix = lp_adviser_text(a, "Use a coarser transform: %s.", term);
        add_replacing(a, finding, found, "--add-partition", term);
        return;
    }
    if (is_plain) {
        finding.code = "high_cardinality";
        finding.title = "The table is partitioned by a column of many values";
    }
    finding.fix = lp_adviser_text(a,
                                  "Cluster by %s instead, which lets queries skip files as "
                                  "well; or, if a few values dominate, partition dynamically.",
                                  found->column);
    add_replacing(a, finding, found, "--cluster-by", found->column);
}

void lp_advise_on_partitions(lp_adviser *adviser)
{
    const culprit found = find_culprit(adviser);
    if (found.field) {
        (lp_partitions_are_skewed(adviser->vitals) ? on_skew : on_too_fine)(adviser, &found);
    }
}
