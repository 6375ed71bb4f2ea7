/*
 * optimize: compact the data files, then tidy the metadata.
 *
 * Invariants, beside those of execute.c, which say what is committed and what is deleted:
 *
 * 1. Nothing is written until the request is known to be valid and the table to be writable. A dry
 *    run writes nothing at all.
 * 2. Every commit leaves the table's rows as they were, so the run may stop between any two.
 * 3. The run stops at the first failure. After a commit whose outcome is unknown, it neither
 *    writes nor deletes again.
 * 4. LP_USAGE, LP_REFUSED and LP_CONFLICT promise that nothing changed, so none is returned once a
 *    commit has landed.
 * 5. The result tells what was committed, after a failure too.
 */
#include <math.h>

#include "base/clock.h"
#include "ops/compaction_request.h"
#include "ops/pattern.h"
#include "ops/registry.h"

static const lp_parameter parameters[] = {
    LP_COMPACTION_PARAMETERS,
    {"commit_every", LP_PARAMETER_SIZE, "SIZE",
     "Commit after this much input, so that a failure loses less work",
     .default_rule = "once, at the end", .minimum = 1, .remote = true},
    {"max_commits", LP_PARAMETER_INTEGER, "N", "Or spread the work over at most this many commits",
     .minimum = 1, .remote = true},
    {"output", LP_PARAMETER_TEXT, "DIR",
     .help = "Leave a plain folder as it is, and write a compacted copy into this empty one"},
    LP_WORK_DIR_PARAMETER,
    {"dry_run", LP_PARAMETER_FLAG, .help = "Show the plan, and change nothing", .remote = true},
    LP_TOP_PARAMETER,
    {0},
};

static const lp_result_column columns[] = {
    LP_TABLE_COLUMNS,
    {"dry_run", LP_COLUMN_BOOLEAN, "Whether the figures are only those of a plan"},
    {"changed", LP_COLUMN_BOOLEAN, "Whether data or metadata was committed"},
    {"output", LP_COLUMN_TEXT, "Where a copy was written instead; the figures are then the copy's"},
    {"version_before", LP_COLUMN_INTEGER, "The version that was planned on"},
    {"version_after", LP_COLUMN_INTEGER, "The version after our last commit"},
    {"commit_count", LP_COLUMN_INTEGER, "Commits that replaced data files"},
    {"target_size", LP_COLUMN_INTEGER, "The target size that applied"},
    {"min_size", LP_COLUMN_INTEGER, "The minimum size that applied"},
    {"max_size", LP_COLUMN_INTEGER, "The maximum size that applied"},
    {"files_before", LP_COLUMN_INTEGER, "The table's data files before"},
    {"files_after", LP_COLUMN_INTEGER, "And after, leaving other writers aside"},
    {"bytes_before", LP_COLUMN_INTEGER, "The size of the table's data files before"},
    {"bytes_after", LP_COLUMN_INTEGER, "And after, leaving other writers aside"},
    {"files_removed", LP_COLUMN_INTEGER, "Data files replaced"},
    {"files_added", LP_COLUMN_INTEGER, "Data files that took their place"},
    {"bytes_removed", LP_COLUMN_INTEGER, "The size of those replaced"},
    {"bytes_added", LP_COLUMN_INTEGER, "The size of the new ones"},
    {"size_ranges", LP_COLUMN_OBJECT, "The smallest and the largest of each"},
    {"rows_written", LP_COLUMN_INTEGER, "Rows in the new files"},
    {"rows_deleted", LP_COLUMN_INTEGER, "Rows already deleted, and now left out"},
    {"delete_files_removed", LP_COLUMN_INTEGER, "Delete files and vectors retired"},
    {"verified", LP_COLUMN_BOOLEAN, "Whether every row written was compared"},
    {"pages", LP_COLUMN_OBJECT, "Input pages by how they were moved"},
    {"tasks", LP_COLUMN_LIST, "Each task, and what became of it"},
    {"conflict_count", LP_COLUMN_INTEGER, "Tasks dropped for another writer's change"},
    {"limited", LP_COLUMN_BOOLEAN, "Whether max_bytes left work for another run"},
    {"skipped", LP_COLUMN_LIST, "Partitions without a task, and why"},
    {"kept_count", LP_COLUMN_INTEGER, "Files that could not be rewritten, or not for gain"},
    {"kept", LP_COLUMN_LIST, "The first 1,000 of them, and why"},
    {"metadata", LP_COLUMN_OBJECT, "What tidying did, or would do"},
    {"seconds", LP_COLUMN_REAL, "The time taken"},
    {0},
};

static void report_metadata(lp_call *call, const char *kind, const char *note,
                            const lp_commit_result *commit)
{
    lp_arena *arena = call->arena;
    lp_json *metadata = lp_json_set(arena, call->result, "metadata", lp_json_object(arena));
    lp_json_set_text(arena, metadata, "kind", kind);
    lp_json_set_boolean(arena, metadata, "changed", commit->changed);
    lp_json_set_integer(arena, metadata, "files_removed", commit->metadata_files_removed);
    lp_json_set_integer(arena, metadata, "files_added", commit->metadata_files_added);
    lp_json_set_text(arena, metadata, "note", note);
}

static lp_status preview_tidying(lp_call *call, const lp_tally *tally, lp_error *err)
{
    lp_metadata_summary summary = {0};
    LP_TRY(call->table->ops->summarize(call->table, &summary, err));
    const char *note = summary.tidy_note;
    if (tally->removed.files > 0) {
        note = lp_arena_format(&call->scratch, "%s (before the data is rewritten)", note);
        LP_TRY_ALLOC(note, err);
    }
    report_metadata(call, summary.kind, note, &(lp_commit_result){0});
    return LP_OK;
}

