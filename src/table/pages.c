#include "table/pages.h"

static size_t most_held(void)
{
    return LP_MIN(lp_memory_limit() / 16, (size_t)(32 * LP_MB));
}

lp_status lp_pages_add(lp_pages *pages, lp_cursor bytes, lp_page *out, lp_error *err)
{
    *out = (lp_page){.hash = lp_dataset_hash(bytes), .length = bytes.len};
    if (pages->held_bytes + bytes.len <= most_held()) {
        LP_TRY_ALLOC(out->held = (const uint8_t *)lp_arena_copy(&pages->held, bytes), err);
        pages->held_bytes += bytes.len;
        return LP_OK;
    }
    if (!pages->spilled.directory) {
        LP_TRY(lp_scratch_open(&pages->spilled, pages->context, err));
    }
    return lp_scratch_append(&pages->spilled, bytes, &out->offset, err);
}

lp_status lp_pages_read(const lp_pages *pages, const lp_page *page, lp_buffer *room, lp_cursor *out,
                        lp_error *err)
{
    if (page->held) {
        *out = lp_cursor_of(page->held, page->length);
        return LP_OK;
    }
    room->len = 0;
    if (pages->saved) {
        LP_TRY(lp_dataset_read_page(pages->saved, page->hash, room, err));
    } else {
        LP_TRY_ALLOC(lp_buffer_extend(room, page->length), err);
        LP_TRY(lp_scratch_read(&pages->spilled, page->offset, page->length, room->data, err));
    }
    *out = lp_buffer_bytes(room);
    return LP_OK;
}

typedef struct {
    const lp_pages *pages;
    const lp_page_list *list;
    lp_buffer room;
} page_giver;

static lp_status give_page(void *argument, size_t index, lp_cursor *out, lp_error *err)
{
    page_giver *giver = argument;
    return lp_pages_read(giver->pages, &giver->list->items[index], &giver->room, out, err);
}

lp_status lp_pages_save(const lp_pages *pages, const lp_page_list *list, const lp_dataset *dataset,
                        lp_error *err)
{
    uint64_t *hashes = lp_alloc_zeroed(list->count, sizeof *hashes);
    LP_TRY_ALLOC(hashes, err);
    for (size_t i = 0; i < list->count; i++) {
        hashes[i] = list->items[i].hash;
    }
    page_giver giver = {.pages = pages, .list = list};
    const lp_status status =
        lp_dataset_save(dataset, &(lp_dataset_pages){hashes, list->count, give_page, &giver}, err);
    lp_buffer_release(&giver.room);
    lp_free(hashes);
    return status;
}

void lp_pages_release(lp_pages *pages)
{
    lp_dataset_close(pages->saved);
    lp_arena_release(&pages->held);
    lp_scratch_close(&pages->spilled);
    *pages = (lp_pages){0};
}
