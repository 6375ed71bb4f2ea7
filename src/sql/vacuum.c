/*
 * vacuum.c: Delta's VACUUM of a table, and Dremio's of a catalog.
 */
#include <strings.h>

#include "catalog/names.h"
#include "ops/registry.h"
#include "sql/expire.h"
#include "sql/guard.h"
#include "sql/names.h"

static lp_status run_delta(lp_step *step, lp_error *err)
{
    const bool *has_mode = step->statement->details;
    const lp_json *outcome;
    if (!*has_mode && step->state->settings[LP_SETTING_LITE_VACUUM].number) {
        LP_TRY(lp_request_set(&step->request, "only", "expired", err));
    }
    LP_TRY(lp_guard_spare_orphans(step, err));
    LP_TRY(lp_guard_lift_if_asked(step, err));
    LP_TRY(lp_step_operate(step, &outcome, err));
    if (lp_json_boolean_or(outcome, "dry_run", false)) {
        lp_report_deleted_files(step, outcome, "path");
    } else {
        lp_step_figure_of(step, "path", outcome, "location");
    }
    return LP_OK;
}

static lp_status read_retention(lp_parser *p)
{
    if (lp_lexer_peek(p->lexer, 0)->kind != LP_TOKEN_NUMBER) {
        return lp_lexer_expected(p->lexer, "a number of hours", p->err);
    }
    const lp_token *hours = lp_lexer_take(p->lexer);
    LP_TRY(lp_parser_accept(p, "HOUR") ? LP_OK : lp_parser_expect(p, "HOURS"));
    return lp_parser_set(p, hours->offset, "retain", lp_arena_format(p->arena, "%sh", hours->text));
}

static lp_status parse_delta(lp_parser *p)
{
    bool *has_mode = p->statement->details = LP_NEW(p->arena, bool, 1);
    LP_TRY_ALLOC(has_mode, p->err);
    lp_parser_begin(p, &lp_vacuum_operation, run_delta);
    while (!lp_parser_at_end(p)) {
        const size_t offset = lp_parser_offset(p);
        if (!*has_mode && lp_parser_accept(p, "LITE")) {
            *has_mode = true;
            LP_TRY(lp_parser_set(p, offset, "only", "expired"));
        } else if (!*has_mode && lp_parser_accept(p, "FULL")) {
            *has_mode = true;
        } else if (lp_parser_accept(p, "RETAIN")) {
            LP_TRY(read_retention(p));
        } else if (lp_parser_accept(p, "DRY")) {
            LP_TRY(lp_parser_expect(p, "RUN"));
            LP_TRY(lp_parser_flag(p, "dry_run"));
        } else if (lp_parser_accept(p, "USING INVENTORY")) {
            return lp_parser_lacks(p, offset, "USING INVENTORY");
        } else {
            return lp_lexer_expected(p->lexer, "LITE, FULL, RETAIN, DRY RUN or ';'", p->err);
        }
    }
    return LP_OK;
}

typedef struct {
    const char *catalog;
    bool includes; /* the names are the only ones, and not the exceptions */
    LP_LIST(lp_texts) names;
} catalog_sweep;

static bool is_named(const char *table, const char *name)
{
    const size_t length = strlen(name);
    return strncasecmp(table, name, length) == 0 && (!table[length] || table[length] == '.');
}

/* A mistyped exception would have its table vacuumed, so each must name something. */
static lp_status mark_named(lp_step *step, lp_texts parts, const lp_texts *tables, bool *marks,
                            lp_error *err)
{
    const catalog_sweep *sweep = step->statement->details;
    const bool may_be_full = parts.count > 1 && strcasecmp(parts.items[0], sweep->catalog) == 0;
    const char *name = NULL;
    bool found = false;
    for (size_t first = 0; !found && first <= may_be_full; first++) {
        LP_TRY_ALLOC(name = lp_sql_join(&step->scratch, "", parts, first), err);
        for (size_t i = 0; i < tables->count; i++) {
            marks[i] |= is_named(tables->items[i], name);
            found |= is_named(tables->items[i], name);
        }
    }
    if (!found) {
        lp_error_set(err, "the catalog has no table '%s', so nothing was vacuumed", name);
        lp_names_note("it has", name, tables->items, tables->count, err);
    }
    return found ? LP_OK : LP_NOT_FOUND;
}

