#include "state/datasets.h"

#include <stdlib.h>
#include <unistd.h>
#include <xxhash.h>

#include "state/folder.h"

uint64_t lp_dataset_hash(lp_cursor bytes)
{
    return XXH3_64bits(bytes.data, bytes.len);
}

/* What we cannot mark as stale, we must not trust. `*out` is NULL if there is no database. */
static lp_status open_existing(lp_database **out, lp_error *err)
{
    lp_arena scratch = {0};
    const char *folder;
    lp_status status = lp_database_open(false, out, err);
    if (status != LP_OK) {
        *out = NULL;
        return status == LP_NOT_FOUND ? LP_OK : status;
    }
    status = lp_state_folder(&scratch, &folder, err);
    if (status == LP_OK && access(folder, W_OK) != 0) {
        status = lp_fail(err, LP_IO, "the state folder %s cannot be written", folder);
    }
    lp_arena_release(&scratch);
    if (status != LP_OK) {
        lp_database_close(*out);
        *out = NULL;
    }
    return status;
}

/* ---- Loading ---- */

static lp_status read_row(lp_statement *query, lp_saved_dataset *saved, lp_error *err)
{
    enum { ID, ENCODING, STAMP, REFRESHED, EXPIRE_AFTER, GENERATION, IS_STALE, HASH, OUTLINE };
    lp_dataset *dataset = &saved->dataset;
    const int64_t encoding = lp_statement_integer(query, ENCODING);
    if (encoding != LP_DATASET_ENCODING) {
        return lp_fail(err, LP_REFUSED,
                       "the metadata of %s has encoding %" PRId64 ", and this lakepack knows %d: "
                       "upgrade it, or run `refresh --forget`",
                       dataset->location, encoding, LP_DATASET_ENCODING);
    }
    const lp_cursor outline = lp_statement_bytes(query, OUTLINE);
    const bool is_whole = (int64_t)lp_dataset_hash(outline) == lp_statement_integer(query, HASH);
    saved->id = lp_statement_integer(query, ID);
    dataset->stamp = lp_arena_copy(&saved->arena, lp_statement_bytes(query, STAMP));
    dataset->refreshed_ms = lp_statement_integer(query, REFRESHED);
    dataset->expire_after_ms = lp_statement_integer(query, EXPIRE_AFTER);
    dataset->generation = lp_statement_integer(query, GENERATION);
    dataset->is_stale = lp_statement_integer(query, IS_STALE);
    dataset->outline.data = (const uint8_t *)lp_arena_copy(&saved->arena, outline);
    dataset->outline.len = is_whole ? outline.len : 0;
    LP_TRY_ALLOC(dataset->stamp && dataset->outline.data, err);
    return LP_OK;
}

static lp_status load(lp_saved_dataset *saved, const char *location, bool is_declared,
                      lp_error *err)
{
    saved->dataset = (lp_dataset){.location = lp_arena_text(&saved->arena, location),
                                  .is_declared = is_declared};
    LP_TRY_ALLOC(saved->dataset.location, err);
    LP_TRY(open_existing(&saved->database, err));
    if (!saved->database) {
        return LP_OK;
    }
    LP_TRY(lp_database_begin(saved->database, LP_DATABASE_READS, err));
    lp_statement query = lp_statement_prepare(
        saved->database,
        "SELECT id, encoding, stamp, refreshed_ms, expire_after_ms, generation, is_stale,"
        " outline_hash, outline FROM datasets WHERE location = ? AND is_declared = ?");
    lp_statement_bind_text(&query, location);
    lp_statement_bind_integer(&query, is_declared);
    const lp_status status = lp_statement_step(&query) ? read_row(&query, saved, err) : LP_OK;
    LP_TRY(lp_statement_end(&query, err));
    return status;
}

lp_status lp_dataset_load(const char *location, bool is_declared, lp_saved_dataset **out,
                          lp_error *err)
{
    LP_TRY_ALLOC(*out = lp_alloc_zeroed(1, sizeof **out), err);
    const lp_status status = load(*out, location, is_declared, err);
    if (status != LP_OK || !(*out)->dataset.stamp) {
        lp_dataset_close(*out);
        *out = NULL;
    }
    return status;
}

