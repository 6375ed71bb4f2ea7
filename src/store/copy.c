#include "store/copy.h"

#include "codec/murmur.h"
#include "store/location.h"

/* Many copies run at a time. */
static size_t piece_size(void)
{
    return LP_MAX(LP_MIN(lp_memory_available() / 256, 8 * LP_MB), 64 * LP_KB);
}

static lp_status pump(lp_store *store, const lp_object *from, lp_upload *upload, lp_buffer *piece,
                      lp_error *err)
{
    const size_t step = piece_size();
    for (int64_t done = 0; done < from->size; done += (int64_t)piece->len) {
        int64_t size;
        piece->len = 0;
        LP_TRY(store->ops->read(store, from->location, done, step, piece, &size, err));
        if (size != from->size || piece->len == 0) {
            return lp_fail(err, LP_CONFLICT, "%s changed while it was being copied",
                           from->location);
        }
        const lp_cursor bytes = lp_buffer_bytes(piece);
        LP_TRY(upload->write(upload, &bytes, 1, err));
    }
    return upload->finish(upload, err);
}

static lp_status stream(lp_store *store, const lp_object *from, const char *to, lp_error *err)
{
    lp_upload *upload;
    LP_TRY(store->ops->upload(store, to, &upload, err));
    lp_buffer piece = {0};
    const lp_status status = pump(store, from, upload, &piece, err);
    lp_buffer_release(&piece);
    upload->close(upload);
    return status;
}

static const char *partial_name(const char *to, lp_arena *arena)
{
    const char *name = lp_location_name(to);
    return lp_arena_format(arena, "%.*s.lakepack-%08" PRIx32 ".tmp", (int)(name - to), to,
                           lp_murmur3(lp_cursor_of_text(name)));
}

/* A local file is there from its first byte. */
static lp_status stream_hidden(lp_store *store, const lp_object *from, const char *to,
                               lp_arena *arena, lp_error *err)
{
    const char *partial = partial_name(to, arena);
    LP_TRY_ALLOC(partial, err);
    LP_TRY(stream(store, from, partial, err));
    return store->ops->move(store, partial, to, err);
}

lp_status lp_store_copy(lp_store *store, const lp_object *from, const char *to, lp_error *err)
{
    lp_status status = store->ops->copy(store, from, to, err);
    if (status != LP_REFUSED) {
        return status;
    }
    lp_arena arena = {0};
    status = store->ops->is_remote(store, to) ? stream(store, from, to, err)
                                              : stream_hidden(store, from, to, &arena, err);
    lp_arena_release(&arena);
    return status;
}

lp_status lp_store_duplicate(lp_store *store, const lp_object *from, const char *to, lp_error *err)
{
    return store->ops->is_remote(store, to) ? lp_store_copy(store, from, to, err)
                                            : stream(store, from, to, err);
}

lp_status lp_store_clear_copy(lp_store *store, const char *to, lp_error *err)
{
    if (store->ops->is_remote(store, to)) {
        return LP_OK;
    }
    lp_arena arena = {0};
    const char *partial = partial_name(to, &arena);
    const lp_status status =
        partial ? store->ops->remove(store, &partial, 1, NULL, err) : lp_no_memory(err);
    lp_arena_release(&arena);
    return status;
}

static lp_status compare(lp_store *store, const lp_object *listed, const char *original,
                         lp_buffer *pieces, bool *same, lp_error *err)
{
    const size_t step = piece_size();
    for (int64_t done = 0; *same && done < listed->size; done += (int64_t)step) {
        int64_t size;
        pieces->len = 0;
        LP_TRY(store->ops->read(store, listed->location, done, step, pieces, &size, err));
        const size_t half = pieces->len;
        LP_TRY(store->ops->read(store, original, done, step, pieces, &size, err));
        *same = half > 0 && pieces->len == 2 * half &&
                memcmp(pieces->data, pieces->data + half, half) == 0;
    }
    return LP_OK;
}

lp_status lp_store_is_copy(lp_store *store, const lp_object *listed, const char *original,
                           bool *out, lp_error *err)
{
    lp_object other;
    LP_TRY(store->ops->stat(store, original, &other, err));
    *out = other.size == listed->size;
    /* Two links to one local file, or two objects with one ETag, need no reading. */
    if (listed->stamp != 0 && listed->stamp == other.stamp) {
        return LP_OK;
    }
    lp_buffer pieces = {0};
    const lp_status status = compare(store, listed, original, &pieces, out, err);
    lp_buffer_release(&pieces);
    return status;
}
