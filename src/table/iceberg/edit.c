#include "table/iceberg/edit.h"

lp_status lp_ice_edit_start(lp_ice_edit *edit, const lp_ice_contents *contents, lp_arena *arena,
                            lp_error *err)
{
    *edit = (lp_ice_edit){
        .arena = arena, .manifest_count = contents->count, .added_sequence = LP_ICE_NONE};
    LP_TRY_ALLOC(edit->manifests = LP_NEW(arena, lp_ice_edited, contents->count), err);
    for (size_t i = 0; i < contents->count; i++) {
        edit->manifests[i].listing = contents->items[i];
    }
    return LP_OK;
}

lp_status lp_ice_edit_remove(lp_ice_edit *edit, lp_ice_edited *manifest, size_t file, lp_error *err)
{
    if (!manifest->removed) {
        manifest->removed = LP_NEW(edit->arena, bool, manifest->listing->file_count);
        LP_TRY_ALLOC(manifest->removed, err);
    }
    manifest->removed[file] = true;
    manifest->is_rewritten = true;
    return LP_OK;
}

static bool add_group(lp_ice_groups *groups, lp_arena *arena, lp_ice_group group)
{
    for (size_t i = 0; i < groups->count; i++) {
        if (groups->items[i].spec_id == group.spec_id &&
            groups->items[i].holds_deletes == group.holds_deletes) {
            return true;
        }
    }
    return LP_PUSH(arena, groups, group);
}

lp_status lp_ice_edit_groups(const lp_ice_edit *edit, lp_ice_groups *out, lp_error *err)
{
    *out = (lp_ice_groups){0};
    for (size_t i = 0; i < edit->manifest_count; i++) {
        const lp_ice_manifest *manifest = &edit->manifests[i].listing->manifest;
        const lp_ice_group group = {manifest->spec_id, manifest->holds_deletes};
        LP_TRY_ALLOC(add_group(out, edit->arena, group), err);
    }
    for (size_t i = 0; i < edit->added.count; i++) {
        const lp_ice_group group = {edit->added.items[i]->partition->spec->id, false};
        LP_TRY_ALLOC(add_group(out, edit->arena, group), err);
    }
    return LP_OK;
}

size_t lp_ice_edit_rewritten_count(const lp_ice_edit *edit)
{
    size_t count = 0;
    for (size_t i = 0; i < edit->manifest_count; i++) {
        count += edit->manifests[i].is_rewritten;
    }
    return count;
}

static bool removes_the_same(const lp_ice_edited *now, const lp_ice_edited *before)
{
    if (!before || !now->removed || !before->removed) {
        return !now->removed && !(before && before->removed);
    }
    return memcmp(now->removed, before->removed, now->listing->file_count) == 0;
}

/* `rewritten` maps locations to the manifests that the earlier edit rewrote. */
static bool is_served(const lp_ice_edit *edit, const lp_map *rewritten)
{
    size_t found = 0;
    for (size_t i = 0; i < edit->manifest_count; i++) {
        const lp_ice_edited *now = &edit->manifests[i];
        const lp_ice_edited *before = lp_map_get(rewritten, now->listing->manifest.location);
        if ((before && before->listing != now->listing) || !removes_the_same(now, before)) {
            return false;
        }
        found += before != NULL;
    }
    return found == rewritten->count;
}

static lp_status index_rewritten(const lp_ice_edit *edit, lp_map *out, lp_error *err)
{
    for (size_t i = 0; i < edit->manifest_count; i++) {
        lp_ice_edited *manifest = &edit->manifests[i];
        if (manifest->is_rewritten) {
            lp_map_entry *entry =
                lp_map_insert(out, lp_cursor_of_text(manifest->listing->manifest.location));
            LP_TRY_ALLOC(entry, err);
            entry->value = manifest;
        }
    }
    return LP_OK;
}

lp_status lp_ice_edit_adopt(lp_ice_edit *edit, const lp_ice_edit *earlier, bool *adopted,
                            lp_error *err)
{
    lp_map rewritten = {0};
    const lp_status status = index_rewritten(earlier, &rewritten, err);
    /* Retries only ever drop new files, so equal counts mean the same files. */
    *adopted =
        status == LP_OK && edit->added.count == earlier->added.count && is_served(edit, &rewritten);
    for (size_t i = 0; *adopted && i < edit->manifest_count; i++) {
        lp_ice_edited *manifest = &edit->manifests[i];
        manifest->is_rewritten = lp_map_get(&rewritten, manifest->listing->manifest.location);
    }
    lp_map_release(&rewritten);
    return status;
}
