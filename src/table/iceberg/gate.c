/*
 * gate.c: the tables that we refuse to change.
 */
#include "table/iceberg/state.h"
#include "table/iceberg/tidy.h"

lp_status lp_ice_check_metadata(const lp_ice_metadata *metadata, lp_error *err)
{
    if (metadata->stored.read_only) {
        return lp_fail(err, LP_REFUSED, "cannot change the Iceberg table %s: %s",
                       metadata->stored.name, metadata->stored.read_only);
    }
    if (lp_properties_get(&metadata->properties, "encryption.key-id")) {
        return lp_fail(err, LP_REFUSED,
                       "encrypted tables are not supported: encryption.key-id is set");
    }
    if (lp_json_count(lp_json_get(metadata->stored.metadata, "encryption-keys")) > 0) {
        return lp_fail(err, LP_REFUSED,
                       "encrypted tables are not supported: it has encryption-keys");
    }
    if (metadata->default_spec->unsupported) {
        return lp_fail(err, LP_REFUSED, "%s", metadata->default_spec->unsupported);
    }
    int64_t number; /* settings that are needed later must not fail a finished rewrite */
    LP_TRY(lp_properties_integer(&metadata->properties, LP_ICE_RETRIES, &number, err));
    LP_TRY(lp_properties_integer(&metadata->properties, LP_ICE_LONGEST_WAIT, &number, err));
    LP_TRY(lp_properties_size(&metadata->properties, LP_ICE_TARGET_FILE_SIZE, &number, err));
    return lp_ice_manifest_target_size(metadata, &number, err);
}

lp_status lp_ice_gate(const lp_ice_metadata *metadata, const lp_ice_contents *contents,
                      lp_error *err)
{
    LP_TRY(lp_ice_check_metadata(metadata, err));
    for (size_t i = 0; i < contents->count; i++) {
        const lp_ice_listing *listing = contents->items[i];
        const lp_ice_spec *spec = lp_ice_find_spec(metadata, listing->manifest.spec_id);
        if (listing->has_encrypted_files) {
            return lp_fail(err, LP_REFUSED,
                           "encrypted tables are not supported: files in %s have key_metadata",
                           listing->manifest.location);
        }
        if (spec && spec->unsupported && listing->file_count > 0) {
            return lp_fail(err, LP_REFUSED, "%s", spec->unsupported);
        }
    }
    return LP_OK;
}

/* Readers return such a file's rows twice, while a commit can only remove it by name. */
static lp_status check_listed_once(const lp_ice_contents *contents, lp_map *seen, lp_error *err)
{
    for (size_t m = 0; m < contents->count; m++) {
        const lp_ice_listing *listing = contents->items[m];
        for (size_t i = 0; !listing->manifest.holds_deletes && i < listing->file_count; i++) {
            const char *location = listing->files[i].location;
            const size_t before = seen->count;
            LP_TRY_ALLOC(lp_map_insert(seen, lp_cursor_of_text(location)), err);
            if (seen->count == before) {
                return lp_fail(err, LP_REFUSED,
                               "the table lists the data file %s twice, which Iceberg forbids",
                               location);
            }
        }
    }
    return LP_OK;
}

lp_status lp_ice_check_writable(lp_table *base, lp_error *err)
{
    lp_ice_table *table = lp_ice_table_of(base);
    /* This comes first, since the manifests of a table that it refuses may not be readable. */
    LP_TRY(lp_ice_check_metadata(&table->metadata, err));
    LP_TRY(lp_ice_load_contents(table, err));
    LP_TRY(lp_ice_gate(&table->metadata, &table->contents, err));
    lp_map seen = {0};
    const lp_status status = check_listed_once(&table->contents, &seen, err);
    lp_map_release(&seen);
    return status;
}
