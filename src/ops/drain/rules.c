#include "ops/drain/rules.h"

#include <stdlib.h>

#include "base/utf8.h"
#include "ops/drain/fit.h"
#include "rewrite/rows.h"

/* ---- Compiling ---- */

static bool concerns(const lp_row_check *check, int32_t id)
{
    return check->filter ? lp_filter_uses(check->filter, id) : check->rule->field_id == id;
}

/* Says which rule it is, and then what is wrong. `why` may be the error's own message. */
static lp_status refuse_rule(const lp_table *table, const lp_row_rule *rule, const char *what,
                             const char *why, lp_error *err)
{
    if (!rule->name) {
        return lp_refuse_column(table->schema, rule->field_id, err, "must be %s%s, which %s%s",
                                rule->kind == LP_RULE_CHECK ? "such that " : "", rule->text, what,
                                why);
    }
    return lp_fail(err, LP_REFUSED, "the table has the constraint %s (%s), which %s%s", rule->name,
                   rule->text, what, why);
}

/* Rows are read as plain values, so each column of a check must be one, in no list or map. */
static bool can_read(const lp_row_check *check, const lp_field *field, bool is_repeated)
{
    if (field->id != LP_NO_ID && concerns(check, field->id) &&
        (is_repeated || lp_type_value_kind(&field->type) == LP_VALUE_NULL)) {
        return false;
    }
    for (size_t i = 0; i < field->child_count; i++) {
        if (!can_read(check, &field->children[i],
                      is_repeated || field->type.kind != LP_TYPE_STRUCT)) {
            return false;
        }
    }
    return true;
}

static lp_status compile(const lp_table *table, lp_row_check *check, lp_arena *arena, lp_error *err)
{
    const lp_row_rule *rule = check->rule;
    if (rule->kind == LP_RULE_GENERATED) {
        return lp_refuse_column(table->schema, rule->field_id, err,
                                "is generated as %s, which cannot be evaluated", rule->text);
    }
    if (rule->kind == LP_RULE_IDENTITY) {
        return lp_refuse_column(table->schema, rule->field_id, err,
                                "is an identity column, whose values cannot be generated");
    }
    if (rule->kind == LP_RULE_LENGTH) {
        const char *digits = strchr(rule->text, '(');
        check->most_characters = digits ? strtoul(digits + 1, NULL, 10) : 0;
    }
    if (rule->kind == LP_RULE_CHECK) {
        const lp_status status =
            lp_filter_compile(rule->text, table->schema, arena, &check->filter, err);
        LP_TRY(status == LP_USAGE
                   ? refuse_rule(table, rule, "cannot be evaluated: ", err->message, err)
                   : status);
    }
    return can_read(check, table->schema, false)
               ? LP_OK
               : refuse_rule(table, rule, "cannot be evaluated: ", "it is on nested values", err);
}

lp_status lp_row_checks_compile(lp_table *table, lp_arena *arena, lp_row_checks *out, lp_error *err)
{
    *out = (lp_row_checks){.table = table};
    for (size_t i = 0; i < table->rules.count; i++) {
        lp_row_check check = {.rule = &table->rules.items[i]};
        const lp_row_rule_kind kind = check.rule->kind;
        if (kind == LP_RULE_DEFAULT || kind == LP_RULE_DEFAULT_VALUE) {
            continue;
        }
        LP_TRY(compile(table, &check, arena, err));
        LP_TRY_ALLOC(LP_PUSH(arena, &out->checks, check), err);
    }
    return LP_OK;
}

/* ---- One check on one file ---- */

typedef struct {
    lp_table *table;
    const lp_row_check *check;
    lp_write_spec spec;
    lp_field schema; /* only the check's columns */
    lp_pq_schema leaves;
    lp_column_stats *row; /* one row, as the statistics of a file that has no other */
} row_test;

static bool keep_columns(const lp_row_check *check, lp_field *field, lp_arena *arena)
{
    const lp_field whole = *field;
    field->children = LP_NEW(arena, lp_field, whole.child_count);
    field->child_count = 0;
    for (size_t i = 0; field->children && i < whole.child_count; i++) {
        lp_field child = whole.children[i];
        if (child.type.kind == LP_TYPE_STRUCT && !keep_columns(check, &child, arena)) {
            return false;
        }
        if (child.type.kind == LP_TYPE_STRUCT ? child.child_count > 0 : concerns(check, child.id)) {
            field->children[field->child_count++] = child;
        }
    }
    return field->children;
}

static lp_status refuse_row(const row_test *test, const char *what, lp_error *err)
{
    enum { MOST_SHOWN = 200 };
    lp_buffer values = {0};
    for (size_t i = 0; i < test->leaves.leaf_count; i++) {
        const lp_field *field = test->leaves.leaves[i]->field;
        lp_buffer_text(&values, i > 0 ? ", " : ": ");
        lp_schema_format_path(test->table->schema, field->id, &values);
        lp_buffer_text(&values, " = ");
        lp_value_format(&field->type, &test->row[i].lower, &values);
    }
    values.len = LP_MIN(values.len, MOST_SHOWN);
    const lp_status status =
        refuse_rule(test->table, test->check->rule, what, lp_buffer_string(&values), err);
    lp_buffer_release(&values);
    return status;
}

