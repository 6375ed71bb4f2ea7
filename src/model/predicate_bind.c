/*
 * predicate_bind.c: from names and constants to a schema's columns and values of their types.
 */
#include "model/predicate_tree.h"

#include <math.h>
#include <stdlib.h>

#include "model/column_name.h"
#include "model/typed_literal.h"

typedef struct {
    const lp_field *schema;
    lp_arena *arena;
} binder;

static lp_status convert(const binder *bind, const lp_literal *literal, const lp_field *column,
                         lp_typed_literal *out, lp_error *err)
{
    const char *text = (const char *)literal->bytes.data;
    if (literal->double_quoted && lp_field_child(bind->schema, text)) {
        return lp_fail(err, LP_USAGE,
                       "\"%s\" is a column, and two columns cannot be compared; text is '%s'", text,
                       text);
    }
    return lp_literal_convert(literal, &column->type, bind->arena, out, err);
}

static bool is_nan(const lp_value *value)
{
    return value->kind == LP_VALUE_REAL && isnan(value->real);
}

/*
 * Engines disagree: in Spark and DuckDB, NaN equals itself and is above every number; in Arrow, no
 * comparison with it holds. Only what both would say is certain.
 */
static lp_rows_matched match_nan(const lp_filter *node, bool holds_if_ordered)
{
    if (holds_if_ordered) {
        return LP_ROWS_SOME;
    }
    return node->negated ? LP_ROWS_ALL : LP_ROWS_NONE;
}

static int compare_values(const void *a, const void *b)
{
    return lp_value_compare(a, b);
}

static lp_status bind_in(const binder *bind, const lp_predicate *from, lp_filter *node,
                         lp_error *err)
{
    bool has_nan = false;
    for (size_t i = 0; i < from->literals.count; i++) {
        lp_typed_literal typed;
        LP_TRY(convert(bind, &from->literals.items[i], node->column, &typed, err));
        if (typed.value.kind == LP_VALUE_NULL) {
            node->never_true = node->negated;
        } else if (is_nan(&typed.value)) {
            has_nan = true;
        } else if (typed.side == 0) {
            LP_TRY_ALLOC(LP_PUSH(bind->arena, &node->values, typed.value), err);
        }
    }
    if (node->values.count > 1) {
        qsort(node->values.items, node->values.count, sizeof(lp_value), compare_values);
    }
    node->nan_match = match_nan(node, has_nan);
    return LP_OK;
}

static lp_status bind_limit(const binder *bind, const lp_predicate *from, lp_filter *node,
                            lp_error *err)
{
    LP_TRY(convert(bind, &from->literals.items[0], node->column, &node->limit, err));
    if (is_nan(&node->limit.value)) {
        return lp_fail(err, LP_USAGE, "NaN has no agreed order; compare it with = or !=");
    }
    node->inclusive = from->inclusive;
    node->never_true = node->limit.value.kind == LP_VALUE_NULL;
    node->nan_match = match_nan(node, node->kind == LP_CONDITION_ABOVE);
    return LP_OK;
}

static lp_status bind_like(const binder *bind, const lp_predicate *from, lp_filter *node,
                           lp_error *err)
{
    if (node->column->type.kind != LP_TYPE_STRING) {
        return lp_fail(err, LP_USAGE, "LIKE needs a string column");
    }
    lp_typed_literal typed;
    LP_TRY(convert(bind, &from->literals.items[0], node->column, &typed, err));
    node->never_true = typed.value.kind == LP_VALUE_NULL;
    if (node->never_true) {
        return LP_OK;
    }
    LP_TRY_ALLOC(lp_like_compile(typed.value.bytes, from->escape, bind->arena, &node->pattern),
                 err);
    if (node->pattern.is_exact) {
        node->kind = LP_CONDITION_IN; /* which a bucket can answer */
        LP_TRY_ALLOC(LP_PUSH(bind->arena, &node->values, lp_value_bytes(node->pattern.prefix)),
                     err);
    }
    return LP_OK;
}

static lp_status bind_condition(const binder *bind, const lp_predicate *from, lp_filter *node,
                                lp_error *err)
{
    LP_TRY(lp_column_find(bind->schema, &from->column, bind->arena, &node->column, err));
    lp_status status = LP_OK;
    if (from->kind == LP_CONDITION_IS_NULL) {
        node->nan_match = match_nan(node, false);
    } else if (from->kind == LP_CONDITION_IN) {
        status = bind_in(bind, from, node, err);
    } else if (from->kind == LP_CONDITION_LIKE) {
        status = bind_like(bind, from, node, err);
    } else {
        status = bind_limit(bind, from, node, err);
    }
    if (status == LP_USAGE) {
        const char *path = lp_column_join(bind->arena, &from->column, from->column.count);
        lp_error_set(err, "column '%s': %s", path ? path : node->column->name, err->message);
    }
    return status;
}

