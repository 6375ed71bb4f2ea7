/*
 * vacuum: expire old versions, and delete the files that nothing retained reaches.
 *
 *   survey and list -> plan -> confirm -> audit -> expire -> survey again -> delete -> record
 *                        |
 *                        +-> a dry run ends here
 *
 * This cannot be undone. Invariants:
 *
 * 1. Nothing is written, in the table or the state folder, until the plan is whole and confirmed.
 * 2. A plan rests on all that is retained. If a part of that cannot be read, or a live file is not
 *    where the table places it, there is no plan.
 * 3. A file goes only if it was seen in the table's own folder, without following a link; or if the
 *    table names it, and its properties sent it to where it is.
 * 4. A file that the table names goes once every mention of it has expired. One that it does not
 *    name may be a writer's, so it goes by the orphan age alone, whatever the retention.
 * 5. Any doubt keeps a file, and is reported: another table's folder, a link, a needed file of the
 *    same name.
 * 6. Nothing goes that was not in the preview. What happens after it can only spare files.
 * 7. Deletion starts only after the expiry is known to be committed, and is judged against a second
 *    survey, of the table as it is after that commit.
 * 8. The audit log is open before the first change, and deletion stops if it cannot be written.
 * 9. The result tells what was really done, after a failure too. LP_REFUSED and LP_CONFLICT promise
 *    that nothing changed, so neither is returned once something has.
 */
#include "ops/vacuum/run.h"

#include <math.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/units.h"
#include "ops/confine.h"
#include "ops/confirm.h"
#include "ops/pattern.h"
#include "ops/registry.h"
#include "ops/result.h"
#include "plan/retention.h"
#include "table/conversion.h"

enum {
    TABLE,
    RETAIN,
    OLDER_THAN,
    KEEP_LAST,
    SNAPSHOTS,
    ORPHAN_AGE,
    ORPHANS_BEFORE,
    ORPHANS_IN,
    ONLY,
    DROP_BOOKMARKS,
    WORK_DIR,
    FORCE,
    KEEP_STRAYS,
    DRY_RUN,
    YES,
};

enum { ONLY_EXPIRED, ONLY_ORPHANS };

static const lp_parameter parameters[] = {
    [TABLE] = LP_TABLE_PARAMETER,
    [RETAIN] = {"retain", LP_PARAMETER_DURATION, "DURATION", "Keep this much history, such as 30d",
                .default_rule = "the table's, else 168h", .remote = true, .field = "retention"},
    [OLDER_THAN] = {"older_than", LP_PARAMETER_TIME, "TIME",
                    "Or keep the history since this time; UTC unless it has an offset",
                    .remote = true},
    [KEEP_LAST] = {"keep_last", LP_PARAMETER_INTEGER, "N", "Keep this many versions, however old",
                   .default_rule = "the table's, else 1", .minimum = 1, .remote = true},
    [SNAPSHOTS] = {"snapshots", LP_PARAMETER_TEXT, "IDS",
                   "Of the Iceberg snapshots that may expire, only these; separated by commas",
                   .remote = true},
    [ORPHAN_AGE] = {"orphan_age", LP_PARAMETER_DURATION, "DURATION",
                    "Delete a file that no version names once it is this old",
                    .default_rule = "168h", .remote = true},
    [ORPHANS_BEFORE] = {"orphans_before", LP_PARAMETER_TIME, "TIME",
                        "Or delete such a file if it was written before this time", .remote = true},
    [ORPHANS_IN] = {"orphans_in", LP_PARAMETER_TEXT, "DIR",
                    "Look for orphans only in this folder of the table's"},
    [ONLY] = {"only", LP_PARAMETER_CHOICE,
              .help = "Only expire history and delete its files, or only delete orphans",
              .default_rule = "both", .choices = (const char *const[]){"expired", "orphans", NULL},
              .remote = true},
    [DROP_BOOKMARKS] = {"drop_bookmarks", LP_PARAMETER_FLAG,
                        .help = "Expire even the snapshot that a streaming writer restarts from"},
    [WORK_DIR] = LP_WORK_DIR_PARAMETER,
    [FORCE] = {"force", LP_PARAMETER_FLAG,
               .help = "Allow a retention or an orphan age below its default; on a converted "
                       "table, delete files that it never named",
               .lifts_guard = true},
    [KEEP_STRAYS] = {"keep_strays", LP_PARAMETER_FLAG,
                     .help = "Though forced, keep the files that a converted table never named",
                     .remote = true},
    [DRY_RUN] = LP_DRY_RUN_PARAMETER,
    [YES] = LP_YES_PARAMETER,
    LP_TOP_PARAMETER,
    {0},
};

