#include "store/publish.h"

lp_status lp_store_publish(lp_store *store, const char *location, lp_cursor body, lp_error *err)
{
    const lp_status status = store->ops->create(store, location, body, err);
    if (status != LP_CONFLICT && status != LP_OUTCOME_UNKNOWN) {
        return status;
    }
    lp_buffer found = {0};
    lp_error ignored;
    const bool is_readable = store->ops->get(store, location, &found, &ignored) == LP_OK;
    const bool is_ours = is_readable && lp_cursor_equal(lp_buffer_bytes(&found), body);
    lp_buffer_release(&found);
    if (!is_readable) {
        return LP_OUTCOME_UNKNOWN;
    }
    return is_ours ? LP_OK : lp_fail(err, LP_CONFLICT, "another writer created %s", location);
}
