/*
 * commit.c: from a change to a new snapshot, on top of whatever other writers commit meanwhile.
 *
 *   load the head -> edit it -> write manifests -> commit -> done
 *         ^                   (or reuse them)        |
 *         +------------------ lost a race -----------+-- no clear answer: look for our snapshot
 *
 * 1. Every attempt checks the change anew, against the very state that it commits on top of.
 * 2. All attempts use one snapshot id, by which the commit is recognised.
 * 3. Once an attempt has had no clear answer, nothing that it wrote is deleted, and the commit
 *    ends as done or as unknown.
 */
#include <strings.h>

#include "base/clock.h"
#include "table/iceberg/alter.h"
#include "table/iceberg/history.h"
#include "table/iceberg/repack.h"
#include "table/iceberg/replace.h"
#include "table/iceberg/snapshot.h"
#include "table/iceberg/stamp.h"
#include "table/iceberg/summary.h"
#include "table/iceberg/tidy.h"
#include "table/iceberg/vacuum.h"

/*
 * Iceberg's usual four retries would let a busy table defeat us. A retry costs a manifest list,
 * so we make many, and soon.
 */
enum { LEAST_RETRIES = 100, FIRST_WAIT_MS = 5, LONGEST_WAIT_MS = 400, SEARCHES = 4 };

/* A replace also tidies a group's manifests when they total no more than this many full ones. */
enum { CHEAP_TIDY_MANIFESTS = 2 };

typedef struct {
    lp_ice_table *table;
    lp_change *change;
    lp_commit_result *result;
    lp_ice_metadata head;
    lp_arena arena; /* of the current attempt */

    lp_ice_repack repack;
    lp_ice_edit repacked; /* what its manifests were written for; zero before that */
    lp_arena repacked_arena;
    bool may_have_landed;
} committer;

static bool is_same_table(const lp_ice_metadata *opened, const lp_ice_metadata *head)
{
    return !opened->uuid || (head->uuid && strcasecmp(opened->uuid, head->uuid) == 0);
}

static lp_status load_head(committer *c, lp_error *err)
{
    lp_ice_metadata_release(&c->head);
    return lp_ice_metadata_load(c->table->catalog, c->table->metadata.stored.name, &c->head, err);
}

lp_status lp_ice_check_head(const lp_ice_metadata *opened, const lp_ice_metadata *head,
                            lp_error *err)
{
    if (!is_same_table(opened, head)) {
        return lp_fail(err, LP_CONFLICT,
                       "the table was dropped and made again meanwhile: its table-uuid changed");
    }
    if (head->format_version != opened->format_version) {
        return lp_fail(err, LP_CONFLICT,
                       "the table's format-version changed from %d to %d meanwhile",
                       opened->format_version, head->format_version);
    }
    return LP_OK;
}

static lp_status plan_edit(committer *c, lp_ice_edit *edit, lp_error *err)
{
    lp_ice_contents contents;
    int64_t target_size;
    LP_TRY(lp_ice_check_head(&c->table->metadata, &c->head, err));
    LP_TRY(lp_ice_check_stamps(c->change, &c->table->metadata, &c->head, err));
    LP_TRY(lp_ice_inventory_load(&c->table->inventory, &c->head, c->head.current, &c->arena,
                                 &contents, err));
    LP_TRY(lp_ice_gate(&c->head, &contents, err));
    LP_TRY(lp_ice_manifest_target_size(&c->head, &target_size, err));
    LP_TRY(lp_ice_edit_start(edit, &contents, &c->arena, err));
    if (c->change->kind == LP_CHANGE_APPEND) {
        edit->operation = "append";
        edit->added = c->change->appended;
        return LP_OK;
    }
    /* Incremental readers skip a replace. */
    edit->operation = c->change->kind == LP_CHANGE_DROP ? "delete" : "replace";
    if (c->change->kind == LP_CHANGE_TIDY) {
        return lp_ice_edit_tidy(edit, target_size, INT64_MAX, err);
    }
    LP_TRY(lp_ice_edit_replace(edit, c->table, &c->head, &contents, c->change, err));
    if (c->change->kind == LP_CHANGE_DROP && edit->added.count > 0) {
        edit->operation = "overwrite";
    }
    return lp_ice_edit_rewritten_count(edit) == 0
               ? LP_OK
               : lp_ice_edit_tidy(edit, target_size, CHEAP_TIDY_MANIFESTS * target_size, err);
}

