/*
 * advise: what is wrong with a table, its cause, and the command that fixes it.
 */
#include <math.h>

#include "base/shell.h"
#include "ops/examine.h"
#include "ops/health_report.h"
#include "ops/layout_report.h"
#include "ops/registry.h"
#include "ops/result.h"
#include "plan/advice.h"

enum { TABLE, TOP };

static const lp_parameter parameters[] = {
    [TABLE] = {"table", LP_PARAMETER_TEXT, "TABLE|CATALOG",
               "A table, a pattern such as 'sales.*', or a catalog's name or URI",
               .positional = true, .required = true, .remote = true},
    [TOP] = {"top", LP_PARAMETER_INTEGER, "N",
             "With a catalog or a pattern, only the N tables that gain most for their cost",
             .default_rule = "all", .minimum = 1, .remote = true},
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"version", LP_COLUMN_INTEGER, "The version that was examined"},
    LP_HEALTH_COLUMNS,
    {"files", LP_COLUMN_INTEGER, "Live data files"},
    {"bytes", LP_COLUMN_INTEGER, "Their size"},
    {"rows", LP_COLUMN_INTEGER, "Their rows, before deletes"},
    {"average_file_size", LP_COLUMN_INTEGER, "The mean of their sizes"},
    {"excess_files", LP_COLUMN_INTEGER, "How many fewer there would be after optimize"},
    {"reclaimable_bytes", LP_COLUMN_INTEGER, "What vacuum would delete now"},
    {"rewritable", LP_COLUMN_BOOLEAN,
     "Of a plain folder: whether optimize takes its kind of files"},
    LP_PARTITION_BY_COLUMN,
    LP_LAYOUT_COLUMN,
    {"findings", LP_COLUMN_LIST, "Each fault or cause, with its evidence and its fix"},
    {"gain_bytes", LP_COLUMN_INTEGER, "An estimate of the reading that the fixes spare each scan"},
    {"cost_bytes", LP_COLUMN_INTEGER, "An estimate of what they rewrite"},
    {"priority", LP_COLUMN_REAL, "The gain against the cost, by which tables are ranked"},
    {0},
};

/* The words that name the table in a command. A URI that may hold a password is not repeated. */
static void format_subject(const lp_call *call, lp_buffer *out)
{
    const lp_catalog *catalog = call->target->catalog;
    const char *name = catalog ? call->target->name : call->table->location;
    lp_buffer_text(out, !catalog && name[0] == '-' ? "./" : "");
    lp_shell_quote(name, out);
    const char *chosen = lp_target_public_catalog(call->session, call->target);
    if (chosen) {
        lp_buffer_text(out, " --catalog ");
        lp_shell_quote(chosen, out);
    } else if (call->session->catalog) {
        lp_buffer_text(out, " --catalog \"$CATALOG\"");
    }
}

static void set_bytes(lp_call *call, const char *key, double bytes)
{
    lp_json_set_integer(call->arena, call->result, key, (int64_t)fmin(bytes, 0x1p62));
}

static void report_vitals(lp_call *call, const lp_vitals *vitals)
{
    lp_arena *arena = call->arena;
    lp_result_set_known(arena, call->result, "version", call->table->version);
    lp_json_set_integer(arena, call->result, "files", vitals->files);
    set_bytes(call, "bytes", vitals->bytes);
    lp_result_set_known(arena, call->result, "rows", vitals->rows);
    if (vitals->files > 0) {
        set_bytes(call, "average_file_size", vitals->bytes / (double)vitals->files);
    }
    lp_json_set_integer(arena, call->result, "excess_files",
                        LP_MAX(vitals->mergeable_files - vitals->merged_files, 0));
    lp_result_set_known(arena, call->result, "reclaimable_bytes", vitals->reclaimable_bytes);
}

static void report_rewritable(lp_call *call)
{
    lp_table *table = call->table;
    lp_error cause;
    if (table->swaps_files) {
        lp_json_set_boolean(call->arena, call->result, "rewritable",
                            table->ops->check_writable(table, &cause) != LP_REFUSED);
    }
}

static void report_advice(lp_call *call, const lp_advice *advice)
{
    lp_arena *arena = call->arena;
    lp_json *findings = lp_json_set(arena, call->result, "findings", lp_json_array(arena));
    for (size_t i = 0; i < advice->findings.count; i++) {
        const lp_finding *finding = &advice->findings.items[i];
        lp_json *item = lp_json_push(arena, findings, lp_json_object(arena));
        lp_json_set_text(arena, item, "code", finding->code);
        lp_json_set_text(arena, item, "kind", finding->is_cause ? "cause" : "fault");
        lp_json_set_text(arena, item, "title", finding->title);
        lp_json_set_text(arena, item, "evidence", finding->evidence);
        lp_json_set_text(arena, item, "fix", finding->fix);
        lp_json_set_text(arena, item, "setting", finding->setting);
        lp_json_set_text(arena, item, "command", finding->command);
    }
    set_bytes(call, "gain_bytes", advice->gain_bytes);
    set_bytes(call, "cost_bytes", advice->cost_bytes);
    lp_json_set(arena, call->result, "priority",
                lp_json_real(arena, round(advice->priority * 1000) / 1000));
}

static lp_status advise(lp_call *call, lp_error *err)
{
    lp_call_begin_phase(call, "examining", 0);
    LP_TRY(lp_call_open_newest(call, err));
    report_rewritable(call);
    lp_vitals vitals;
    LP_TRY(lp_examine(call, &vitals, err));
    const lp_health health = lp_health_of(&vitals);
    lp_report_health(call, &health);
    report_vitals(call, &vitals);

    lp_buffer words = {0};
    format_subject(call, &words);
    const char *subject = lp_arena_take(&call->scratch, &words);
    LP_TRY_ALLOC(subject, err);
    lp_advice advice;
    LP_TRY(lp_advise(&vitals, &health, subject, &advice, err));
    report_advice(call, &advice);
    return LP_OK;
}

const lp_operation lp_advise_operation = {
    .name = "advise",
    .summary = "Say what is wrong with a table, why, and how to fix it",
    .description = "Scores a table's health, names why its small files keep coming, and ends each "
                   "finding in the command to run or the setting to change. A catalog's tables are "
                   "ranked by gain against cost. Nothing is changed.",
    .examples =
        (const lp_example[]){
            {"./orders", "See what a table needs"},
            {"sqlite:///catalog.db --top 10", "See which tables to attend to first"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .rank_column = "priority",
    .effect = LP_EFFECT_READS,
    .remote = true,
    .run = advise,
};
