#include "table/folder/inventory.h"

enum { IS_LINK = 1, WAS_OPENED = 2, ENTRY_FLAGS = 3 };

const char *lp_entry_kind_name(lp_entry_kind kind)
{
    static const char *const NAMES[] = {"data", "ignored", "empty", "unfinished", "foreign"};
    return NAMES[kind];
}

/* ---- Entries ---- */

void lp_entry_pack(const lp_entry *entry, lp_buffer *out)
{
    lp_pack_text(out, entry->name);
    lp_pack_integer(out, entry->kind);
    lp_pack_integer(out, IS_LINK * entry->is_link | WAS_OPENED * entry->was_opened);
    lp_pack_integer(out, entry->size);
    lp_pack_integer(out, entry->modified_ms);
    lp_pack_integer(out, entry->stamp);
    if (entry->kind == LP_ENTRY_DATA) {
        lp_pack_integer(out, entry->rows);
        lp_pack_integer(out, (int64_t)entry->shape);
        lp_pack_bytes(out, entry->stats);
    } else {
        lp_pack_text(out, entry->reason);
    }
}

static lp_entry unpack_entry(lp_unpacker *in)
{
    lp_entry entry = {.name = lp_unpack_text(in)};
    entry.kind = (lp_entry_kind)lp_unpack_up_to(in, LP_ENTRY_KINDS - 1);
    const int64_t flags = lp_unpack_up_to(in, ENTRY_FLAGS);
    entry.is_link = flags & IS_LINK;
    entry.was_opened = flags & WAS_OPENED;
    entry.size = lp_unpack_integer(in);
    entry.modified_ms = lp_unpack_integer(in);
    entry.stamp = (uint32_t)lp_unpack_up_to(in, UINT32_MAX);
    if (entry.kind == LP_ENTRY_DATA) {
        entry.rows = lp_unpack_integer(in);
        entry.shape = (uint64_t)lp_unpack_integer(in);
        entry.stats = lp_unpack_bytes(in);
    } else {
        entry.reason = lp_unpack_text(in);
    }
    return entry;
}

lp_status lp_entry_reader_step(lp_entry_reader *reader, lp_error *err)
{
    while (reader->rest.rest.len == 0) {
        if (reader->page_count == 0) {
            reader->entry = (lp_entry){0};
            return LP_OK;
        }
        LP_TRY(
            lp_pages_read(reader->source, reader->pages, &reader->room, &reader->rest.rest, err));
        reader->pages++;
        reader->page_count--;
    }
    reader->entry = unpack_entry(&reader->rest);
    return lp_unpack_check(&reader->rest, err);
}

lp_status lp_entry_reader_start(lp_entry_reader *reader, const lp_inventory *inventory,
                                const lp_directory *directory, lp_error *err)
{
    *reader = (lp_entry_reader){.source = &inventory->pages,
                                .pages = directory->pages.items,
                                .page_count = directory->pages.count,
                                .room = reader->room};
    return lp_entry_reader_step(reader, err);
}

void lp_entry_reader_release(lp_entry_reader *reader)
{
    lp_buffer_release(&reader->room);
}

/* ---- Building ---- */

static lp_directory *last_directory(const lp_inventory *inventory)
{
    return &inventory->directories.items[inventory->directories.count - 1];
}

lp_shape *lp_inventory_shape(const lp_inventory *inventory, uint64_t hash)
{
    const lp_map_entry *found = lp_map_find(&inventory->shapes, lp_cursor_of(&hash, sizeof hash));
    return found ? found->value : NULL;
}

/* NULL when out of memory. */
static lp_shape *add_shape(lp_inventory *inventory, uint64_t hash, lp_cursor packed)
{
    lp_shape *shape = LP_NEW(&inventory->arena, lp_shape, 1);
    const char *copy = lp_arena_copy(&inventory->arena, packed);
    if (!shape || !copy) {
        return NULL;
    }
    *shape = (lp_shape){.hash = hash, .packed = lp_cursor_of(copy, packed.len)};
    lp_map_entry *entry =
        lp_map_insert(&inventory->shapes, lp_cursor_of(&shape->hash, sizeof shape->hash));
    return entry ? entry->value = shape : NULL;
}