/* One table's failure does not stop the rest. */
static lp_status vacuum_each(lp_step *step, const lp_texts *tables, lp_error *err)
{
    lp_status first_failure = LP_OK;
    lp_error first_cause = {0};
    lp_texts failed = {0};
    int64_t files = 0;
    for (size_t i = 0; i < tables->count; i++) {
        const lp_json *outcome = NULL;
        lp_step single = *step;
        single.scratch = (lp_arena){0};
        single.place.table = tables->items[i];
        LP_TRY(lp_check_cancelled(step->session->context, err));
        const lp_status status = lp_step_operate(&single, &outcome, err);
        files += lp_json_integer_or(outcome, "file_count", 0);
        lp_step_end(&single);
        if (status != LP_OK && failed.count == 0) {
            first_failure = status;
            first_cause = *err;
        }
        LP_TRY_ALLOC(status == LP_OK || LP_PUSH(&step->scratch, &failed, tables->items[i]), err);
    }
    if (failed.count > 0) {
        lp_error_set(err, "%zu of %zu tables failed; %s: %s", failed.count, tables->count,
                     failed.items[0], first_cause.message);
        lp_names_note("namely", NULL, failed.items, failed.count, err);
        return first_failure;
    }
    lp_step_summary(step, "Tables: %zu. Files %s: %" PRId64 ".", tables->count,
                    step->statement->explains ? "to delete" : "deleted", files);
    return LP_OK;
}

static lp_status run_catalog(lp_step *step, lp_error *err)
{
    const catalog_sweep *sweep = step->statement->details;
    lp_texts tables;
    LP_TRY(lp_sql_need_catalog(step, sweep->catalog, &step->place.catalog, err));
    LP_TRY(lp_sql_list(step->session, step->place.catalog, "", &step->scratch, &tables, err));
    bool *marks = LP_NEW(&step->scratch, bool, tables.count);
    LP_TRY_ALLOC(marks, err);
    for (size_t i = 0; i < sweep->names.count; i++) {
        LP_TRY(mark_named(step, sweep->names.items[i], &tables, marks, err));
    }
    lp_texts chosen = {0};
    for (size_t i = 0; i < tables.count; i++) {
        if (marks[i] == sweep->includes) {
            LP_TRY_ALLOC(LP_PUSH(&step->scratch, &chosen, tables.items[i]), err);
        }
    }
    return vacuum_each(step, &chosen, err);
}

static lp_status parse_catalog(lp_parser *p)
{
    catalog_sweep *sweep = p->statement->details = LP_NEW(p->arena, catalog_sweep, 1);
    LP_TRY_ALLOC(sweep, p->err);
    lp_parser_begin(p, &lp_vacuum_operation, run_catalog);
    sweep->catalog = lp_lexer_take(p->lexer)->text;
    sweep->includes = lp_parser_accept(p, "INCLUDE");
    if (!sweep->includes && !lp_parser_accept(p, "EXCLUDE")) {
        return lp_parser_at_end(p) ? LP_OK
                                   : lp_lexer_expected(p->lexer, "EXCLUDE, INCLUDE or ';'", p->err);
    }
    LP_TRY(lp_parser_expect(p, "("));
    do {
        lp_texts parts;
        LP_TRY(lp_parser_parts(p, &parts));
        LP_TRY_ALLOC(LP_PUSH(p->arena, &sweep->names, parts), p->err);
    } while (lp_parser_accept(p, ","));
    return lp_parser_expect(p, ")");
}

lp_status lp_parse_vacuum(lp_parser *p)
{
    static const lp_branch dremio[] = {
        {"EXPIRE", lp_parse_expire}, {"REMOVE", lp_parse_remove}, {0}};
    if (lp_token_is_name(lp_lexer_peek(p->lexer, 1)) && lp_parser_accept(p, "CATALOG")) {
        return parse_catalog(p);
    }
    const bool is_dremio = lp_parser_accept(p, "TABLE");
    LP_TRY(lp_parser_table(p));
    return is_dremio ? lp_parser_branch(p, dremio, "EXPIRE SNAPSHOTS or REMOVE ORPHAN FILES")
                     : parse_delta(p);
}
