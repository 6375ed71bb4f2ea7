/*
 * What makes a replacement safe:
 *
 * 1. Each input is live at the head, and is the very file that was read.
 * 2. It has exactly the position deletes and the vector that it was read with.
 * 3. Outputs take the sequence number of the snapshot that was read. So equality deletes up to that
 *    snapshot, which were applied, miss them, and later ones do not.
 * 4. If rows move to another partition, no later equality delete is confined to the one that they
 *    leave, which would lose its hold on them, nor to the one that they enter, which would gain it.
 *
 * These are checked on the head's state and not on each commit since, so they hold whatever other
 * writers recorded of their own changes.
 */
#include "table/iceberg/replace.h"

#include "table/iceberg/delete_index.h"

/* An input, and where the head has it. */
typedef struct {
    const lp_data_file *input;
    lp_replacement *replacement;
    lp_ice_edited *manifest; /* NULL while it has not been found */
    size_t place;
} claim;

typedef struct {
    lp_ice_edit *edit;
    lp_ice_table *table;
    lp_change *change;
    int64_t read_sequence;
    lp_ice_delete_index deletes;
    lp_map claims; /* by location */
} replacer;

static lp_status drop(replacer *r, const claim *c, const char *what_happened, lp_error *err)
{
    if (!c->replacement->conflict) {
        c->replacement->conflict =
            lp_arena_format(&r->table->arena, "%s %s", c->input->location, what_happened);
    }
    return c->replacement->conflict ? LP_OK : lp_no_memory(err);
}

static lp_status claim_inputs(replacer *r, lp_replacement *replacement, lp_error *err)
{
    const lp_file_list *inputs = &replacement->result->replaced;
    claim *claims = LP_NEW(r->edit->arena, claim, inputs->count);
    LP_TRY_ALLOC(claims, err);
    for (size_t i = 0; i < inputs->count; i++) {
        const char *location = inputs->items[i]->location;
        lp_map_entry *entry = lp_map_insert(&r->claims, lp_cursor_of_text(location));
        LP_TRY_ALLOC(entry, err);
        if (entry->value) {
            return lp_fail(err, LP_USAGE, "the change replaces %s twice", location);
        }
        claims[i] = (claim){.input = inputs->items[i], .replacement = replacement};
        entry->value = &claims[i];
    }
    return LP_OK;
}

static bool was_applied(const lp_data_file *input, const lp_delete_file *delete)
{
    for (size_t i = 0; i < input->delete_count; i++) {
        const lp_delete_file *applied = input->deletes[i];
        if (applied->kind == delete->kind && applied->offset == delete->offset &&
            strcmp(applied->location, delete->location) == 0) {
            return true;
        }
    }
    return false;
}

static bool has_same_positions(const lp_data_file *input, const lp_ice_file_list *now)
{
    size_t count_then = 0;
    size_t count_now = 0;
    for (size_t i = 0; i < input->delete_count; i++) {
        count_then += input->deletes[i]->kind != LP_DELETE_EQUALITY;
    }
    for (size_t i = 0; i < now->count; i++) {
        const lp_delete_file *delete = &now->items[i]->delete->file;
        if (delete->kind != LP_DELETE_EQUALITY) {
            count_now++;
            if (!was_applied(input, delete)) {
                return false;
            }
        }
    }
    return count_now == count_then;
}

static lp_status check_input(replacer *r, const claim *c, const lp_ice_file *live, lp_error *err)
{
    const lp_data_file *input = c->input;
    if (c->manifest || live->sequence > r->read_sequence || live->size != input->size ||
        live->partition != input->partition) {
        return drop(r, c, "was added again by another writer", err);
    }
    if (live->first_row_id != input->first_row_id) {
        return drop(r, c, "was given row ids meanwhile", err);
    }
    LP_TRY(lp_ice_delete_index_match(&r->deletes, live, err));
    return has_same_positions(input, &r->deletes.matched)
               ? LP_OK
               : drop(r, c, "had rows deleted by another writer", err);
}

static lp_status find_inputs(replacer *r, lp_ice_edited *manifest, lp_error *err)
{
    const lp_ice_listing *listing = manifest->listing;
    for (size_t i = 0; !listing->manifest.holds_deletes && i < listing->file_count; i++) {
        claim *c = lp_map_get(&r->claims, listing->files[i].location);
        if (c) {
            LP_TRY(check_input(r, c, &listing->files[i], err));
            c->manifest = manifest;
            c->place = i;
        }
    }
    return LP_OK;
}

static bool moves_rows(const lp_task_result *result)
{
    const lp_file_list *sides[] = {&result->replaced, &result->outputs};
    for (size_t side = 0; side < LP_COUNT(sides) && result->outputs.count > 0; side++) {
        for (size_t i = 0; i < sides[side]->count; i++) {
            if (sides[side]->items[i]->partition != result->outputs.items[0]->partition) {
                return true;
            }
        }
    }
    return false;
}

static lp_status check_move(replacer *r, lp_replacement *replacement, lp_error *err)
{
    const lp_file_list *sides[] = {&replacement->result->replaced, &replacement->result->outputs};
    for (size_t side = 0; side < LP_COUNT(sides); side++) {
        for (size_t i = 0; i < sides[side]->count && !replacement->conflict; i++) {
            const lp_ice_file *delete = lp_ice_delete_index_find_confined(
                &r->deletes, sides[side]->items[i]->partition, r->read_sequence);
            if (delete) {
                replacement->conflict = lp_arena_format(
                    &r->table->arena,
                    "another writer added the equality deletes %s to a partition that rows %s",
                    delete->location, side == 0 ? "were leaving" : "were entering");
                LP_TRY_ALLOC(replacement->conflict, err);
            }
        }
    }
    return LP_OK;
}