static lp_status note_shape(lp_inventory *inventory, uint64_t hash, lp_cursor packed, lp_error *err)
{
    lp_directory *directory = last_directory(inventory);
    lp_shape *shape = lp_inventory_shape(inventory, hash);
    LP_TRY_ALLOC(shape = shape ? shape : add_shape(inventory, hash, packed), err);
    if (shape->seen_in != inventory->directories.count) {
        shape->seen_in = inventory->directories.count;
        LP_TRY_ALLOC(LP_PUSH(&inventory->arena, &directory->shapes, shape), err);
    }
    return LP_OK;
}

lp_status lp_inventory_finish(lp_inventory *inventory, lp_error *err)
{
    lp_buffer *bytes = &inventory->open_page;
    lp_page page;
    LP_TRY(lp_buffer_check(bytes, err));
    if (bytes->len > 0) {
        LP_TRY(lp_pages_add(&inventory->pages, lp_buffer_bytes(bytes), &page, err));
        LP_TRY_ALLOC(LP_PUSH(&inventory->arena, &last_directory(inventory)->pages, page), err);
        bytes->len = 0;
    }
    return LP_OK;
}

lp_status lp_inventory_begin_directory(lp_inventory *inventory, const char *path, const char *home,
                                       lp_error *err)
{
    LP_TRY(lp_inventory_finish(inventory, err));
    const lp_directory directory = {.path = lp_arena_text(&inventory->arena, path),
                                    .home = lp_arena_text(&inventory->arena, home)};
    LP_TRY_ALLOC(directory.path && directory.home &&
                     LP_PUSH(&inventory->arena, &inventory->directories, directory),
                 err);
    return LP_OK;
}

/* A footer may claim any number of rows. */
static int64_t add_up_to_most(int64_t total, int64_t more)
{
    return more > INT64_MAX - total ? INT64_MAX : total + LP_MAX(more, 0);
}

lp_status lp_inventory_add(lp_inventory *inventory, const lp_entry *entry, lp_cursor schema,
                           lp_error *err)
{
    lp_directory *directory = last_directory(inventory);
    directory->entries[entry->kind]++;
    if (entry->kind == LP_ENTRY_DATA) {
        directory->bytes = add_up_to_most(directory->bytes, entry->size);
        directory->rows = add_up_to_most(directory->rows, entry->rows);
        LP_TRY(note_shape(inventory, entry->shape, schema, err));
    }
    lp_entry_pack(entry, &inventory->open_page);
    return inventory->open_page.len < LP_PAGE_SIZE ? LP_OK : lp_inventory_finish(inventory, err);
}

int64_t lp_inventory_count(const lp_inventory *inventory, lp_entry_kind kind)
{
    int64_t count = 0;
    for (size_t i = 0; i < inventory->directories.count; i++) {
        count += inventory->directories.items[i].entries[kind];
    }
    return count;
}

void lp_directory_locate(const char *root, const char *path, const char *home, lp_buffer *out)
{
    lp_buffer_text(out, home[0] ? home : root);
    if (!home[0] && path[0]) {
        lp_buffer_text(out, lp_ends_with(root, "/") ? "" : "/");
        lp_buffer_text(out, path);
    }
}

/* ---- The outline ---- */

static void pack_directory(const lp_directory *directory, lp_buffer *out)
{
    lp_pack_text(out, directory->path);
    lp_pack_text(out, directory->home);
    for (int kind = 0; kind < LP_ENTRY_KINDS; kind++) {
        lp_pack_integer(out, directory->entries[kind]);
    }
    lp_pack_integer(out, directory->bytes);
    lp_pack_integer(out, directory->rows);
    lp_pack_integer(out, (int64_t)directory->pages.count);
    for (size_t i = 0; i < directory->pages.count; i++) {
        lp_pack_integer(out, (int64_t)directory->pages.items[i].hash);
    }
    lp_pack_integer(out, (int64_t)directory->shapes.count);
    for (size_t i = 0; i < directory->shapes.count; i++) {
        lp_pack_integer(out, (int64_t)directory->shapes.items[i]->hash);
    }
}

