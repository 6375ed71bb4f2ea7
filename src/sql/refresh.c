/*
 * refresh.c: Dremio's REFRESH METADATA and FORGET METADATA, and Spark's REFRESH TABLE.
 */
#include "model/sql_literal.h"
#include "ops/registry.h"
#include "sql/step.h"

static const char *describe_outcome(const lp_json *outcome)
{
    static const lp_property phrases[] = {
        {"refreshed", "was refreshed"},
        {"unchanged", "is unchanged"},
        {"forgotten", "was forgotten"},
        {"missing", "is kept, though the table is gone"},
    };
    for (size_t i = 0; i < LP_COUNT(phrases); i++) {
        if (strcmp(lp_json_text_or(outcome, "outcome", ""), phrases[i].key) == 0) {
            return phrases[i].value;
        }
    }
    return "has not been gathered";
}

static bool is_missing(const lp_json *outcome)
{
    return strcmp(lp_json_text_or(outcome, "outcome", ""), "missing") == 0;
}

/* To Dremio, a known table that is gone is an outcome and no failure. */
static lp_status forget_missing(lp_step *step, lp_error *err)
{
    const lp_json *outcome;
    lp_request_init(&step->request, &lp_refresh_operation);
    LP_TRY(lp_request_set(&step->request, "forget", "true", err));
    lp_json_set(step->arena, step->result, "warnings", lp_json_array(step->arena));
    LP_TRY(lp_step_operate(step, &outcome, err));
    lp_step_summary(step, "Table %s is gone, and its metadata was forgotten.", step->place.table);
    return LP_OK;
}

static lp_status run_dremio(lp_step *step, lp_error *err)
{
    const bool forgets = lp_request_get(&step->request, "forget")->number;
    const bool keeps_missing = lp_request_get(&step->request, "keep_missing")->number;
    const bool explains = step->statement->explains;
    const lp_json *outcome;
    LP_TRY(explains ? lp_step_open_table(step, err) : LP_OK);
    LP_TRY(forgets ? LP_OK : lp_request_set(&step->request, "keep_missing", "true", err));
    LP_TRY(lp_step_operate(step, &outcome, err));
    if (is_missing(outcome) && !keeps_missing) {
        return forget_missing(step, err);
    }
    const char *planned = forgets ? "would be forgotten" : "would be refreshed";
    lp_step_summary(step, "The metadata of %s %s.", step->place.table,
                    explains ? planned : describe_outcome(outcome));
    return LP_OK;
}

/* Adds one "key" = 'value' to a predicate. */
static lp_status read_partition_key(lp_parser *p, const char **predicate)
{
    const size_t start = lp_parser_offset(p);
    const char *key;
    const char *value;
    lp_texts path;
    lp_literal literal;
    LP_TRY(lp_lexer_take_path(p->lexer, &path, p->err));
    LP_TRY(lp_parser_text_since(p, start, &key));
    LP_TRY(lp_parser_expect(p, "="));
    const size_t value_start = lp_parser_offset(p);
    LP_TRY(lp_literal_read(p->lexer, &literal, p->err));
    LP_TRY(lp_parser_text_since(p, value_start, &value));
    *predicate = lp_arena_format(p->arena, "%s%s%s %s %s", *predicate, **predicate ? " AND " : "",
                                 key, literal.kind == LP_LITERAL_NULL ? "IS" : "=", value);
    return *predicate ? LP_OK : lp_no_memory(p->err);
}

static lp_status read_scope(lp_parser *p)
{
    enum { MOST_KEYS = 100 };
    const size_t start = lp_parser_offset(p);
    const char *predicate = "";
    size_t count = 0;
    if (lp_parser_accept(p, "ALL FILES") || lp_parser_accept(p, "ALL PARTITIONS")) {
        return LP_OK;
    }
    LP_TRY(lp_parser_expect(p, "PARTITIONS ("));
    do {
        LP_TRY(read_partition_key(p, &predicate));
    } while (++count < MOST_KEYS && lp_parser_accept(p, ","));
    LP_TRY(lp_parser_expect(p, ")"));
    return lp_parser_set_predicate(p, start, "where", predicate);
}

lp_status lp_parse_refresh(lp_parser *p)
{
    static const struct {
        const char *usual;
        const char *other;
        const char *flag; /* which the other sets */
    } choices[] = {
        {"AUTO PROMOTION", "AVOID PROMOTION", "known_only"},
        {"LAZY UPDATE", "FORCE UPDATE", "force"},
        {"DELETE WHEN MISSING", "MAINTAIN WHEN MISSING", "keep_missing"},
    };
    LP_TRY(lp_parser_expect(p, "METADATA"));
    lp_parser_begin(p, &lp_refresh_operation, run_dremio);
    LP_TRY(lp_parser_accept(p, "FOR") ? read_scope(p) : LP_OK);
    for (size_t i = 0; i < LP_COUNT(choices); i++) {
        if (!lp_parser_accept(p, choices[i].usual) && lp_parser_accept(p, choices[i].other)) {
            LP_TRY(lp_parser_flag(p, choices[i].flag));
        }
    }
    return lp_parser_at_end(p)
               ? LP_OK
               : lp_lexer_expected(p->lexer,
                                   "in this order: FOR PARTITIONS, {AUTO|AVOID} PROMOTION, "
                                   "{LAZY|FORCE} UPDATE, {DELETE|MAINTAIN} WHEN MISSING, ';'",
                                   p->err);
}

lp_status lp_parse_forget(lp_parser *p)
{
    LP_TRY(lp_parser_expect(p, "METADATA"));
    lp_parser_begin(p, &lp_refresh_operation, run_dremio);
    return lp_parser_flag(p, "forget");
}

/* Spark renews what it has cached, and so gathers nothing new. */
lp_status lp_parse_refresh_table(lp_parser *p)
{
    lp_parser_accept(p, "TABLE");
    LP_TRY(lp_parser_table(p));
    lp_parser_begin(p, &lp_refresh_operation, lp_step_operate_quietly);
    return lp_parser_flag(p, "known_only");
}
