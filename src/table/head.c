/*
 * head.c: telling that a table has not changed, without opening it.
 */
#include <xxhash.h>

#include "base/ascii.h"
#include "catalog/metadata_file.h"
#include "store/location.h"
#include "table/table.h"

typedef struct {
    bool (*counts)(const char *name); /* NULL for every file */
    uint64_t sum;                     /* listings come in no particular order */
    size_t files;
} fingerprint;

static bool is_delta_version(const char *name)
{
    return lp_is_digit(name[0]);
}

/* The size and the time tell a table from one that was made again under the same names. */
static lp_status add_object(void *argument, const lp_object *object, lp_error *err)
{
    fingerprint *print = argument;
    (void)err;
    if (!object->is_folder &&
        (!print->counts || print->counts(lp_location_name(object->location)))) {
        const int64_t facts[] = {object->size, object->modified_ms};
        print->sum += XXH3_64bits_withSeed(object->location, strlen(object->location),
                                           XXH3_64bits(facts, sizeof facts));
        print->files++;
    }
    return LP_OK;
}

static lp_status list_versions(lp_store *store, const char *location, lp_arena *scratch,
                               fingerprint *out, lp_error *err)
{
    static const struct {
        const char *folder;
        bool (*counts)(const char *name);
    } logs[] = {{"_delta_log", is_delta_version}, {"metadata", lp_is_metadata_file}};
    for (size_t i = 0; i < LP_COUNT(logs) && out->files == 0; i++) {
        const char *folder = lp_location_join(scratch, location, logs[i].folder);
        LP_TRY_ALLOC(folder, err);
        out->counts = logs[i].counts;
        LP_TRY(store->ops->list(store, folder, false, add_object, out, err));
    }
    return LP_OK;
}

lp_status lp_table_read_head(lp_store *store, const char *location, uint64_t *out, lp_error *err)
{
    lp_arena scratch = {0};
    fingerprint print = {0};
    lp_status status = list_versions(store, location, &scratch, &print, err);
    lp_arena_release(&scratch);
    if (status == LP_OK && print.files == 0) {
        print.counts = NULL;
        status = store->ops->list(store, location, true, add_object, &print, err);
    }
    *out = print.sum;
    return status;
}
