#include "ops/arrangement.h"

#include "model/layout_text.h"
#include "plan/cluster.h"
#include "plan/dynamic.h"
#include "plan/mark.h"

static bool is_partition_column(const lp_partition_spec *spec, int32_t id)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        const lp_partition_field *field = &spec->fields[i];
        if (field->source_id == id && field->transform.kind == LP_TRANSFORM_IDENTITY) {
            return true;
        }
    }
    return false;
}

lp_status lp_order_check_unpartitioned(const lp_order *order, const lp_field *schema,
                                       const lp_partition_spec *spec, lp_error *err)
{
    for (size_t i = 0; i < order->key_count; i++) {
        if (is_partition_column(spec, order->keys[i].field_id)) {
            return lp_fail(err, LP_USAGE,
                           "the table is partitioned by '%s', so each file already has one value "
                           "of it; choose another column",
                           lp_schema_find_id(schema, order->keys[i].field_id)->name);
        }
    }
    return LP_OK;
}

/* A partition column does no harm in a sort, but would waste its share of a curve. */
static lp_status parse_request(const lp_table *table, lp_order_request request, lp_arena *arena,
                               lp_order *out, lp_error *err)
{
    if (request.kind == LP_ORDER_LEXICAL) {
        return lp_sort_order_parse(request.columns, table->schema, arena, out, err);
    }
    LP_TRY(lp_columns_parse(request.columns, request.kind, LP_MAX_CURVE_KEYS, table->schema, arena,
                            out, err));
    return lp_order_check_unpartitioned(out, table->schema, table->spec, err);
}

lp_status lp_arrangement_choose(const lp_table *table, lp_order_request request, lp_arena *arena,
                                lp_arrangement *out, lp_error *err)
{
    const lp_layout *layout = &table->layout;
    *out = (lp_arrangement){0};
    if (request.columns) {
        out->kind = LP_ARRANGE_SORT;
        LP_TRY(parse_request(table, request, arena, &out->order, err));
    } else if (layout->unsupported) {
        return lp_fail(err, LP_REFUSED, "%s, so a rewrite might undo the table's layout",
                       layout->unsupported);
    } else if (layout->clustering.key_count > 0) {
        *out = (lp_arrangement){.kind = LP_ARRANGE_CLUSTERS, .order = layout->clustering};
    } else if (layout->sort_order.key_count > 0) {
        *out = (lp_arrangement){.kind = LP_ARRANGE_OUTPUTS, .order = layout->sort_order};
    }
    out->fingerprint = lp_order_fingerprint(&out->order, table->schema);
    return LP_OK;
}

lp_status lp_arrangement_plan(const lp_arrangement *arrangement, const lp_arranger *arranger,
                              const lp_rewriter *rewriter, lp_selection *selection, lp_error *err)
{
    (void)rewriter;
    const bool is_sort = arrangement->kind == LP_ARRANGE_SORT;
    return lp_plan_cluster(arranger, is_sort ? LP_SORT_LEVELS : LP_CLUSTERING_LEVELS, selection,
                           err);
}
