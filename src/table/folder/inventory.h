/*
 * inventory.h: all that was found in a folder.
 *
 * Entries are packed into pages, in the order of their directories and then of their names, and no
 * page spans two directories. Only the outline stays in memory: the directories, their pages and
 * totals, and the distinct schemas. So memory does not grow with the files, and a question about
 * one partition reads that partition's pages alone.
 */
#pragma once

#include "base/map.h"
#include "table/packing.h"
#include "table/pages.h"

typedef enum {
    LP_ENTRY_DATA,
    LP_ENTRY_IGNORED, /* a marker, a checksum, or hidden */
    LP_ENTRY_EMPTY,
    LP_ENTRY_UNFINISHED, /* half-written, or damaged */
    LP_ENTRY_FOREIGN,    /* of another format, or of none */
    LP_ENTRY_KINDS,
} lp_entry_kind;

/* As results spell it: "unfinished". */
const char *lp_entry_kind_name(lp_entry_kind kind);

typedef struct {
    const char *name;
    lp_entry_kind kind;
    int64_t size;
    int64_t modified_ms;
    uint32_t stamp; /* as in lp_object */
    bool is_link;
    bool was_opened; /* its contents decided its kind, and not its name */

    const char *reason; /* unless it is data */
    int64_t rows;
    uint64_t shape;
    lp_cursor stats; /* packed one after another, by the ids of its own schema */
} lp_entry;

void lp_entry_pack(const lp_entry *entry, lp_buffer *out);

/* A schema that some files have. */
typedef struct {
    uint64_t hash; /* of `packed` */
    lp_cursor packed;
    bool fits;      /* set by merging: no column's type conflicts with the folder's */
    size_t seen_in; /* the directories that there were when a file last had it */
} lp_shape;

typedef struct {
    const char *path; /* below the root, or empty */
    const char *home; /* its location, if a metastore puts it elsewhere; else empty */
    int64_t entries[LP_ENTRY_KINDS];
    int64_t bytes; /* of data, as are the rows */
    int64_t rows;
    lp_page_list pages;
    LP_LIST(lp_shape *) shapes;
    const lp_partition *partition; /* set by the table, if it holds data */
} lp_directory;

/* Zero is empty. */
typedef struct {
    lp_arena arena;
    lp_pages pages;
    lp_file_format format;
    bool is_format_chosen; /* by the user, so that later gatherings keep it */
    bool takes_any_name;   /* text files need not have the format's extension */
    LP_LIST(lp_directory) directories;
    lp_map shapes; /* by hash, in the order of their first files */

    /* While entries are being added. */
    lp_buffer open_page;
} lp_inventory;

/* Entries are added in order, after their directory. The texts are copied. */
lp_status lp_inventory_begin_directory(lp_inventory *inventory, const char *path, const char *home,
                                       lp_error *err);

/* `schema` is the packed one of a data file. */
lp_status lp_inventory_add(lp_inventory *inventory, const lp_entry *entry, lp_cursor schema,
                           lp_error *err);
lp_status lp_inventory_finish(lp_inventory *inventory, lp_error *err);

/* NULL if absent. */
lp_shape *lp_inventory_shape(const lp_inventory *inventory, uint64_t hash);

int64_t lp_inventory_count(const lp_inventory *inventory, lp_entry_kind kind);

/* Appends a directory's location. */
void lp_directory_locate(const char *root, const char *path, const char *home, lp_buffer *out);

/* `dataset` needs no outline. */
lp_status lp_inventory_save(const lp_inventory *inventory, lp_dataset dataset, lp_error *err);

/* Copies what it needs from a saved outline. The caller sets the source of the pages. */
lp_status lp_inventory_unpack(lp_cursor outline, lp_inventory *out, lp_error *err);

void lp_inventory_release(lp_inventory *inventory);

/* Reads a run of pages. Zero, with the first three set, is at the start. */
typedef struct {
    const lp_pages *source;
    const lp_page *pages;
    size_t page_count;
    lp_entry entry; /* until the next step; its name is NULL after the last */
    lp_unpacker rest;
    lp_buffer room;
} lp_entry_reader;

lp_status lp_entry_reader_step(lp_entry_reader *reader, lp_error *err);

/* Moves to the first entry of a directory, keeping the reader's memory. */
lp_status lp_entry_reader_start(lp_entry_reader *reader, const lp_inventory *inventory,
                                const lp_directory *directory, lp_error *err);
void lp_entry_reader_release(lp_entry_reader *reader);