/* As in Delta's protocol, and unlike in SQL, a condition that is null is broken. */
static lp_status test_row(void *argument, int64_t position, const lp_cursor *values, lp_error *err)
{
    (void)position;
    const row_test *test = argument;
    const lp_row_check *check = test->check;
    for (size_t i = 0; i < test->leaves.leaf_count; i++) {
        const lp_pq_node *leaf = test->leaves.leaves[i];
        const lp_value value =
            values[i].data ? lp_value_from_stored(leaf, values[i]) : (lp_value){0};
        test->row[i] = (lp_column_stats){
            .field_id = leaf->field->id,
            .values = 1,
            .nulls = value.kind == LP_VALUE_NULL,
            .nans = value.kind == LP_VALUE_REAL && __builtin_isnan(value.real),
            .lower = value,
            .upper = value,
        };
    }
    if (check->rule->kind == LP_RULE_SUPPLIED) {
        return values[0].data ? LP_OK
                              : lp_refuse_column(test->table->schema, check->rule->field_id, err,
                                                 "is an identity column, and a row has no value "
                                                 "for it, which cannot be generated");
    }
    if (check->rule->kind == LP_RULE_LENGTH) {
        return !values[0].data || lp_utf8_count(values[0]) <= check->most_characters
                   ? LP_OK
                   : refuse_row(test, "a row breaks", err);
    }
    const lp_data_file row = {
        .rows = 1, .columns = test->row, .column_count = test->leaves.leaf_count};
    const lp_rows_matched match = lp_filter_test_file(check->filter, &row);
    return match == LP_ROWS_ALL    ? LP_OK
           : match == LP_ROWS_NONE ? refuse_row(test, "a row breaks", err)
                                   : refuse_row(test, "engines judge differently for a row", err);
}

static lp_status test_rows(row_test *test, const lp_data_file *file, lp_arena *arena, lp_error *err)
{
    lp_table *table = test->table;
    test->schema = *table->schema;
    test->spec.schema = &test->schema;
    LP_TRY_ALLOC(keep_columns(test->check, &test->schema, arena), err);
    if (test->schema.child_count == 0) {
        return refuse_rule(table, test->check->rule, "no row can meet", "", err);
    }
    LP_TRY(lp_pq_schema_from_fields(&test->schema, arena, &test->leaves, err));
    LP_TRY_ALLOC(test->row = LP_NEW(arena, lp_column_stats, test->leaves.leaf_count), err);
    const lp_row_reader reader = {table->context, table->store, .spec = &test->spec};
    return lp_read_rows(&reader, file, test_row, test, err);
}

/* ---- All checks on all files ---- */

typedef struct {
    const lp_row_checks *checks;
    const lp_file_list *files;
    lp_write_spec spec;
} examination;

/* A column that files do not store is kept as text, in which the empty string stands for null. */
static lp_status check_partition(const examination *self, const lp_partition *partition,
                                 lp_error *err)
{
    const lp_field *schema = self->checks->table->schema;
    for (size_t i = 0; i < partition->spec->field_count; i++) {
        const int32_t id = partition->spec->fields[i].source_id;
        const lp_value *value = &partition->values[i];
        if (value->kind == LP_VALUE_BYTES && !lp_schema_find_id(self->spec.schema, id) &&
            (value->bytes.len == 0 || !lp_utf8_is_valid(value->bytes))) {
            return lp_refuse_column(
                schema, id, err, "partitions the table, which would turn a row's %s",
                value->bytes.len == 0 ? "empty string into null" : "bytes into other text");
        }
    }
    return LP_OK;
}

static lp_status examine_file(void *argument, size_t index, lp_error *err)
{
    const examination *self = argument;
    const lp_data_file *file = self->files->items[index];
    lp_status status = check_partition(self, file->partition, err);
    for (size_t i = 0; status == LP_OK && i < self->checks->checks.count; i++) {
        const lp_row_check *check = &self->checks->checks.items[i];
        if (!check->filter || lp_filter_test_file(check->filter, file) != LP_ROWS_ALL) {
            lp_arena scratch = {0};
            row_test test = {.table = self->checks->table, .check = check, .spec = self->spec};
            status = test_rows(&test, file, &scratch, err);
            lp_arena_release(&scratch);
        }
    }
    return status;
}

lp_status lp_row_checks_run(const lp_row_checks *checks, const lp_file_list *files, lp_error *err)
{
    lp_table *table = checks->table;
    examination self = {.checks = checks, .files = files};
    LP_TRY(table->ops->write_spec(table, &self.spec, err));
    return lp_parallel_for(table->context->compute, files->count, examine_file, &self, err);
}
