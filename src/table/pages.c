#include "table/pages.h"

#include <xxhash.h>

static size_t most_held(void)
{
    return LP_MIN(lp_memory_limit() / 16, (size_t)(32 * LP_MB));
}

lp_status lp_pages_add(lp_pages *pages, lp_cursor bytes, lp_page *out, lp_error *err)
{
    *out = (lp_page){.hash = XXH3_64bits(bytes.data, bytes.len), .length = bytes.len};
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
    if (pages->fetch) {
        LP_TRY(pages->fetch(pages->fetch_argument, page->hash, room, err));
        if (XXH3_64bits(room->data, room->len) != page->hash) {
            return lp_fail(err, LP_CORRUPT, "damaged gathered metadata: a page fails its checksum");
        }
    } else {
        LP_TRY_ALLOC(lp_buffer_extend(room, page->length), err);
        LP_TRY(lp_scratch_read(&pages->spilled, page->offset, page->length, room->data, err));
    }
    *out = lp_buffer_bytes(room);
    return LP_OK;
}

void lp_pages_release(lp_pages *pages)
{
    lp_arena_release(&pages->held);
    lp_scratch_close(&pages->spilled);
    *pages = (lp_pages){0};
}
