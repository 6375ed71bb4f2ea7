/*
 * alter.c: ALTER TABLE, as far as it changes a table's layout or properties.
 */
#include "model/property_text.h"
#include "ops/property_rules.h"
#include "ops/registry.h"
#include "sql/step.h"

static lp_status run_alter(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    LP_TRY(lp_step_operate(step, &outcome, err));
    const char *upgrade = lp_json_text_or(outcome, "protocol_upgrade", NULL);
    if (upgrade) {
        lp_step_warn(step, "%s", upgrade);
    }
    const char *verb = step->statement->explains                       ? "can be altered so"
                       : lp_json_boolean_or(outcome, "changed", false) ? "was altered"
                                                                       : "was so already";
    lp_step_summary(step, "Table %s %s.", step->place.table, verb);
    return LP_OK;
}

static lp_status change_partitions(lp_parser *p, const char *parameter)
{
    LP_TRY(lp_parser_expect(p, "PARTITION FIELD"));
    lp_parser_begin(p, &lp_layout_operation, run_alter);
    return lp_parser_terms(p, parameter);
}

static lp_status parse_add(lp_parser *p)
{
    return change_partitions(p, "add_partition");
}

static lp_status parse_replace(lp_parser *p)
{
    LP_TRY(change_partitions(p, "drop_partition"));
    LP_TRY(lp_parser_expect(p, "WITH"));
    return lp_parser_terms(p, "add_partition");
}

static lp_status parse_drop(lp_parser *p)
{
    if (lp_parser_accept(p, "CLUSTERING")) {
        LP_TRY(lp_parser_expect(p, "KEY"));
        lp_parser_begin(p, &lp_layout_operation, run_alter);
        return lp_parser_set(p, 0, "cluster_by", "none");
    }
    if (lp_parser_accept(p, "LOCALSORT")) {
        lp_parser_begin(p, &lp_alter_operation, run_alter);
        return lp_parser_set(p, 0, "sort_order", "none");
    }
    return change_partitions(p, "drop_partition");
}

/* NONE is the operation's word too. */
static lp_status read_keys(lp_parser *p, const lp_operation *operation, const char *parameter)
{
    LP_TRY(lp_parser_expect(p, "BY"));
    lp_parser_begin(p, operation, run_alter);
    const lp_token *next = lp_lexer_peek(p->lexer, 0);
    return lp_token_is(next, "(") || lp_token_is(next, "NONE")
               ? lp_parser_terms(p, parameter)
               : lp_lexer_expected(p->lexer, "(columns) or NONE", p->err);
}

static lp_status parse_cluster(lp_parser *p)
{
    return read_keys(p, &lp_layout_operation, "cluster_by");
}

static lp_status parse_dynamic(lp_parser *p)
{
    LP_TRY(lp_parser_expect(p, "PARTITION"));
    return read_keys(p, &lp_layout_operation, "dynamic_partition");
}

static lp_status parse_localsort(lp_parser *p)
{
    return read_keys(p, &lp_alter_operation, "sort_order");
}

/* Spark records with the order how its writers are to distribute rows. */
static lp_status parse_write(lp_parser *p)
{
    const bool by_partition = lp_parser_accept(p, "DISTRIBUTED BY PARTITION");
    const bool is_local = lp_parser_accept(p, "LOCALLY");
    const char *mode = by_partition ? "hash" : is_local ? NULL : "range";
    lp_parser_begin(p, &lp_alter_operation, lp_step_operate_quietly);
    if (lp_parser_accept(p, "UNORDERED") || (by_partition && lp_parser_at_end(p))) {
        mode = by_partition ? mode : "none";
        LP_TRY(lp_parser_set(p, 0, "sort_order", "none"));
    } else {
        LP_TRY(lp_parser_expect(p, "ORDERED BY"));
        LP_TRY(lp_parser_terms(p, "sort_order"));
    }
    return mode ? lp_parser_set(p, 0, "set",
                                lp_arena_format(p->arena, "'write.distribution-mode' = '%s'", mode))
                : LP_OK;
}

static lp_status end_properties(lp_parser *p, size_t start, const char *parameter)
{
    const char *text;
    lp_parser_begin(p, &lp_alter_operation, run_alter);
    LP_TRY(lp_parser_text_since(p, start, &text));
    LP_TRY(lp_parser_set(p, start, parameter, text));
    return lp_parser_accept(p, ")") ? LP_OK : lp_lexer_expected(p->lexer, "',' or ')'", p->err);
}

static lp_status parse_set(lp_parser *p)
{
    lp_properties properties = {0};
    LP_TRY(lp_parser_expect(p, "TBLPROPERTIES ("));
    const size_t start = lp_parser_offset(p);
    LP_TRY(lp_property_list_read(p->lexer, &properties, p->err));
    for (size_t i = 0; i < properties.count; i++) {
        LP_TRY(lp_property_check(p->session, properties.items[i].key, properties.items[i].value,
                                 p->err));
    }
    return end_properties(p, start, "set");
}

static lp_status parse_unset(lp_parser *p)
{
    lp_texts keys = {0};
    LP_TRY(lp_parser_expect(p, "TBLPROPERTIES"));
    lp_parser_accept(p, "IF EXISTS");
    LP_TRY(lp_parser_expect(p, "("));
    const size_t start = lp_parser_offset(p);
    LP_TRY(lp_property_keys_read(p->lexer, &keys, p->err));
    for (size_t i = 0; i < keys.count; i++) {
        LP_TRY(lp_property_check(p->session, keys.items[i], NULL, p->err));
    }
    return end_properties(p, start, "unset");
}

lp_status lp_parse_alter(lp_parser *p)
{
    static const lp_branch changes[] = {
        {"ADD", parse_add},
        {"DROP", parse_drop},
        {"REPLACE", parse_replace},
        {"CLUSTER", parse_cluster},
        {"DYNAMIC", parse_dynamic},
        {"LOCALSORT", parse_localsort},
        {"WRITE", parse_write},
        {"SET", parse_set},
        {"UNSET", parse_unset},
        {"REFRESH", lp_parse_refresh},
        {"FORGET", lp_parse_forget},
        {"EXECUTE", lp_parse_execute},
        {0},
    };
    LP_TRY(lp_parser_accept(p, "PDS") ? LP_OK : lp_parser_expect(p, "TABLE"));
    LP_TRY(lp_parser_table(p));
    return lp_parser_branch(p, changes,
                            "ADD, DROP, REPLACE, CLUSTER BY, DYNAMIC, WRITE, SET, UNSET, REFRESH, "
                            "FORGET or EXECUTE");
}
