#include "store/sequence.h"

#include <assert.h>

/* A local window stays in the cache; a remote one has a round trip to make up for. */
enum { LOCAL_WINDOW = 256 * LP_KB, REMOTE_WINDOW = 2 * LP_MB };

static lp_status fetch(lp_sequence *sequence, size_t wanted, lp_error *err)
{
    lp_store *store = sequence->store;
    lp_buffer *window = &sequence->window;
    lp_buffer_drop_front(window, sequence->passed);
    sequence->passed = 0;

    const size_t usual =
        store->ops->is_remote(store, sequence->location) ? REMOTE_WINDOW : LOCAL_WINDOW;
    const size_t goal = LP_MIN(LP_MAX(wanted, usual), (size_t)lp_sequence_left(sequence));
    int64_t size;
    LP_TRY(store->ops->read(store, sequence->location, sequence->position + (int64_t)window->len,
                            goal - window->len, window, &size, err));
    if (size != sequence->size || window->len != goal) {
        return lp_fail(err, LP_CORRUPT, "the file changed while it was read");
    }
    return LP_OK;
}

lp_status lp_sequence_peek(lp_sequence *sequence, size_t wanted, lp_cursor *out, lp_error *err)
{
    if (sequence->window.len - sequence->passed <
        LP_MIN(wanted, (size_t)lp_sequence_left(sequence))) {
        LP_TRY(fetch(sequence, wanted, err));
    }
    *out = lp_buffer_bytes(&sequence->window);
    lp_cursor passed;
    return lp_cursor_take(out, sequence->passed, &passed, err);
}

void lp_sequence_skip(lp_sequence *sequence, int64_t count)
{
    assert(count >= 0 && count <= lp_sequence_left(sequence));
    sequence->position += count;
    sequence->passed += LP_MIN((size_t)count, sequence->window.len - sequence->passed);
}

void lp_sequence_close(lp_sequence *sequence)
{
    lp_buffer_release(&sequence->window);
}