static const lp_result_column columns[] = {
    {"files", LP_COLUMN_LIST, "Every file that was deleted, or in a dry run would be"},
    LP_TABLE_COLUMNS,
    {"dry_run", LP_COLUMN_BOOLEAN, "Whether this is only the preview"},
    {"changed", LP_COLUMN_BOOLEAN, "Whether anything was committed or deleted"},
    {"version_before", LP_COLUMN_INTEGER, "The version that was planned on"},
    {"version_after", LP_COLUMN_INTEGER, "The version afterwards"},
    {"retention_ms", LP_COLUMN_INTEGER, "The retention that applied"},
    {"retained_since", LP_COLUMN_TEXT, "The same, as a time"},
    {"keep_last", LP_COLUMN_INTEGER, "The versions that are kept however old"},
    {"orphan_age_ms", LP_COLUMN_INTEGER, "The orphan age that applied"},
    {"file_count", LP_COLUMN_INTEGER, "How many files are listed"},
    {"total_bytes", LP_COLUMN_INTEGER, "Their size"},
    {"kinds", LP_COLUMN_LIST, "Their count and size by kind"},
    {"equality_file_count", LP_COLUMN_INTEGER, "Those of the kind deletes that hold keys"},
    {"scanned_count", LP_COLUMN_INTEGER, "The files in the table's folder"},
    {"named_count", LP_COLUMN_INTEGER, "The files that the table names"},
    {"manifest_count", LP_COLUMN_INTEGER, "The manifests among those"},
    {"expired_versions", LP_COLUMN_LIST, "The versions that stop being restorable"},
    {"expired_refs", LP_COLUMN_LIST, "The branches and tags that are removed for their age"},
    {"oldest_version", LP_COLUMN_INTEGER, "The oldest version that stays restorable"},
    {"oldest_committed_at", LP_COLUMN_TEXT, "Its time"},
    {"upcoming", LP_COLUMN_LIST, "How much more becomes eligible, day by day"},
    {"kept_count", LP_COLUMN_INTEGER, "Files and folders left alone for a doubt"},
    {"kept", LP_COLUMN_LIST, "The first 1,000 of them, and why"},
    {"spared_count", LP_COLUMN_INTEGER, "Planned files that the table came to need meanwhile"},
    {"failed", LP_COLUMN_LIST, "The files that could not be deleted, and why"},
    {"audit_log", LP_COLUMN_TEXT, "The file that records the run"},
    {"seconds", LP_COLUMN_REAL, "The time taken"},
    {0},
};

static bool is_in_scope(const lp_call *call, int64_t part)
{
    return !call->arguments[ONLY].given || call->arguments[ONLY].number == part;
}

static lp_status parse_snapshots(lp_vacuum *v, const char *list, lp_error *err)
{
    lp_arena *arena = &v->call->scratch;
    while (list) {
        const size_t length = strcspn(list, ",");
        const char *digits = lp_arena_copy(arena, lp_cursor_trim(lp_cursor_of(list, length)));
        int64_t id;
        LP_TRY_ALLOC(digits, err);
        LP_TRY_NOTE(lp_parse_integer(digits, &id, err), err, "in the list of snapshots");
        LP_TRY_ALLOC(LP_PUSH(arena, &v->retention.chosen, id), err);
        list = list[length] ? list + length + 1 : NULL;
    }
    return LP_OK;
}