static lp_status tidy(lp_call *call, lp_properties given, lp_tally *tally, bool *changed,
                      lp_error *err)
{
    LP_TRY(lp_check_cancelled(call->session->context, err));
    lp_call_begin_phase(call, "tidying metadata", 0);
    if (tally->commit_count > 0 && !call->table->swaps_files) {
        LP_TRY(lp_call_reopen_table(call, LP_VERSION_HEAD, err));
        LP_TRY(call->table->ops->check_writable(call->table, err));
    }
    lp_table *table = call->table;
    lp_metadata_summary summary = {0};
    lp_commit_result commit = {0};
    LP_TRY(table->ops->summarize(table, &summary, err));
    if (summary.files_to_tidy > 0) {
        lp_change change = {.kind = LP_CHANGE_TIDY, .parameters = given};
        LP_TRY(lp_check_cancelled(call->session->context, err));
        LP_TRY(table->ops->commit(table, &change, &commit, err));
    }
    if (commit.changed) {
        *changed = true;
        tally->version = commit.version;
    }
    report_metadata(call, summary.kind, summary.tidy_note, &commit);
    return LP_OK;
}

static lp_status compact_and_tidy(lp_call *call, const lp_compaction *compaction, lp_tally *tally,
                                  bool *tidied, lp_error *err)
{
    if (lp_compaction_covers(call, "data")) {
        LP_TRY(lp_compact(call, compaction, tally, err));
    }
    if (tally->conflict_count > 0 && tally->commit_count == 0) {
        return lp_fail(err, LP_CONFLICT, "nothing could be committed: %s; it is safe to run again",
                       tally->first_conflict ? tally->first_conflict : "another writer won");
    }
    if (!lp_compaction_covers(call, "manifests")) {
        return LP_OK;
    }
    if (compaction->dry_run) {
        return preview_tidying(call, tally, err);
    }
    const lp_status status = tidy(call, compaction->parameters, tally, tidied, err);
    if (tally->commit_count > 0 && (status == LP_CONFLICT || status == LP_REFUSED)) {
        lp_call_warn(call, "the metadata was not tidied: %s", err->message);
        return LP_OK;
    }
    if (status != LP_OK) {
        lp_error_note(err, "tidying the metadata");
    }
    return status;
}

/* Invariant 4, and what the user must know about the table after a failure. */
static lp_status explain_failure(lp_status status, const lp_tally *tally, lp_error *err)
{
    if (status == LP_OUTCOME_UNKNOWN) {
        lp_error_note(err, "the commit may have landed, so nothing was deleted");
    }
    if (tally->commit_count == 0) {
        return status;
    }
    lp_error_note(err, "what was committed before that stands");
    return status == LP_USAGE || status == LP_REFUSED || status == LP_CONFLICT ? LP_IO : status;
}

static lp_status optimize(lp_call *call, lp_error *err)
{
    const double started = lp_clock_elapsed();
    lp_compression codec;
    lp_compaction compaction;
    LP_TRY(lp_compaction_prepare(call, &codec, &compaction, err));

    lp_tally tally;
    bool tidied = false;
    lp_tally_open(&tally, call);
    lp_status status = compact_and_tidy(call, &compaction, &tally, &tidied, err);
    if (status != LP_OK && compaction.output && status != LP_USAGE) {
        lp_error_note(err, "the folder is as it was, and the copy is incomplete");
    } else if (status != LP_OK) {
        status = explain_failure(status, &tally, err);
    }
    if (tally.removed.files > 0 && !compaction.output) {
        lp_call_warn_of_window(call, compaction.dry_run);
    }

    lp_arena *arena = call->arena;
    lp_json *result = call->result;
    lp_json_set_boolean(arena, result, "dry_run", compaction.dry_run);
    lp_json_set_boolean(arena, result, "changed",
                        tidied || (tally.commit_count > 0 && !compaction.output));
    lp_json_set_text(arena, result, "output", compaction.output);
    lp_json_set_boolean(arena, result, "verified", compaction.verify && tally.commit_count > 0);
    lp_json_set_integer(arena, result, "target_size", compaction.rules.sizes.target);
    lp_json_set_integer(arena, result, "min_size", compaction.rules.sizes.min);
    lp_json_set_integer(arena, result, "max_size", compaction.rules.sizes.max);
    lp_tally_close(&tally);
    const double seconds = round(1000 * (lp_clock_elapsed() - started)) / 1000;
    lp_json_set(arena, result, "seconds", lp_json_real(arena, seconds));
    return status;
}

const lp_operation lp_optimize_operation = {
    .name = "optimize",
    .aliases = (const char *const[]){"compact", NULL},
    .summary = "Merge small files, apply deletes and tidy the metadata",
    .description =
        "Merges small data files, splits oversized ones and rewrites those with many deletes; then "
        "rewrites Iceberg's manifests or writes a Delta checkpoint. The table's rows do not "
        "change, "
        "others may write to it meanwhile, and older versions stay readable.",
    .examples =
        (const lp_example[]){
            {"./orders", "Compact a table"},
            {"sales.orders --catalog sqlite:///catalog.db --dry-run", "See what would be done"},
            {"./orders --where \"day >= '2026-10-01'\" --target-size 128MB",
             "Compact recent partitions into smaller files"},
            {"./orders --zorder customer_id,amount", "Let filters on either column skip files"},
            {"./orders --all --codec zstd:3 --verify", "Recompress everything, checking each row"},
            {"./clicks --output ./clicks-compacted", "Compact a plain folder into a copy"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_WRITES,
    .remote = true,
    .run = optimize,
};
