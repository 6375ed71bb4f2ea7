#include "table/folder/format.h"

#include <xxhash.h>

#include "avro/facts.h"
#include "model/bounds.h"
#include "orc/facts.h"
#include "parquet/facts.h"
#include "store/location.h"
#include "table/folder/names.h"
#include "text/facts.h"

enum {
    MAGIC_SIZE = 4,
    LONGEST_BOUND = 64,

    /* Beside data lie more stray text files, such as manifests, than beside text lie data files. */
    BINARY_WEIGHT = 3,
};

typedef lp_status (*facts_reader)(lp_store *store, const char *location, int64_t size,
                                  lp_arena *arena, lp_file_facts *out, lp_error *err);

/* In order of preference. */
static const struct {
    lp_file_format format;
    const char *magic; /* NULL for text */
    facts_reader read;
    const char *misnamed;
} FORMATS[] = {
    {LP_FILE_PARQUET, "PAR1", lp_parquet_read_facts, "its name says that it is Parquet"},
    {LP_FILE_ORC, "ORC", lp_orc_read_facts, "its name says that it is ORC"},
    {LP_FILE_AVRO, "Obj\x01", lp_avro_read_facts, "its name says that it is Avro"},
    {LP_FILE_JSON, NULL, lp_json_read_facts, "its name says that it is JSON"},
    {LP_FILE_CSV, NULL, lp_csv_read_facts, "its name says that it is CSV"},
};

static size_t index_of(lp_file_format format)
{
    size_t index = 0;
    while (index + 1 < LP_COUNT(FORMATS) && FORMATS[index].format != format) {
        index++;
    }
    return index;
}

static bool means_unreadable(lp_status status)
{
    return status == LP_CORRUPT || status == LP_REFUSED;
}

/* ---- The folder's format ---- */

lp_status lp_format_census_add(lp_format_census *census, const char *location, int64_t size,
                               lp_error *err)
{
    const char *name = lp_location_name(location);
    const lp_file_format format = lp_name_format(name);
    if (format != LP_FILE_OTHER) {
        atomic_fetch_add_explicit(&census->named[format], 1, memory_order_relaxed);
        return LP_OK;
    }
    if (lp_name_is_temporary(name)) {
        return LP_OK;
    }
    const uint64_t hash = XXH3_64bits(location, strlen(location));
    pthread_mutex_lock(&census->lock);
    lp_format_sample *sample = &census->samples[hash % LP_FORMAT_SAMPLES];
    if (sample->stands_for++ == 0 || hash < sample->hash) {
        sample->hash = hash;
        sample->size = size;
        sample->location.len = 0;
        lp_buffer_text(&sample->location, location);
    }
    const lp_status status = lp_buffer_check(&sample->location, err);
    pthread_mutex_unlock(&census->lock);
    return status;
}

void lp_format_census_release(lp_format_census *census)
{
    for (size_t i = 0; i < LP_FORMAT_SAMPLES; i++) {
        lp_buffer_release(&census->samples[i].location);
    }
}

/* The format that a file's first bytes announce, or LP_FILE_OTHER. */
static lp_status read_magic(lp_store *store, const char *location, lp_file_format *out,
                            lp_error *err)
{
    lp_buffer head = {0};
    int64_t size;
    const lp_status status = store->ops->read(store, location, 0, MAGIC_SIZE, &head, &size, err);
    *out = LP_FILE_OTHER;
    for (size_t i = 0; i < LP_COUNT(FORMATS) && status == LP_OK; i++) {
        if (FORMATS[i].magic && lp_starts_with(lp_buffer_string(&head), FORMATS[i].magic)) {
            *out = FORMATS[i].format;
        }
    }
    lp_buffer_release(&head);
    return status;
}