static lp_status read_request(lp_vacuum *v, lp_retention_wish *wish, lp_error *err)
{
    const lp_call *call = v->call;
    const lp_argument *arguments = call->arguments;
    v->retention = (lp_retention){
        .expiry = is_in_scope(call, ONLY_EXPIRED) ? LP_EXPIRY_PLANNED : LP_EXPIRY_NONE,
        .now_ms = lp_clock_now_ms(),
        .drops_bookmarks = arguments[DROP_BOOKMARKS].number,
    };
    *wish = (lp_retention_wish){.retain_ms = lp_argument_if_given(&arguments[RETAIN]),
                                .keep_last = lp_argument_if_given(&arguments[KEEP_LAST]),
                                .orphan_age_ms = lp_argument_if_given(&arguments[ORPHAN_AGE]),
                                .force = arguments[FORCE].number};
    if (arguments[OLDER_THAN].given) {
        if (arguments[RETAIN].given) {
            return lp_fail(err, LP_USAGE, "give a retention as a duration or as a time, not both");
        }
        wish->retain_ms = LP_MAX(v->retention.now_ms - arguments[OLDER_THAN].number, 0);
    }
    if (arguments[ORPHANS_BEFORE].given) {
        if (arguments[ORPHAN_AGE].given) {
            return lp_fail(err, LP_USAGE,
                           "give an orphan age as a duration or as a time, not both");
        }
        wish->orphan_age_ms = LP_MAX(v->retention.now_ms - arguments[ORPHANS_BEFORE].number, 0);
    }
    v->orphans_in = arguments[ORPHANS_IN].text;
    LP_TRY(parse_snapshots(v, arguments[SNAPSHOTS].text, err));
    return lp_call_check_confirmable(call, err);
}

/* Whoever names a snapshot expects it to go, and is told if it cannot. */
static lp_status check_chosen(const lp_vacuum *v, lp_error *err)
{
    for (size_t c = 0; c < v->retention.chosen.count; c++) {
        const int64_t id = v->retention.chosen.items[c];
        const lp_surveyed_version *found = NULL;
        for (size_t i = 0; !found && i < v->survey.versions.count; i++) {
            found = v->survey.versions.items[i].version == id ? &v->survey.versions.items[i] : NULL;
        }
        if (!found) {
            return lp_fail(err, LP_NOT_FOUND, "the table has no snapshot %" PRId64, id);
        }
        if (!found->expires) {
            return lp_fail(err, LP_REFUSED,
                           "snapshot %" PRId64 " cannot expire: the retention, a branch or a tag "
                           "keeps it",
                           id);
        }
    }
    return LP_OK;
}

/* Every measurement previews a vacuum, which must not make a folder's saved file list stale. */
static lp_status open_table(lp_call *call, lp_error *err)
{
    static const lp_dataset_request LOOK = {.mode = LP_DATASET_CURRENT, .saves_nothing = true};
    const bool changes = !call->arguments[DRY_RUN].number;
    LP_TRY(changes ? lp_call_open_table(call, err) : lp_call_open_dataset(call, &LOOK, err));
    return lp_call_claim_table(call, changes, err);
}

static lp_status plan(lp_vacuum *v, lp_error *err)
{
    lp_call *call = v->call;
    lp_retention_wish wish;
    LP_TRY(read_request(v, &wish, err));
    lp_call_begin_phase(call, "finding unused files", 0);
    LP_TRY(open_table(call, err));
    v->version = call->table->version;
    lp_result_set_known(call->arena, call->result, "version_before", v->version);
    LP_TRY(call->table->ops->retention(call->table, &v->rules, err));
    const lp_status decided = lp_retention_decide(&wish, &v->rules, err);
    if (decided != LP_OK) {
        lp_confine_note_guard(call->session, err);
        return decided;
    }
    LP_TRY(lp_confine_versions_kept(call->session, wish.keep_last, v->rules.keep_last, err));
    v->retention.retain_ms = wish.retain_ms;
    v->retention.keep_last = wish.keep_last;
    v->sweep.takes_orphans = is_in_scope(call, ONLY_ORPHANS) && !call->table->swaps_files;
    v->sweep.orphan_age_ms = wish.orphan_age_ms;
    v->sweep.keeps_unnamed_data =
        (!call->arguments[FORCE].number || call->arguments[KEEP_STRAYS].number) &&
        lp_properties_get(&call->table->properties, LP_CONVERTED_PROPERTY);
    LP_TRY(lp_vacuum_plan(v, err));
    LP_TRY(check_chosen(v, err));
    LP_TRY(lp_vacuum_report_plan(v, err));
    return lp_vacuum_report_totals(v, LP_FATE_PLANNED, err);
}

