#include "catalog/pointer.h"

#include "base/random.h"
#include "catalog/metadata_file.h"
#include "catalog/updates.h"

static const char *next_location(const lp_catalog_table *base, const lp_json *next, lp_arena *arena)
{
    int64_t version;
    char uuid[LP_UUID_TEXT_SIZE];
    lp_metadata_file_classify(base->metadata_location, &version);
    const char *name = lp_arena_format(arena, "%05" PRId64 "-%s%s", version + 1, lp_uuid_new(uuid),
                                       lp_metadata_file_suffix(next));
    return lp_metadata_file_locate(next, name, arena);
}

static lp_status commit(lp_catalog *catalog, const lp_catalog_table *base,
                        const lp_catalog_change *change, lp_pointer_swap swap, lp_arena *arena,
                        lp_buffer *body, lp_error *err)
{
    lp_next_metadata next;
    LP_TRY(lp_updates_apply(base, change, arena, &next, err));
    LP_TRY(lp_metadata_file_encode(next.metadata, body, err));
    const char *location = next_location(base, next.metadata, arena);
    LP_TRY_ALLOC(location, err);

    lp_status status =
        lp_metadata_file_write_fresh(catalog->store, location, lp_buffer_bytes(body), err);
    if (status == LP_OK) {
        const lp_catalog_table written = {.metadata_location = location, .metadata = next.metadata};
        status = swap(catalog, base, &written, err);
    }
    if (status == LP_OK) {
        lp_metadata_file_discard(catalog->store, next.obsolete.items, next.obsolete.count);
    } else if (status != LP_OUTCOME_UNKNOWN) {
        lp_metadata_file_discard(catalog->store, &location, 1);
    }
    return status;
}

lp_status lp_pointer_commit(lp_catalog *catalog, const lp_catalog_table *base,
                            const lp_catalog_change *change, lp_pointer_swap swap, lp_error *err)
{
    lp_arena arena = {0};
    lp_buffer body = {0};
    const lp_status status = commit(catalog, base, change, swap, &arena, &body, err);
    lp_buffer_release(&body);
    lp_arena_release(&arena);
    return status;
}
