#include "table/iceberg/first_snapshot.h"

#include "catalog/metadata_file.h"
#include "catalog/updates.h"
#include "table/iceberg/iceberg.h"
#include "table/iceberg/state.h"

static const char NAME[] = "the new table";

static lp_status load(lp_catalog *catalog, const char *name, lp_arena *arena, lp_catalog_table *out,
                      lp_error *err)
{
    (void)name;
    *out =
        (lp_catalog_table){.name = NAME,
                           .metadata_location = NAME,
                           .metadata = lp_json_clone(arena, ((lp_ice_draft *)catalog)->metadata)};
    return out->metadata ? LP_OK : lp_no_memory(err);
}

static lp_status commit(lp_catalog *catalog, const lp_catalog_table *base,
                        const lp_catalog_change *change, lp_error *err)
{
    lp_ice_draft *draft = (lp_ice_draft *)catalog;
    lp_next_metadata next;
    LP_TRY(lp_updates_apply(base, change, draft->arena, &next, err));
    lp_json_remove(next.metadata, "metadata-log"); /* no file holds the state before */
    lp_json *kept = lp_json_clone(draft->arena, next.metadata);
    LP_TRY_ALLOC(kept, err);
    draft->metadata = kept;
    return LP_OK;
}

lp_ice_draft lp_ice_draft_of(lp_context *context, lp_store *store, lp_json *metadata,
                             lp_arena *arena)
{
    static const lp_catalog_ops ops = {.load = load, .commit = commit};
    return (lp_ice_draft){{.ops = &ops, .store = store, .context = context}, metadata, arena};
}

static lp_status open_draft(lp_ice_draft *draft, lp_table **out, lp_error *err)
{
    lp_catalog *catalog = &draft->catalog;
    return lp_iceberg_open_name(catalog->context, catalog->store, catalog, NAME, out, err);
}

lp_status lp_ice_draft_add(lp_ice_draft *draft, const lp_file_list *files, lp_error *err)
{
    lp_table *table;
    LP_TRY(open_draft(draft, &table, err));
    lp_change change = {.kind = LP_CHANGE_APPEND, .appended = *files};
    lp_commit_result result;
    const lp_status status = table->ops->commit(table, &change, &result, err);
    lp_table_close(table);
    return status;
}

void lp_ice_draft_discard(lp_ice_draft *draft)
{
    lp_table *base;
    lp_error ignored;
    if (open_draft(draft, &base, &ignored) != LP_OK) {
        return;
    }
    lp_ice_table *table = lp_ice_table_of(base);
    if (table->snapshot && lp_ice_load_contents(table, &ignored) == LP_OK) {
        for (size_t i = 0; i < table->contents.count; i++) {
            lp_metadata_file_discard(base->store, &table->contents.items[i]->manifest.location, 1);
        }
        lp_metadata_file_discard(base->store, &table->snapshot->manifest_list, 1);
    }
    lp_table_close(base);
}