static lp_status commit(lp_vacuum *v, lp_change_kind kind, lp_fate counted, bool is_complete,
                        bool *changed, lp_error *err)
{
    lp_table *table = v->call->table;
    const lp_vacuum_amount total = lp_vacuum_total(&v->sweep, counted);
    const lp_vacuum_step step = {&v->survey, total.files, total.bytes, is_complete};
    lp_change change = {.kind = kind, .vacuum = &step};
    lp_commit_result result = {0};
    LP_TRY(lp_call_record_parameters(v->call, &change.parameters, err));
    LP_TRY(table->ops->commit(table, &change, &result, err));
    *changed = result.changed;
    v->version = result.version;
    return LP_OK;
}

/* Takes the table as it now is, which must still be the one, and still allow all this. */
static lp_status reopen(lp_vacuum *v, lp_error *err)
{
    lp_call *call = v->call;
    lp_table *planned = call->table;
    lp_table *now;
    LP_TRY(planned->ops->reopen(planned, LP_VERSION_HEAD, &now, err));
    if (!lp_same_text(planned->id, now->id) || !lp_same_text(planned->location, now->location)) {
        lp_table_close(now);
        return lp_fail(err, LP_CONFLICT, "the table was replaced or moved meanwhile");
    }
    lp_table_close(planned);
    call->table = now;
    lp_retention_rules rules;
    LP_TRY(now->ops->retention(now, &rules, err));
    return lp_retention_rules_check_same(&v->rules, &rules, err);
}

/* Invariant 7. */
static lp_status spare_what_is_needed(lp_vacuum *v, lp_error *err)
{
    lp_call_begin_phase(v->call, "checking the plan against the table", 0);
    LP_TRY(reopen(v, err));
    lp_table *table = v->call->table;
    lp_retention retention = v->retention;
    if (retention.expiry == LP_EXPIRY_PLANNED) {
        retention.expiry = LP_EXPIRY_COMMITTED;
    }
    lp_survey later;
    lp_status status =
        lp_survey_open(&later, table->store, lp_vacuum_folder(table), &retention, err);
    if (status == LP_OK) {
        status = table->ops->survey(table, &later, err);
    }
    if (status == LP_OK) {
        status = lp_sweep_spare(&v->sweep, &later, err);
    }
    lp_survey_close(&later);
    return status;
}

static lp_status expire_and_delete(lp_vacuum *v, lp_error *err)
{
    lp_call_begin_phase(v->call, "expiring", 0);
    lp_status status = commit(v, LP_CHANGE_EXPIRE, LP_FATE_PLANNED, false, &v->has_committed, err);
    if (status != LP_OK) {
        lp_error_note(err, "nothing was deleted");
        v->may_have_committed = status == LP_OUTCOME_UNKNOWN;
        return status;
    }
    v->has_expired = true;
    status = spare_what_is_needed(v, err);
    if (status == LP_OK) {
        status = lp_vacuum_delete(v, err);
    } else {
        lp_error_note(err, "nothing was deleted");
    }
    /* No file and no row depends on this commit. */
    lp_error failure;
    if (commit(v, LP_CHANGE_VACUUMED, LP_FATE_DELETED, status == LP_OK, &v->in_table_history,
               &failure) != LP_OK) {
        lp_call_warn(v->call, "the table's history may not show the end of this vacuum: %s",
                     failure.message);
    }
    const bool is_denial = status == LP_REFUSED || status == LP_CONFLICT;
    return is_denial && v->has_committed ? LP_IO : status;
}

static lp_status begin_audit(lp_vacuum *v, lp_error *err)
{
    const lp_call *call = v->call;
    LP_TRY_NOTE(
        lp_audit_begin(&v->audit, call->table->location, call->table->id, call->result, err), err,
        "nothing was changed; set LAKEPACK_STATE to a folder that can be written");
    lp_json_set_text(call->arena, call->result, "audit_log", v->audit.path);
    return LP_OK;
}