/* Negations move down to the conditions on columns, by De Morgan's laws. */
static lp_status bind_node(const binder *bind, const lp_predicate *from, bool negated,
                           const lp_filter **out, lp_error *err)
{
    negated = negated != from->negated;
    if (from->operands.count == 1) {
        return bind_node(bind, from->operands.items[0], negated, out, err);
    }
    lp_filter *node = LP_NEW(bind->arena, lp_filter, 1);
    LP_TRY_ALLOC(node, err);
    *node = (lp_filter){.kind = from->kind, .schema = bind->schema};
    *out = node;
    if (!lp_condition_has_operands(from->kind)) {
        node->negated = negated;
        return bind_condition(bind, from, node, err);
    }
    if (negated) {
        node->kind = from->kind == LP_CONDITION_ALL_OF ? LP_CONDITION_ANY_OF : LP_CONDITION_ALL_OF;
    }
    for (size_t i = 0; i < from->operands.count; i++) {
        const lp_filter *operand;
        LP_TRY(bind_node(bind, from->operands.items[i], negated, &operand, err));
        LP_TRY_ALLOC(LP_PUSH(bind->arena, &node->operands, operand), err);
    }
    return LP_OK;
}

lp_status lp_filter_compile(const char *text, const lp_field *schema, lp_arena *arena,
                            const lp_filter **out, lp_error *err)
{
    *out = NULL;
    if (!text) {
        return LP_OK;
    }
    const lp_predicate *predicate;
    LP_TRY(lp_predicate_parse(text, arena, &predicate, err));
    return bind_node(&(binder){.schema = schema, .arena = arena}, predicate, false, out, err);
}

bool lp_filter_uses(const lp_filter *filter, int32_t field_id)
{
    bool uses = filter && filter->column && filter->column->id == field_id;
    for (size_t i = 0; filter && !uses && i < filter->operands.count; i++) {
        uses = lp_filter_uses(filter->operands.items[i], field_id);
    }
    return uses;
}

typedef struct {
    const lp_partition_spec *const *specs;
    size_t count;
} spec_list;

static bool is_partition_source(spec_list specs, const lp_field *column)
{
    for (size_t i = 0; i < specs.count; i++) {
        for (size_t j = 0; j < specs.specs[i]->field_count; j++) {
            const lp_partition_field *field = &specs.specs[i]->fields[j];
            if (field->source_id == column->id && field->transform.kind != LP_TRANSFORM_VOID) {
                return true;
            }
        }
    }
    return false;
}

static void list_sources(spec_list specs, const lp_field *schema, const lp_field *parent,
                         lp_buffer *out)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const lp_field *child = &parent->children[i];
        if (is_partition_source(specs, child)) {
            lp_buffer_text(out, out->len > 0 ? ", " : "");
            lp_schema_format_path(schema, child->id, out);
        }
        list_sources(specs, schema, child, out);
    }
}

static lp_status reject_column(const lp_filter *node, spec_list specs, lp_error *err)
{
    lp_buffer name = {0};
    lp_buffer sources = {0};
    lp_schema_format_path(node->schema, node->column->id, &name);
    list_sources(specs, node->schema, node->schema, &sources);
    lp_error_set(err, "'%s' is not a partition column, so it cannot select partitions; %s%s",
                 lp_buffer_string(&name),
                 sources.len > 0 ? "the table is partitioned by " : "the table is not partitioned",
                 lp_buffer_string(&sources));
    lp_buffer_release(&name);
    lp_buffer_release(&sources);
    return LP_USAGE;
}

lp_status lp_filter_check_partition_columns(const lp_filter *filter,
                                            const lp_partition_spec *const *specs,
                                            size_t spec_count, lp_error *err)
{
    const spec_list list = {.specs = specs, .count = spec_count};
    if (filter && filter->column && !is_partition_source(list, filter->column)) {
        return reject_column(filter, list, err);
    }
    for (size_t i = 0; filter && i < filter->operands.count; i++) {
        LP_TRY(
            lp_filter_check_partition_columns(filter->operands.items[i], specs, spec_count, err));
    }
    return LP_OK;
}
