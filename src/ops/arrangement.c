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

static bool is_led_by(const lp_order *order, int32_t id)
{
    return order->key_count > 0 && order->keys[0].field_id == id &&
           order->keys[0].transform.kind == LP_TRANSFORM_IDENTITY;
}

static lp_arrangement arrange(lp_arrangement_kind kind, lp_order order, const lp_field *schema)
{
    return (lp_arrangement){kind, order,
                            kind == LP_ARRANGE_VALUES ? lp_dynamic_fingerprint(&order, schema)
                                                      : lp_order_fingerprint(&order, schema)};
}

lp_arrangement lp_arrangement_of(const lp_table *table)
{
    const lp_layout *layout = &table->layout;
    if (layout->dynamic.key_count > 0) {
        const bool is_led = is_led_by(&layout->sort_order, layout->dynamic.keys[0].field_id);
        return arrange(LP_ARRANGE_VALUES, is_led ? layout->sort_order : layout->dynamic,
                       table->schema);
    }
    if (layout->clustering.key_count > 0) {
        return arrange(LP_ARRANGE_CLUSTERS, layout->clustering, table->schema);
    }
    return arrange(layout->sort_order.key_count > 0 ? LP_ARRANGE_OUTPUTS : LP_ARRANGE_NOTHING,
                   layout->sort_order, table->schema);
}

lp_status lp_arrangement_choose(const lp_table *table, lp_order_request request, lp_arena *arena,
                                lp_arrangement *out, lp_error *err)
{
    if (request.columns) {
        lp_order order;
        LP_TRY(parse_request(table, request, arena, &order, err));
        *out = arrange(LP_ARRANGE_SORT, order, table->schema);
        return LP_OK;
    }
    if (table->layout.unsupported) {
        return lp_fail(err, LP_REFUSED, "%s, so a rewrite might undo the table's layout",
                       table->layout.unsupported);
    }
    *out = lp_arrangement_of(table);
    return LP_OK;
}

static lp_status plan_values(const lp_arranger *arranger, const lp_rewriter *rewriter,
                             lp_selection *selection, lp_dynamic_plan *plan, lp_error *err)
{
    LP_TRY(lp_plan_dynamic_inputs(arranger, selection, plan, err));
    if (plan->inputs.count == 0) {
        return LP_OK;
    }
    lp_value_counts counts;
    LP_TRY(lp_count_values(rewriter, &plan->inputs, arranger->order->keys[0].field_id,
                           arranger->arena, &counts, err));
    return lp_plan_dynamic_task(arranger, selection, plan, rewriter->spec, &counts, err);
}

lp_status lp_arrangement_plan(const lp_arrangement *arrangement, const lp_arranger *arranger,
                              const lp_rewriter *rewriter, lp_selection *selection, lp_error *err)
{
    if (arrangement->kind != LP_ARRANGE_VALUES) {
        const bool is_sort = arrangement->kind == LP_ARRANGE_SORT;
        return lp_plan_cluster(arranger, is_sort ? LP_SORT_LEVELS : LP_CLUSTERING_LEVELS, selection,
                               err);
    }
    lp_dynamic_plan plan = {0};
    const lp_status status = plan_values(arranger, rewriter, selection, &plan, err);
    lp_dynamic_plan_release(&plan);
    return status;
}
