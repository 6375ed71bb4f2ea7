/*
 * alter: change a table's properties or its sort order, in one commit that touches no data file.
 */
#include "base/ascii.h"
#include "model/layout_text.h"
#include "model/property_text.h"
#include "ops/confirm.h"
#include "ops/property_rules.h"
#include "ops/registry.h"
#include "ops/result.h"

enum { TABLE, SET, UNSET, SORT_ORDER, DRY_RUN };

static const lp_parameter parameters[] = {
    [TABLE] = LP_TABLE_PARAMETER,
    [SET] = {"set", LP_PARAMETER_TEXT, "PROPERTIES", "Set these, as in \"'owner' = 'sales', ...\"",
             .remote = true},
    [UNSET] = {"unset", LP_PARAMETER_TEXT, "KEYS", "Remove these properties; separated by commas",
               .remote = true},
    [SORT_ORDER] = {"sort_order", LP_PARAMETER_TEXT, "COLUMNS|none",
                    "The order that an Iceberg table asks of its writers", .remote = true},
    [DRY_RUN] = LP_DRY_RUN_PARAMETER,
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"dry_run", LP_COLUMN_BOOLEAN, "Whether the change was only checked"},
    {"changed", LP_COLUMN_BOOLEAN, "Whether a change was committed"},
    {"version", LP_COLUMN_INTEGER, "The table's version afterwards"},
    {0},
};

static lp_status read_list(lp_call *call, size_t which, lp_alteration *out, lp_error *err)
{
    const char *text = call->arguments[which].text;
    if (!text) {
        return LP_OK;
    }
    lp_lexer lexer;
    LP_TRY(lp_lexer_start(&lexer, lp_cursor_of_text(text), &call->scratch, err));
    LP_TRY(which == SET ? lp_property_list_read(&lexer, &out->set, err)
                        : lp_property_keys_read(&lexer, &out->unset, err));
    return lp_lexer_peek(&lexer, 0)->kind == LP_TOKEN_END
               ? LP_OK
               : lp_lexer_expected(&lexer, "',' or the end", err);
}

static lp_status read_properties(lp_call *call, lp_alteration *out, lp_error *err)
{
    LP_TRY(read_list(call, SET, out, err));
    LP_TRY(read_list(call, UNSET, out, err));
    for (size_t i = 0; i < out->set.count; i++) {
        const lp_property *property = &out->set.items[i];
        LP_TRY(lp_property_check(call->session, property->key, property->value, err));
    }
    for (size_t i = 0; i < out->unset.count; i++) {
        LP_TRY(lp_property_check(call->session, out->unset.items[i], NULL, err));
    }
    return LP_OK;
}

static lp_status read_sort_order(lp_call *call, const char *text, lp_order *out, lp_error *err)
{
    if (!call->table->keeps_sort_order) {
        return lp_fail(err, LP_REFUSED,
                       "a %s table has no sort order; cluster it, or sort it with optimize",
                       call->table->format);
    }
    return lp_cursor_is_word(lp_cursor_trim(lp_cursor_of_text(text)), "none")
               ? LP_OK
               : lp_sort_order_parse(text, call->table->schema, &call->scratch, out, err);
}

static lp_status alter(lp_call *call, lp_error *err)
{
    const lp_argument *arguments = call->arguments;
    lp_alteration alteration = {0};
    lp_order sort_order = {0};
    if (!arguments[SET].given && !arguments[UNSET].given && !arguments[SORT_ORDER].given) {
        return lp_fail(err, LP_USAGE, "give --set, --unset or --sort-order");
    }
    LP_TRY(read_properties(call, &alteration, err));
    LP_TRY(lp_call_open_table(call, err));
    lp_table *table = call->table;
    if (arguments[SORT_ORDER].given) {
        LP_TRY(read_sort_order(call, arguments[SORT_ORDER].text, &sort_order, err));
        alteration.sort_order = &sort_order;
    }
    const char *upgrade = NULL;
    LP_TRY(table->ops->check_writable(table, err));
    LP_TRY(table->ops->check_alteration(table, &alteration, &upgrade, err));

    lp_commit_result commit = {.version = table->version};
    if (!arguments[DRY_RUN].number) {
        lp_change change = {.kind = LP_CHANGE_ALTER, .alteration = &alteration};
        LP_TRY(lp_call_record_parameters(call, &change.parameters, err));
        LP_TRY(lp_check_cancelled(call->session->context, err));
        LP_TRY(table->ops->commit(table, &change, &commit, err));
    }
    lp_json_set_boolean(call->arena, call->result, "dry_run", arguments[DRY_RUN].number);
    lp_json_set_boolean(call->arena, call->result, "changed", commit.changed);
    lp_result_set_known(call->arena, call->result, "version", commit.version);
    return LP_OK;
}

const lp_operation lp_alter_operation = {
    .name = "alter",
    .summary = "Change a table's properties or sort order",
    .description = "Sets or removes table properties, or changes the order in which an Iceberg "
                   "table asks to be written. No data file is touched. A property that needs a "
                   "protocol upgrade is refused.",
    .examples =
        (const lp_example[]){
            {"./orders --set \"'delta.targetFileSize' = '128mb'\"", "Set a property"},
            {"./orders --sort-order \"country, ts DESC\"", "Have new files sorted"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_WRITES,
    .remote = true,
    .run = alter,
};