static void pack_outline(const lp_inventory *inventory, lp_buffer *out)
{
    lp_pack_integer(out, inventory->format);
    lp_pack_integer(out, inventory->is_format_chosen);
    lp_pack_integer(out, inventory->takes_any_name);
    lp_pack_integer(out, (int64_t)inventory->shapes.count);
    for (size_t i = 0; i < inventory->shapes.count; i++) {
        const lp_shape *shape = inventory->shapes.entries[i].value;
        lp_pack_integer(out, (int64_t)shape->hash);
        lp_pack_bytes(out, shape->packed);
    }
    lp_pack_integer(out, (int64_t)inventory->directories.count);
    for (size_t i = 0; i < inventory->directories.count; i++) {
        pack_directory(&inventory->directories.items[i], out);
    }
}

lp_status lp_inventory_save(const lp_inventory *inventory, lp_dataset dataset, lp_error *err)
{
    lp_buffer outline = {0};
    lp_buffer pages = {0};
    pack_outline(inventory, &outline);
    for (size_t i = 0; i < inventory->directories.count; i++) {
        const lp_page_list *own = &inventory->directories.items[i].pages;
        lp_buffer_append(&pages, own->items, own->count * sizeof(lp_page));
    }
    dataset.outline = lp_buffer_bytes(&outline);
    const lp_page_list list = {.items = (void *)pages.data, .count = pages.len / sizeof(lp_page)};
    const lp_status status = outline.failed || pages.failed
                                 ? lp_no_memory(err)
                                 : lp_pages_save(&inventory->pages, &list, &dataset, err);
    lp_buffer_release(&outline);
    lp_buffer_release(&pages);
    return status;
}

static lp_status unpack_directory(lp_unpacker *in, lp_inventory *inventory, lp_error *err)
{
    const char *path = lp_unpack_text(in);
    LP_TRY(lp_inventory_begin_directory(inventory, path, lp_unpack_text(in), err));
    lp_directory *directory = last_directory(inventory);
    for (int kind = 0; kind < LP_ENTRY_KINDS; kind++) {
        directory->entries[kind] = lp_unpack_up_to(in, INT64_C(1) << 40);
    }
    directory->bytes = lp_unpack_up_to(in, INT64_MAX);
    directory->rows = lp_unpack_up_to(in, INT64_MAX);
    directory->pages.count = lp_unpack_count(in);
    LP_TRY_ALLOC(
        directory->pages.items = LP_NEW(&inventory->arena, lp_page, directory->pages.count), err);
    for (size_t i = 0; i < directory->pages.count; i++) {
        directory->pages.items[i].hash = (uint64_t)lp_unpack_integer(in);
    }
    directory->shapes.count = lp_unpack_count(in);
    directory->shapes.items = LP_NEW(&inventory->arena, lp_shape *, directory->shapes.count);
    LP_TRY_ALLOC(directory->shapes.items, err);
    for (size_t i = 0; i < directory->shapes.count; i++) {
        directory->shapes.items[i] = lp_inventory_shape(inventory, (uint64_t)lp_unpack_integer(in));
        if (!directory->shapes.items[i]) {
            lp_thrift_reject(in);
        }
    }
    return lp_unpack_check(in, err);
}

lp_status lp_inventory_unpack(lp_cursor outline, lp_inventory *out, lp_error *err)
{
    lp_unpacker in = {.rest = outline};
    out->format = (lp_file_format)lp_unpack_up_to(&in, LP_FILE_JSON);
    out->is_format_chosen = lp_unpack_up_to(&in, 1);
    out->takes_any_name = lp_unpack_up_to(&in, 1);
    for (size_t left = lp_unpack_count(&in); left > 0 && !in.malformed; left--) {
        const uint64_t hash = (uint64_t)lp_unpack_integer(&in);
        LP_TRY_ALLOC(add_shape(out, hash, lp_unpack_bytes(&in)), err);
    }
    for (size_t left = lp_unpack_count(&in); left > 0; left--) {
        LP_TRY(unpack_directory(&in, out, err));
    }
    return lp_unpack_check(&in, err);
}

void lp_inventory_release(lp_inventory *inventory)
{
    lp_buffer_release(&inventory->open_page);
    lp_map_release(&inventory->shapes);
    lp_pages_release(&inventory->pages);
    lp_arena_release(&inventory->arena);
    *inventory = (lp_inventory){0};
}