lp_status lp_dataset_read_page(lp_saved_dataset *saved, uint64_t hash, lp_buffer *out,
                               lp_error *err)
{
    lp_statement query = lp_statement_prepare(
        saved->database, "SELECT bytes FROM dataset_pages WHERE dataset = ? AND hash = ?");
    lp_statement_bind_integer(&query, saved->id);
    lp_statement_bind_integer(&query, (int64_t)hash);
    const lp_cursor bytes =
        lp_statement_step(&query) ? lp_statement_bytes(&query, 0) : (lp_cursor){0};
    const bool is_whole = lp_dataset_hash(bytes) == hash;
    lp_buffer_append(out, bytes.data, bytes.len);
    LP_TRY(lp_statement_end(&query, err));
    if (!is_whole) {
        return lp_fail(err, LP_CORRUPT, "the saved metadata of %s is damaged",
                       saved->dataset.location);
    }
    return lp_buffer_check(out, err);
}

void lp_dataset_close(lp_saved_dataset *saved)
{
    if (saved) {
        lp_database_close(saved->database);
        lp_arena_release(&saved->arena);
        lp_free(saved);
    }
}

/* ---- Saving ---- */

static lp_status save_row(lp_database *database, const lp_dataset *dataset, int64_t *id,
                          lp_error *err)
{
    lp_statement upsert = lp_statement_prepare(
        database,
        "INSERT INTO datasets (location, is_declared, alias, encoding, stamp, refreshed_ms,"
        " expire_after_ms, generation, is_stale, outline_hash, outline)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (location, is_declared) DO UPDATE "
        "SET"
        " alias = coalesce(excluded.alias, alias), encoding = excluded.encoding,"
        " stamp = excluded.stamp, refreshed_ms = excluded.refreshed_ms,"
        " expire_after_ms = excluded.expire_after_ms,"
        " is_stale = excluded.is_stale OR generation != excluded.generation,"
        " outline_hash = excluded.outline_hash, outline = excluded.outline RETURNING id");
    lp_statement_bind_text(&upsert, dataset->location);
    lp_statement_bind_integer(&upsert, dataset->is_declared);
    lp_statement_bind_text(&upsert, dataset->alias);
    lp_statement_bind_integer(&upsert, LP_DATASET_ENCODING);
    lp_statement_bind_text(&upsert, dataset->stamp);
    lp_statement_bind_integer(&upsert, dataset->refreshed_ms);
    lp_statement_bind_integer(&upsert, dataset->expire_after_ms);
    lp_statement_bind_integer(&upsert, dataset->generation);
    lp_statement_bind_integer(&upsert, dataset->is_stale);
    lp_statement_bind_integer(&upsert, (int64_t)lp_dataset_hash(dataset->outline));
    lp_statement_bind_bytes(&upsert, dataset->outline);
    *id = lp_statement_step(&upsert) ? lp_statement_integer(&upsert, 0) : 0;
    return lp_statement_end(&upsert, err);
}

static int compare_hashes(const void *a, const void *b)
{
    const uint64_t first = lp_load_u64(a);
    const uint64_t second = lp_load_u64(b);
    return (first > second) - (first < second);
}

/* `unwanted` gains the hashes of the stored pages that are not among the sorted `wanted`. */
static lp_status find_unwanted(lp_database *database, int64_t id, const lp_buffer *wanted,
                               lp_buffer *unwanted, lp_error *err)
{
    lp_statement query =
        lp_statement_prepare(database, "SELECT hash FROM dataset_pages WHERE dataset = ?");
    lp_statement_bind_integer(&query, id);
    while (lp_statement_step(&query)) {
        const int64_t hash = lp_statement_integer(&query, 0);
        if (!bsearch(&hash, wanted->data, wanted->len / sizeof hash, sizeof hash, compare_hashes)) {
            lp_buffer_append(unwanted, &hash, sizeof hash);
        }
    }
    LP_TRY(lp_statement_end(&query, err));
    return lp_buffer_check(unwanted, err);
}

static lp_status delete_pages(lp_database *database, int64_t id, lp_cursor hashes, lp_error *err)
{
    lp_statement drop =
        lp_statement_prepare(database, "DELETE FROM dataset_pages WHERE dataset = ? AND hash = ?");
    for (size_t at = 0; at < hashes.len; at += sizeof(uint64_t)) {
        lp_statement_bind_integer(&drop, id);
        lp_statement_bind_integer(&drop, (int64_t)lp_load_u64(hashes.data + at));
        lp_statement_step(&drop);
        lp_statement_reset(&drop);
    }
    return lp_statement_end(&drop, err);
}

