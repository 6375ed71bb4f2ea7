#include "table/neighbours.h"

#include "catalog/metadata_file.h"
#include "store/location.h"
#include "table/iceberg/iceberg.h"

/* A table is known by a file directly in a folder of this name, at the table's root. */
typedef struct {
    const char *folder;
    bool (*is_proof)(const char *key); /* NULL if any file is */
    const char *what;
    const char *reason;
} marker;

enum { ICEBERG };

static const marker MARKERS[] = {
    [ICEBERG] = {"/metadata", lp_is_metadata_file, "an Iceberg table", "another table (Iceberg)"},
    {"/_delta_log", NULL, "a Delta table", "another table (Delta)"},
    {"/.hoodie", NULL, "a Hudi table", "another table (Hudi)"},
    {"/_spark_metadata", NULL, "a Spark stream's output", "a Spark stream's output"},
};

static lp_cursor folder_of(const char *key)
{
    const char *name = lp_location_name(key);
    return lp_cursor_of(key, (size_t)(name - key) - (name > key));
}

static const marker *find_marker(const char *key)
{
    const lp_cursor folder = folder_of(key);
    for (size_t i = 0; i < LP_COUNT(MARKERS); i++) {
        const size_t length = strlen(MARKERS[i].folder);
        if (folder.len >= length &&
            memcmp(key + folder.len - length, MARKERS[i].folder, length) == 0) {
            return !MARKERS[i].is_proof || MARKERS[i].is_proof(key) ? &MARKERS[i] : NULL;
        }
    }
    return NULL;
}

static lp_status keep_reached(lp_table *twin, lp_survey *reached, lp_survey *survey, lp_error *err)
{
    LP_TRY(twin->ops->survey(twin, reached, err));
    for (size_t i = 0; i < reached->references.count; i++) {
        const lp_reference *file = lp_survey_at(reached, i);
        LP_TRY(lp_survey_add(survey, file->location, file->kind, LP_FOREVER, NULL, err));
    }
    return lp_survey_note(survey, err,
                          "the folder also holds Iceberg metadata: every file that its snapshots "
                          "reach is kept");
}

static lp_status keep_iceberg_view(lp_table *table, lp_survey *survey, lp_error *err)
{
    lp_table *twin;
    lp_status status =
        lp_iceberg_open_path(table->context, table->store, table->location, &twin, err);
    if (status == LP_CORRUPT) { /* no engine reads the table's files through that */
        return lp_survey_note(survey, err,
                              "the folder also holds Iceberg metadata, which protects no data file "
                              "since it cannot be read: %s",
                              err->message);
    }
    const lp_retention everything = {.expiry = LP_EXPIRY_NONE};
    lp_survey reached = {0};
    if (status == LP_OK) {
        status = lp_survey_open(&reached, table->store, table->location, &everything, err);
    }
    if (status == LP_OK) {
        status = keep_reached(twin, &reached, survey, err);
    }
    if (status != LP_OK) {
        lp_error_note(err, "finding what the Iceberg metadata in the table's folder needs");
    }
    lp_survey_close(&reached);
    lp_table_close(twin);
    return status;
}

static lp_status note_neighbour(lp_table *table, const marker *found, lp_cursor folder,
                                lp_survey *survey, lp_error *err)
{
    const lp_cursor root = lp_cursor_of(folder.data, folder.len - strlen(found->folder));
    if (root.len > strlen(survey->identifier.root)) {
        return lp_survey_add_foreign(survey, root, found->reason, err);
    }
    if (found != &MARKERS[ICEBERG]) {
        return lp_fail(err, LP_REFUSED,
                       "%s is also %s, which may need the same files: it has a %s folder. If that "
                       "is only a remnant, move it away",
                       table->location, found->what, found->folder + 1);
    }
    if (table->ops->check_ownership) {
        return LP_OK; /* the format tells its own metadata from another table's */
    }
    LP_TRY(lp_survey_add_foreign(survey, folder, "Iceberg metadata", err));
    return keep_iceberg_view(table, survey, err);
}

/* `folders` gains each marker's folder, with a NULL value if it is the table's own. */
static lp_status find_markers(const lp_listing *listing, const lp_survey *survey, lp_map *folders,
                              lp_error *err)
{
    for (size_t i = 0; i < listing->files.count; i++) {
        const char *key = lp_listing_at(listing, i)->key;
        const marker *found = find_marker(key);
        if (!found) {
            continue;
        }
        const size_t before = folders->count;
        lp_map_entry *entry = lp_map_insert(folders, folder_of(key));
        LP_TRY_ALLOC(entry, err);
        if (lp_survey_find(survey, key)) {
            entry->value = NULL;
        } else if (folders->count > before) {
            entry->value = (void *)found;
        }
    }
    return LP_OK;
}

/* Listings do not follow links, so a link with a marker's name must be taken at its word. */
static lp_status note_linked_markers(const lp_listing *listing, lp_survey *survey, lp_error *err)
{
    for (size_t i = 0; i < listing->files.count; i++) {
        const char *key = lp_listing_at(listing, i)->key;
        for (size_t k = 0; lp_listing_at(listing, i)->is_link && k < LP_COUNT(MARKERS); k++) {
            const lp_cursor root = folder_of(key);
            if (lp_ends_with(key, MARKERS[k].folder) &&
                root.len > strlen(survey->identifier.root)) {
                LP_TRY(lp_survey_add_foreign(survey, root, MARKERS[k].reason, err));
            }
        }
    }
    return LP_OK;
}

lp_status lp_survey_neighbours(lp_table *table, const lp_listing *listing, lp_survey *survey,
                               lp_error *err)
{
    LP_TRY(note_linked_markers(listing, survey, err));
    lp_map folders = {0};
    lp_status status = find_markers(listing, survey, &folders, err);
    for (size_t i = 0; status == LP_OK && i < folders.count; i++) {
        const lp_map_entry *entry = &folders.entries[i];
        if (entry->value) {
            status = note_neighbour(table, entry->value, entry->key, survey, err);
        }
    }
    lp_map_release(&folders);
    if (status == LP_OK && table->ops->check_ownership) {
        status = table->ops->check_ownership(table, listing, survey, err);
    }
    return status;
}
