#include "store/identity.h"

#include "base/ascii.h"
#include "store/location.h"

static void append_lowered(lp_cursor text, lp_buffer *out)
{
    for (size_t i = 0; i < text.len; i++) {
        lp_buffer_byte(out, (uint8_t)lp_to_lower(text.data[i]));
    }
}

static lp_cursor usual_scheme(lp_cursor scheme)
{
    static const char *const aliases[][2] = {
        {"s3a", "s3"},     {"s3n", "s3"}, {"abfss", "abfs"},
        {"wasbs", "wasb"}, {"gcs", "gs"}, {"swebhdfs", "webhdfs"},
    };
    for (size_t i = 0; i < LP_COUNT(aliases); i++) {
        if (lp_cursor_is_word(scheme, aliases[i][0])) {
            return lp_cursor_of_text(aliases[i][1]);
        }
    }
    return scheme;
}

static void spell_url(const char *url, lp_buffer *out)
{
    const lp_cursor scheme = lp_location_scheme(url);
    const char *rest = url + scheme.len;
    const bool has_host = lp_starts_with(rest, "://");
    rest += has_host ? 3 : 1;
    const size_t host = has_host ? strcspn(rest, "/") : 0;
    append_lowered(usual_scheme(scheme), out);
    lp_buffer_text(out, "://");
    append_lowered(lp_cursor_of(rest, host), out);
    lp_buffer_text(out, rest + host);
}

static lp_status take_key(lp_identifier *self, const char **key, lp_error *err)
{
    *key = lp_buffer_string(&self->key);
    return lp_buffer_check(&self->key, err);
}

lp_status lp_identify_folder(lp_identifier *self, const char *location, const char **key,
                             lp_error *err)
{
    if (lp_location_local_path(location)) {
        return self->store->ops->resolve(self->store, location, &self->arena, key, err);
    }
    self->key.len = 0;
    spell_url(location, &self->key);
    LP_TRY(take_key(self, key, err));
    LP_TRY_ALLOC(*key = lp_location_trim(&self->arena, *key), err);
    return LP_OK;
}

/* Many files share a folder, which is resolved once. */
static lp_status find_folder(lp_identifier *self, lp_cursor spelled, const char **key,
                             lp_error *err)
{
    const lp_map_entry *known = lp_map_find(&self->folders, spelled);
    if (known) {
        *key = known->value;
        return LP_OK;
    }
    const char *copy = lp_arena_copy(&self->arena, spelled);
    LP_TRY_ALLOC(copy, err);
    LP_TRY(lp_identify_folder(self, copy, key, err));
    lp_map_entry *entry = lp_map_insert(&self->folders, lp_cursor_of(copy, spelled.len));
    LP_TRY_ALLOC(entry, err);
    entry->value = (void *)*key;
    return LP_OK;
}

static lp_status identify_path(lp_identifier *self, const char *path, const char **key,
                               lp_error *err)
{
    const char *name = lp_location_name(path);
    const char *folder;
    LP_TRY(find_folder(self, lp_cursor_of(path, (size_t)(name - path)), &folder, err));
    lp_buffer_text(&self->key, folder);
    lp_buffer_text(&self->key, lp_ends_with(folder, "/") ? "" : "/");
    lp_buffer_text(&self->key, name);
    LP_TRY(take_key(self, key, err));
    /* No listing shows what lies outside, and it may be a link to a file inside. */
    return lp_location_below(self->root, *key) ? LP_OK : lp_identify_folder(self, path, key, err);
}

lp_status lp_identify_file(lp_identifier *self, const char *location, const char **key,
                           lp_error *err)
{
    const char *path = lp_location_local_path(location);
    self->key.len = 0;
    if (path) {
        return identify_path(self, path, key, err);
    }
    spell_url(location, &self->key);
    return take_key(self, key, err);
}

lp_cursor lp_identity_alias(const char *key)
{
    return lp_cursor_of_text(lp_location_name(key));
}

lp_status lp_identifier_open(lp_identifier *self, lp_store *store, const char *root, lp_error *err)
{
    *self = (lp_identifier){.store = store};
    return lp_identify_folder(self, root, &self->root, err);
}

void lp_identifier_close(lp_identifier *self)
{
    lp_map_release(&self->folders);
    lp_buffer_release(&self->key);
    lp_arena_release(&self->arena);
    *self = (lp_identifier){0};
}