static lp_status drop_unwanted(lp_database *database, int64_t id, const lp_dataset_pages *pages,
                               lp_error *err)
{
    lp_buffer wanted = {0};
    lp_buffer unwanted = {0};
    lp_buffer_append(&wanted, pages->hashes, pages->count * sizeof(uint64_t));
    lp_status status = lp_buffer_check(&wanted, err);
    if (status == LP_OK) {
        qsort(wanted.data, pages->count, sizeof(uint64_t), compare_hashes);
        status = find_unwanted(database, id, &wanted, &unwanted, err);
    }
    if (status == LP_OK) {
        status = delete_pages(database, id, lp_buffer_bytes(&unwanted), err);
    }
    lp_buffer_release(&wanted);
    lp_buffer_release(&unwanted);
    return status;
}

static lp_status add_pages(lp_database *database, int64_t id, const lp_dataset_pages *pages,
                           lp_error *err)
{
    lp_statement insert = lp_statement_prepare(
        database, "INSERT OR IGNORE INTO dataset_pages (dataset, hash, bytes) VALUES (?, ?, ?)");
    lp_status status = LP_OK;
    for (size_t i = 0; i < pages->count && status == LP_OK; i++) {
        lp_cursor bytes;
        status = pages->read(pages->argument, i, &bytes, err);
        if (status == LP_OK) {
            lp_statement_bind_integer(&insert, id);
            lp_statement_bind_integer(&insert, (int64_t)pages->hashes[i]);
            lp_statement_bind_bytes(&insert, bytes);
            lp_statement_step(&insert);
            lp_statement_reset(&insert);
        }
    }
    LP_TRY(lp_statement_end(&insert, err));
    return status;
}

static lp_status save(lp_database *database, const lp_dataset *dataset,
                      const lp_dataset_pages *pages, lp_error *err)
{
    int64_t id;
    LP_TRY(save_row(database, dataset, &id, err));
    LP_TRY(drop_unwanted(database, id, pages, err));
    return add_pages(database, id, pages, err);
}

lp_status lp_dataset_save(const lp_dataset *dataset, const lp_dataset_pages *pages, lp_error *err)
{
    lp_database *database;
    LP_TRY(lp_database_open(true, &database, err));
    lp_status status = lp_database_begin(database, LP_DATABASE_WRITES, err);
    if (status == LP_OK) {
        status = lp_database_end(database, save(database, dataset, pages, err), err);
    }
    lp_database_close(database);
    return status;
}

/* ---- Forgetting ---- */

/* Runs a statement that gives a row for each dataset that it concerns. */
static lp_status run_on_matches(const char *sql, const char *location, const char *alias,
                                bool *has_match, lp_error *err)
{
    lp_database *database;
    *has_match = false;
    LP_TRY(open_existing(&database, err));
    if (!database) {
        return LP_OK;
    }
    lp_statement statement = lp_statement_prepare(database, sql);
    lp_statement_bind_text(&statement, location);
    lp_statement_bind_text(&statement, alias);
    while (lp_statement_step(&statement)) {
        *has_match = true;
    }
    const lp_status status = lp_statement_end(&statement, err);
    lp_database_close(database);
    return status;
}

lp_status lp_dataset_is_known(const char *location, const char *alias, bool *out, lp_error *err)
{
    return run_on_matches("SELECT id FROM datasets WHERE location = ? OR alias = ?", location,
                          alias, out, err);
}

lp_status lp_dataset_forget(const char *location, const char *alias, bool *was_known, lp_error *err)
{
    return run_on_matches("DELETE FROM datasets WHERE location = ? OR alias = ? RETURNING id",
                          location, alias, was_known, err);
}

void lp_dataset_expire(const char *location)
{
    bool has_match;
    lp_error ignored;
    (void)run_on_matches("UPDATE datasets SET is_stale = 1, generation = generation + 1"
                         " WHERE instr(location || '/', ? || '/') = 1"
                         " OR instr(? || '/', location || '/') = 1",
                         location, location, &has_match, &ignored);
}