static void drop_manifests(committer *c)
{
    if (c->may_have_landed) {
        c->repack.manifests = (lp_ice_manifests){0};
    }
    lp_ice_repack_discard(&c->repack);
    c->repacked = (lp_ice_edit){0};
    lp_arena_release(&c->repacked_arena);
}

static lp_status provide_manifests(committer *c, lp_ice_edit *edit, lp_error *err)
{
    bool adopted = false;
    if (c->repacked.operation) {
        LP_TRY(lp_ice_edit_adopt(edit, &c->repacked, &adopted, err));
    }
    if (adopted) {
        return LP_OK;
    }
    drop_manifests(c);
    LP_TRY(lp_ice_repack_write(&c->repack, &c->head, edit, err));
    c->repacked = *edit;
    lp_arena_adopt(&c->repacked_arena, &c->arena);
    return LP_OK;
}

/* Newest first, as other writers order them. */
static lp_status list_manifests(committer *c, const lp_ice_edit *edit, lp_ice_manifests *out,
                                lp_error *err)
{
    for (size_t i = c->repack.manifests.count; i-- > 0;) {
        LP_TRY_ALLOC(LP_PUSH(&c->arena, out, c->repack.manifests.items[i]), err);
    }
    for (size_t i = edit->manifest_count; i-- > 0;) {
        const lp_ice_edited *manifest = &edit->manifests[i];
        if (!manifest->is_rewritten && manifest->listing->file_count > 0) {
            LP_TRY_ALLOC(LP_PUSH(&c->arena, out, manifest->listing->manifest), err);
        }
    }
    return LP_OK;
}

static void report(committer *c, const lp_ice_summary *summary)
{
    lp_commit_result *result = c->result;
    result->changed = true;
    result->version = c->repack.snapshot_id;
    result->delete_files_removed = summary->removed.delete_files;
    result->metadata_files_removed = summary->manifests_replaced;
    result->metadata_files_added = (int64_t)c->repack.manifests.count;
}

/* Sets `*was_sent` once the status is the catalog's answer, and no verdict on the change. */
static lp_status attempt(committer *c, bool *was_sent, lp_error *err)
{
    lp_ice_edit edit;
    lp_arena_release(&c->arena);
    LP_TRY(load_head(c, err));
    LP_TRY(plan_edit(c, &edit, err));
    if (edit.added.count == 0 && lp_ice_edit_rewritten_count(&edit) == 0 &&
        !c->change->stamp.name) {
        const int64_t version = c->head.current ? c->head.current->id : LP_VERSION_NONE;
        *c->result = (lp_commit_result){.version = version, .attempts = c->result->attempts};
        return LP_OK;
    }
    lp_ice_summary summary;
    lp_ice_manifests manifests = {0};
    LP_TRY(provide_manifests(c, &edit, err));
    LP_TRY(list_manifests(c, &edit, &manifests, err));
    LP_TRY(lp_ice_summary_count(&edit, &summary, err));
    if (c->change->kind != LP_CHANGE_APPEND && summary.added.records > summary.removed.records) {
        return lp_fail(err, LP_CORRUPT,
                       "the new files have %" PRId64 " rows, but the table records %" PRId64
                       " for those that they replace",
                       summary.added.records, summary.removed.records);
    }
    report(c, &summary);
    lp_json *json = lp_ice_summary_to_json(&summary, edit.operation, c->repack.manifests.count,
                                           &c->change->parameters, &c->arena);
    *was_sent = true;
    return lp_ice_snapshot_commit(c->table->catalog, &c->head, c->repack.snapshot_id, json,
                                  c->change->stamp, &manifests, &c->arena, err);
}