static lp_status end_audit(lp_vacuum *v, lp_status outcome, lp_error *err)
{
    const lp_vacuum_amount deleted = lp_vacuum_total(&v->sweep, LP_FATE_DELETED);
    const lp_audit_vacuum run = {
        .outcome = outcome == LP_OK ? "done" : lp_status_code(outcome),
        .in_table_history = v->in_table_history,
        .versions_expired =
            (int64_t)lp_json_count(lp_json_get(v->call->result, "expired_versions")),
        .files_deleted = deleted.files,
        .bytes_deleted = deleted.bytes,
        .files_failed = lp_vacuum_total(&v->sweep, LP_FATE_FAILED).files,
    };
    return lp_audit_end(&v->audit, &run, err);
}

/* Keeps the first failure, for steps that must all be taken. */
static void keep_first(lp_status *first, lp_error *err, lp_status next, const lp_error *next_error)
{
    if (*first == LP_OK && next != LP_OK) {
        *first = next;
        *err = *next_error;
    }
}

static lp_status carry_out(lp_vacuum *v, lp_error *err)
{
    const lp_json *preview = v->call->result;
    const bool has_work = v->sweep.doomed.count > 0 || v->survey.aged_refs.count > 0 ||
                          lp_json_count(lp_json_get(preview, "expired_versions")) > 0;
    LP_TRY(has_work ? lp_table_check_commits(v->call->table, err) : LP_OK);
    lp_status status =
        has_work ? lp_call_confirm(v->call, "This cannot be undone. Go ahead?", err) : LP_OK;
    if (status == LP_OK) {
        status = begin_audit(v, err);
    }
    const bool is_audited = status == LP_OK;
    if (is_audited && has_work) {
        status = expire_and_delete(v, err);
    }
    lp_error later;
    keep_first(&status, err, lp_vacuum_report_totals(v, LP_FATE_DELETED, &later), &later);
    if (is_audited) {
        keep_first(&status, err, end_audit(v, status, &later), &later);
    }
    keep_first(&status, err, lp_vacuum_report_files(v, LP_FATE_DELETED, &later), &later);
    return status;
}

static lp_status vacuum(lp_call *call, lp_error *err)
{
    const double started = lp_clock_elapsed();
    const bool dry_run = call->arguments[DRY_RUN].number;
    lp_vacuum v = {.call = call};
    lp_json_set_boolean(call->arena, call->result, "dry_run", dry_run);
    lp_status status = plan(&v, err);
    if (status == LP_OK) {
        status = dry_run ? lp_vacuum_report_files(&v, LP_FATE_PLANNED, err) : carry_out(&v, err);
    }
    lp_audit_close(&v.audit);
    lp_sweep_release(&v.sweep);
    lp_listing_release(&v.listing);
    lp_survey_close(&v.survey);
    const double seconds = round(1000 * (lp_clock_elapsed() - started)) / 1000;
    lp_json_set(call->arena, call->result, "seconds", lp_json_real(call->arena, seconds));
    return status;
}

const lp_operation lp_vacuum_operation = {
    .name = "vacuum",
    .summary = "Expire old versions and delete the files that nothing needs",
    .description =
        "Expires the history that is older than the retention, deletes the files that only it "
        "reached, cleans the Delta log and removes orphans. This cannot be undone, so it shows a "
        "preview and asks first; without a terminal it needs --yes or --dry-run. What it deletes "
        "is appended to an audit log in the state folder.",
    .remote_description =
        "Expires the history that is older than the retention, deletes the files that only it "
        "reached, cleans the Delta log and removes orphans. This cannot be undone, so it is only a "
        "preview unless --dry-run is false.",
    .examples =
        (const lp_example[]){
            {"./orders --dry-run", "See what would be deleted, and what follows when"},
            {"sales.orders --catalog sqlite:///catalog.db --retain 30d --keep-last 10 --yes",
             "Keep a month of history, and at least ten versions"},
            {"./orders --retain 0h --force", "Reclaim at once what a compaction replaced"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .rows_column = "files",
    .effect = LP_EFFECT_DESTROYS,
    .remote = true,
    .run = vacuum,
};