static lp_status remove_inputs(replacer *r, lp_error *err)
{
    for (size_t i = 0; i < r->edit->manifest_count; i++) {
        LP_TRY(find_inputs(r, &r->edit->manifests[i], err));
    }
    for (size_t i = 0; i < r->claims.count; i++) {
        const claim *c = r->claims.entries[i].value;
        if (!c->manifest) {
            LP_TRY(drop(r, c, "was removed by another writer", err));
        }
    }
    for (size_t i = 0; i < r->claims.count; i++) {
        const claim *c = r->claims.entries[i].value;
        if (c->manifest && !c->replacement->conflict) {
            LP_TRY(lp_ice_edit_remove(r->edit, c->manifest, c->place, err));
        }
    }
    return LP_OK;
}

static lp_status add_outputs(replacer *r, const lp_replacement *replacement, lp_error *err)
{
    const lp_file_list *outputs = &replacement->result->outputs;
    lp_data_file *added = LP_NEW(r->edit->arena, lp_data_file, outputs->count);
    LP_TRY_ALLOC(added, err);
    for (size_t i = 0; i < outputs->count; i++) {
        added[i] = *outputs->items[i];
        added[i].order = added[i].is_ordered ? replacement->order : NULL;
        LP_TRY_ALLOC(LP_PUSH(r->edit->arena, &r->edit->added, &added[i]), err);
    }
    return LP_OK;
}

static lp_status mark_needed_deletes(replacer *r, const lp_ice_edited *manifest, lp_error *err)
{
    const lp_ice_listing *listing = manifest->listing;
    for (size_t i = 0; !listing->manifest.holds_deletes && i < listing->file_count; i++) {
        if (!lp_ice_is_removed(manifest, i)) {
            LP_TRY(lp_ice_delete_index_match(&r->deletes, &listing->files[i], err));
            for (size_t k = 0; k < r->deletes.matched.count; k++) {
                r->deletes.matched.items[k]->delete->is_needed = true;
            }
        }
    }
    return LP_OK;
}

/* Deletes that came after the snapshot we read all stay: the outputs may need them. */
static lp_status remove_dangling_deletes(replacer *r, lp_error *err)
{
    lp_ice_edit *edit = r->edit;
    for (size_t m = 0; m < edit->manifest_count; m++) {
        const lp_ice_listing *listing = edit->manifests[m].listing;
        for (size_t i = 0; listing->manifest.holds_deletes && i < listing->file_count; i++) {
            listing->files[i].delete->is_needed = listing->files[i].sequence > r->read_sequence;
        }
    }
    for (size_t m = 0; m < edit->manifest_count; m++) {
        LP_TRY(mark_needed_deletes(r, &edit->manifests[m], err));
    }
    for (size_t m = 0; m < edit->manifest_count; m++) {
        const lp_ice_listing *listing = edit->manifests[m].listing;
        for (size_t i = 0; listing->manifest.holds_deletes && i < listing->file_count; i++) {
            if (!listing->files[i].delete->is_needed) {
                LP_TRY(lp_ice_edit_remove(edit, &edit->manifests[m], i, err));
            }
        }
    }
    return LP_OK;
}

static lp_status replace(replacer *r, lp_error *err)
{
    const lp_change *change = r->change;
    for (size_t i = 0; i < change->replacement_count; i++) {
        LP_TRY(claim_inputs(r, &change->replacements[i], err));
        if (moves_rows(change->replacements[i].result)) {
            LP_TRY(check_move(r, &change->replacements[i], err));
        }
    }
    LP_TRY(remove_inputs(r, err));
    const char *conflict = NULL;
    for (size_t i = 0; i < change->replacement_count; i++) {
        if (change->replacements[i].conflict) {
            conflict = change->replacements[i].conflict;
        } else {
            LP_TRY(add_outputs(r, &change->replacements[i], err));
        }
    }
    if (lp_ice_edit_rewritten_count(r->edit) > 0) {
        return remove_dangling_deletes(r, err);
    }
    if (r->edit->added.count > 0) {
        return lp_fail(err, LP_USAGE, "the change adds files in place of none");
    }
    return conflict ? lp_fail(err, LP_CONFLICT, "%s", conflict) : LP_OK;
}

lp_status lp_ice_edit_replace(lp_ice_edit *edit, lp_ice_table *table, const lp_ice_metadata *head,
                              const lp_ice_contents *contents, lp_change *change, lp_error *err)
{
    const lp_ice_snapshot *read = table->snapshot;
    if (read && !lp_ice_main_descends_from(head, read->id)) {
        return lp_fail(err, LP_CONFLICT,
                       "snapshot %" PRId64 ", where the work began, is no longer in the table's "
                       "history: it was expired, or the table was rolled back",
                       read->id);
    }
    replacer r = {
        .edit = edit, .table = table, .change = change, .read_sequence = read ? read->sequence : 0};
    edit->added_sequence = r.read_sequence;
    lp_status status = lp_ice_delete_index_build(&r.deletes, head, contents, err);
    if (status == LP_OK) {
        status = replace(&r, err);
    }
    lp_ice_delete_index_release(&r.deletes);
    lp_map_release(&r.claims);
    return status;
}