/* Any text is CSV of one column, so it takes two. */
static lp_status sniff_text(lp_store *store, const char *location, int64_t size,
                            lp_file_format *out, lp_error *err)
{
    lp_arena scratch = {0};
    lp_status status = LP_OK;
    for (size_t i = 0; i < LP_COUNT(FORMATS) && *out == LP_FILE_OTHER && status == LP_OK; i++) {
        lp_file_facts facts;
        if (!FORMATS[i].magic) {
            status = FORMATS[i].read(store, location, size, &scratch, &facts, err);
            const size_t least = FORMATS[i].format == LP_FILE_CSV ? 2 : 1;
            *out = status == LP_OK && facts.schema->child_count >= least ? FORMATS[i].format : *out;
            status = means_unreadable(status) ? LP_OK : status;
        }
    }
    lp_arena_release(&scratch);
    return status;
}

static lp_status sniff(lp_store *store, lp_format_sample *sample, lp_file_format *out,
                       lp_error *err)
{
    const char *location = lp_buffer_string(&sample->location);
    lp_status status = read_magic(store, location, out, err);
    if (status == LP_OK && *out == LP_FILE_OTHER &&
        lp_name_may_be_text(lp_location_name(location))) {
        status = sniff_text(store, location, sample->size, out, err);
    }
    return status == LP_NOT_FOUND || status == LP_CONFLICT ? LP_OK : status;
}

static int64_t weigh(size_t index, int64_t files)
{
    return FORMATS[index].magic ? BINARY_WEIGHT * files : files;
}

lp_status lp_format_choose(lp_store *store, lp_format_census *census, lp_inventory *inventory,
                           lp_error *err)
{
    int64_t sniffed[LP_FILE_JSON + 1] = {0};
    int64_t unnamed = 0;
    int64_t most_named = 0;
    for (size_t i = 0; i < LP_FORMAT_SAMPLES; i++) {
        unnamed += census->samples[i].stands_for;
    }
    for (size_t i = 0; i < LP_COUNT(FORMATS); i++) {
        most_named = LP_MAX(most_named, census->named[FORMATS[i].format]);
    }
    for (size_t i = 0; i < LP_FORMAT_SAMPLES && BINARY_WEIGHT * unnamed > most_named; i++) {
        lp_file_format format = LP_FILE_OTHER;
        LP_TRY(census->samples[i].stands_for > 0 ? sniff(store, &census->samples[i], &format, err)
                                                 : LP_OK);
        sniffed[format] += census->samples[i].stands_for;
    }
    int64_t best = -1;
    for (size_t i = 0; i < LP_COUNT(FORMATS); i++) {
        const lp_file_format format = FORMATS[i].format;
        const int64_t weight = weigh(i, census->named[format] + sniffed[format]);
        if (weight > best) {
            best = weight;
            inventory->format = format;
            inventory->takes_any_name = sniffed[format] > census->named[format];
        }
    }
    return LP_OK;
}

/* ---- One file ---- */

static void leave_alone(lp_entry *entry, lp_entry_kind kind, const char *reason)
{
    entry->kind = kind;
    entry->reason = reason;
}

void lp_format_judge_name(const lp_inventory *inventory, lp_entry *entry)
{
    if (entry->kind != LP_ENTRY_DATA) {
        return;
    }
    const lp_file_format named = lp_name_format(entry->name);
    const bool is_text = !FORMATS[index_of(inventory->format)].magic;
    if (entry->size == 0) {
        leave_alone(entry, LP_ENTRY_EMPTY, "it has no bytes");
    } else if (lp_name_is_temporary(entry->name)) {
        leave_alone(entry, LP_ENTRY_UNFINISHED, "its name says that it is still being written");
    } else if (named != LP_FILE_OTHER && named != inventory->format) {
        leave_alone(entry, LP_ENTRY_FOREIGN, FORMATS[index_of(named)].misnamed);
    } else if (named == LP_FILE_OTHER && is_text &&
               !(inventory->takes_any_name && lp_name_may_be_text(entry->name))) {
        leave_alone(entry, LP_ENTRY_FOREIGN, "its name is not that of a data file");
    }
}