/*
 * Looks for an attempt that had no clear answer. LP_OK if it landed. LP_CONFLICT if it cannot have:
 * main has moved on from its parent by other snapshots, all of which we can see.
 */
static lp_status search(committer *c)
{
    const int64_t parent_id = c->head.current ? c->head.current->id : LP_ICE_NONE;
    for (int tries = 0; tries < SEARCHES; tries++) {
        lp_error ignored;
        if (tries > 0) {
            lp_clock_back_off(tries, LONGEST_WAIT_MS / 8, LONGEST_WAIT_MS);
        }
        if (load_head(c, &ignored) != LP_OK) {
            continue;
        }
        const lp_ice_metadata *head = &c->head;
        if (lp_ice_find_snapshot(head, c->repack.snapshot_id)) {
            return LP_OK;
        }
        if (!is_same_table(&c->table->metadata, head)) {
            c->may_have_landed = false; /* if it did, then in a table that is gone */
            return LP_CONFLICT;
        }
        if (head->current && head->current->id != parent_id &&
            lp_ice_main_descends_from(head, parent_id)) {
            return LP_CONFLICT;
        }
    }
    return LP_OUTCOME_UNKNOWN;
}

static lp_status attempt_until_settled(committer *c, lp_error *err)
{
    const lp_properties *properties = &c->table->metadata.properties;
    int64_t retries = 0;
    int64_t wait_ms = LONGEST_WAIT_MS;
    LP_TRY(lp_properties_integer(properties, LP_ICE_RETRIES, &retries, err));
    LP_TRY(lp_properties_integer(properties, LP_ICE_LONGEST_WAIT, &wait_ms, err));
    for (;;) {
        bool was_sent = false;
        lp_status status = attempt(c, &was_sent, err);
        c->result->attempts++;
        if (status == LP_OUTCOME_UNKNOWN) {
            c->may_have_landed = true;
            status = search(c);
        }
        if (status != LP_CONFLICT || !was_sent) {
            return status;
        }
        if (c->result->attempts > LP_MAX(retries, LEAST_RETRIES)) {
            return lp_fail(err, LP_CONFLICT, "other writers won %d attempts in a row",
                           c->result->attempts);
        }
        lp_clock_back_off(c->result->attempts - 1, FIRST_WAIT_MS, LP_MIN(wait_ms, LONGEST_WAIT_MS));
    }
}

lp_status lp_ice_commit(lp_table *base, lp_change *change, lp_commit_result *out, lp_error *err)
{
    lp_ice_table *table = lp_ice_table_of(base);
    *out = (lp_commit_result){0};
    LP_TRY(lp_table_check_commits(base, err));
    if (change->kind == LP_CHANGE_RESTORE) {
        return lp_ice_restore(table, change, out, err);
    }
    if (change->kind == LP_CHANGE_EXPIRE || change->kind == LP_CHANGE_VACUUMED) {
        return lp_ice_expire(table, change, out, err);
    }
    if (change->kind == LP_CHANGE_ALTER) {
        return lp_ice_alter(table, change->alteration, out, err);
    }
    for (size_t i = 0; i < change->replacement_count; i++) {
        change->replacements[i].conflict = NULL;
    }
    committer c = {
        .table = table,
        .change = change,
        .result = out,
        .repack = {.context = base->context,
                   .store = base->store,
                   .snapshot_id = lp_ice_new_snapshot_id(&table->metadata)},
    };
    lp_status status = attempt_until_settled(&c, err);
    if (status != LP_OK) {
        *out = (lp_commit_result){.version = base->version, .attempts = out->attempts};
        status = c.may_have_landed ? LP_OUTCOME_UNKNOWN : status;
        lp_error_note(err, "committing snapshot %" PRId64, c.repack.snapshot_id);
    }
    c.may_have_landed |= out->changed;
    drop_manifests(&c);
    lp_ice_metadata_release(&c.head);
    lp_arena_release(&c.arena);
    return status;
}