static void pack_column(lp_column_stats stats, lp_buffer *upper, lp_buffer *out)
{
    if (stats.lower.kind == LP_VALUE_BYTES) {
        const lp_cut how = lp_utf8_is_valid(stats.lower.bytes) ? LP_CUT_TEXT_BYTES : LP_CUT_BYTES;
        stats.lower.bytes = lp_bound_cut_lower(stats.lower.bytes, how, LONGEST_BOUND);
    }
    if (stats.upper.kind == LP_VALUE_BYTES && stats.upper.bytes.len > LONGEST_BOUND) {
        const lp_cut how = lp_utf8_is_valid(stats.upper.bytes) ? LP_CUT_TEXT_BYTES : LP_CUT_BYTES;
        upper->len = 0;
        const bool exists = lp_bound_cut_upper(stats.upper.bytes, how, LONGEST_BOUND, upper);
        stats.upper = exists ? lp_value_bytes(lp_buffer_bytes(upper)) : (lp_value){0};
    }
    lp_pack_stats(out, &stats);
}

static lp_status keep_facts(const lp_file_facts *facts, lp_arena *arena, lp_entry *entry,
                            lp_cursor *schema, lp_error *err)
{
    enum { USUAL_SIZE = 1000 };
    lp_buffer bytes = {0};
    lp_buffer upper = {0};
    lp_buffer_reserve(&bytes, USUAL_SIZE);
    lp_pack_schema(&bytes, facts->schema);
    const size_t split = bytes.len;
    for (size_t i = 0; i < facts->column_count; i++) {
        pack_column(facts->columns[i], &upper, &bytes);
    }
    const char *copy =
        bytes.failed || upper.failed ? NULL : lp_arena_copy(arena, lp_buffer_bytes(&bytes));
    const size_t length = bytes.len;
    lp_buffer_release(&bytes);
    lp_buffer_release(&upper);
    LP_TRY_ALLOC(copy, err);
    *schema = lp_cursor_of(copy, split);
    entry->shape = XXH3_64bits(copy, split);
    entry->stats = lp_cursor_of(copy + split, length - split);
    entry->rows = facts->rows;
    return LP_OK;
}

/* A file that starts as the format does is half-written, or damaged. Any other is foreign. */
static lp_status explain(lp_store *store, const char *location, lp_file_format format,
                         lp_status status, lp_arena *arena, lp_entry *entry, lp_error *err)
{
    const bool is_text = !FORMATS[index_of(format)].magic;
    const char *reason = lp_arena_text(arena, err->message);
    lp_file_format announced;
    LP_TRY(read_magic(store, location, &announced, err));
    const bool is_format = is_text ? announced == LP_FILE_OTHER : announced == format;
    if (!is_format) {
        reason = announced == LP_FILE_OTHER
                     ? lp_arena_format(arena, "it is not %s", lp_format_title(format))
                     : lp_arena_format(arena, "it is %s, not %s", lp_format_title(announced),
                                       lp_format_title(format));
    }
    LP_TRY_ALLOC(reason, err);
    const bool is_unfinished = status == LP_CORRUPT && (is_format || entry->size < MAGIC_SIZE);
    leave_alone(entry, is_unfinished ? LP_ENTRY_UNFINISHED : LP_ENTRY_FOREIGN, reason);
    return LP_OK;
}

lp_status lp_format_read_entry(lp_store *store, const char *location, lp_file_format format,
                               const lp_declaration *declaration, lp_arena *arena, lp_entry *entry,
                               lp_cursor *schema, lp_error *err)
{
    lp_arena scratch = {0};
    lp_file_facts facts;
    lp_status status =
        lp_declares_text(declaration)
            ? lp_declared_text_read_facts(store, location, entry->size, declaration, &scratch,
                                          &facts, err)
            : FORMATS[index_of(format)].read(store, location, entry->size, &scratch, &facts, err);
    entry->was_opened = true;
    if (status == LP_OK) {
        status = keep_facts(&facts, arena, entry, schema, err);
    } else if (means_unreadable(status)) {
        status = explain(store, location, format, status, arena, entry, err);
    }
    lp_arena_release(&scratch);
    return status;
}
