/*
 * Creating the next version's file only if it is absent is not quite a compare-and-swap: the name
 * is also free when cleanup has removed that version, or the table was dropped and made again.
 * So the folder is listed before and after, and the hint moves only to a version known to count.
 * The hint is never read, since it may lag.
 */
#include "catalog/version_hint.h"

#include "catalog/metadata_file.h"
#include "catalog/updates.h"
#include "store/location.h"
#include "store/publish.h"

enum { LOAD_ATTEMPTS = 5 };

typedef struct {
    lp_object object;
    int64_t version;
} version_file;

/* What a listing of the metadata folder showed. A file's location is NULL if there is none. */
typedef struct {
    lp_arena *arena;
    version_file counted; /* the newest vN */
    size_t counted_twins; /* other files of that N, under another codec's name */
    version_file named;   /* the newest of those named as a catalog does it */
    const version_file *sought;
    bool sought_is_there;
} survey;

static bool is_same_file(const lp_object *a, const lp_object *b)
{
    return a->size == b->size && a->modified_ms == b->modified_ms &&
           strcmp(a->location, b->location) == 0;
}

static lp_status survey_object(void *argument, const lp_object *object, lp_error *err)
{
    survey *s = argument;
    int64_t version;
    const lp_metadata_name name = lp_metadata_file_classify(object->location, &version);
    if (name == LP_METADATA_NAME_OTHER || object->is_folder) {
        return LP_OK;
    }
    s->sought_is_there |= s->sought && is_same_file(&s->sought->object, object);
    version_file *newest = name == LP_METADATA_NAME_COUNTED ? &s->counted : &s->named;
    const bool is_higher = !newest->object.location || version > newest->version;
    const bool is_twin = !is_higher && version == newest->version;
    if (newest == &s->counted) {
        s->counted_twins = is_higher ? 0 : s->counted_twins + is_twin;
    }
    if (is_higher || (is_twin && object->modified_ms > newest->object.modified_ms)) {
        *newest = (version_file){*object, version};
        LP_TRY_ALLOC(newest->object.location = lp_arena_text(s->arena, object->location), err);
    }
    return LP_OK;
}

static lp_status survey_folder(lp_store *store, const char *root, const version_file *sought,
                               lp_arena *arena, survey *out, lp_error *err)
{
    *out = (survey){.arena = arena, .sought = sought};
    const char *folder = lp_location_join(arena, root, "metadata");
    LP_TRY_ALLOC(folder, err);
    return store->ops->list(store, folder, false, survey_object, out, err);
}

static lp_status read_table(lp_store *store, const char *location, lp_arena *arena,
                            lp_catalog_table *out, lp_error *err)
{
    out->metadata_location = location;
    return lp_metadata_file_read(store, location, arena, &out->metadata, err);
}

static int64_t updated_ms(const lp_json *metadata)
{
    return lp_json_integer_or(metadata, "last-updated-ms", 0);
}

/* A copied table still names the original's files, and a commit would write among them. */
static lp_status check_location(lp_store *store, lp_arena *arena, lp_catalog_table *table,
                                lp_error *err)
{
    const char *recorded = lp_json_text_or(table->metadata, "location", "");
    const char *ours;
    const char *theirs;
    lp_error ignored;
    LP_TRY(store->ops->resolve(store, table->name, arena, &ours, err));
    if (store->ops->resolve(store, recorded, arena, &theirs, &ignored) != LP_OK ||
        strcmp(ours, theirs) != 0) {
        table->read_only = lp_arena_format(
            arena, "it was copied or moved: its metadata places it at %s", recorded);
        return table->read_only ? LP_OK : lp_no_memory(err);
    }
    /* The next version logs this one, which it must not do by a relative path or through a link. */
    const char *file =
        lp_arena_format(arena, "metadata/%s", lp_location_name(table->metadata_location));
    LP_TRY_ALLOC(file && (table->metadata_location = lp_location_join(arena, recorded, file)), err);
    return LP_OK;
}

static lp_status load_newest(lp_store *store, const survey *s, lp_arena *arena,
                             lp_catalog_table *out, lp_error *err)
{
    lp_catalog_table named = {.name = out->name,
                              .read_only = "a catalog owns it: give its name, and --catalog"};
    /* Beside counted versions, a file without a number is a writer's unfinished commit. */
    if (s->named.object.location && (s->named.version >= 0 || !s->counted.object.location)) {
        LP_TRY(read_table(store, s->named.object.location, arena, &named, err));
    }
    if (s->counted.object.location) {
        LP_TRY(read_table(store, s->counted.object.location, arena, out, err));
    }
    /* A version-hint table that a catalog has taken over goes on under the catalog's names. */
    if (named.metadata && updated_ms(named.metadata) >= updated_ms(out->metadata)) {
        *out = named;
        return LP_OK;
    }
    version_file *handle = LP_NEW(arena, version_file, 1);
    LP_TRY_ALLOC(handle, err);
    *handle = s->counted;
    out->handle = handle;
    return check_location(store, arena, out, err);
}

static lp_status load(lp_catalog *catalog, const char *name, lp_arena *arena, lp_catalog_table *out,
                      lp_error *err)
{
    int64_t version;
    *out = (lp_catalog_table){.name = lp_arena_text(arena, name)};
    LP_TRY_ALLOC(out->name, err);
    if (lp_metadata_file_classify(name, &version) != LP_METADATA_NAME_OTHER) {
        out->read_only = "it was opened at one metadata file, which may not be the current one: "
                         "give its folder, or its name and --catalog";
        return read_table(catalog->store, out->name, arena, out, err);
    }
    lp_status status = LP_NOT_FOUND; /* cleanup may remove a file between listing and reading */
    for (int attempt = 0; attempt < LOAD_ATTEMPTS && status == LP_NOT_FOUND; attempt++) {
        survey s;
        LP_TRY(survey_folder(catalog->store, name, NULL, arena, &s, err));
        if (!s.counted.object.location && !s.named.object.location) {
            return lp_fail(err, LP_NOT_FOUND, "%s/metadata holds no Iceberg metadata file", name);
        }
        status = load_newest(catalog->store, &s, arena, out, err);
    }
    return status;
}

/* Readers probe upwards from the hint, so failing to move it loses nothing. */
static void move_hint(lp_store *store, const char *root, int64_t version, lp_arena *arena)
{
    const char *hint = lp_location_join(arena, root, "metadata/version-hint.text");
    const char *checksum = lp_location_join(arena, root, "metadata/.version-hint.text.crc");
    const char *text = lp_arena_format(arena, "%" PRId64, version);
    lp_error ignored;
    if (hint && checksum && text) {
        lp_metadata_file_discard(store, &checksum, 1); /* Hadoop would find it stale */
        (void)store->ops->replace(store, hint, lp_cursor_of_text(text), &ignored);
    }
}

/* One version on its way to the folder. */
typedef struct {
    lp_store *store;
    const char *root;
    int64_t version;
    const lp_json *metadata;
    const char *location;
    lp_arena arena;
    lp_buffer body;
} draft;

static lp_status write_draft(draft *d, lp_error *err)
{
    const char *name = lp_arena_format(&d->arena, "metadata/v%" PRId64 "%s", d->version,
                                       lp_metadata_file_suffix(d->metadata));
    LP_TRY_ALLOC(name && (d->location = lp_location_join(&d->arena, d->root, name)), err);
    LP_TRY(lp_metadata_file_encode(d->metadata, &d->body, err));
    return lp_store_publish(d->store, d->location, lp_buffer_bytes(&d->body), err);
}

static void release_draft(draft *d)
{
    lp_buffer_release(&d->body);
    lp_arena_release(&d->arena);
}

static bool descends_from(const lp_json *newer, const draft *d)
{
    const lp_json *log = lp_json_get(newer, "metadata-log");
    for (size_t i = 0; i < lp_json_count(log); i++) {
        const lp_json *entry = lp_json_at(log, i);
        const char *name = lp_location_name(lp_json_text_or(entry, "metadata-file", ""));
        if (strcmp(name, lp_location_name(d->location)) == 0 &&
            lp_json_integer_or(entry, "timestamp-ms", -1) == updated_ms(d->metadata)) {
            return true;
        }
    }
    return false;
}

/* Finds out whether the published version is part of the table's history. */
static lp_status confirm(draft *d, const version_file *base, lp_error *err)
{
    survey s;
    LP_TRY(survey_folder(d->store, d->root, base, &d->arena, &s, err));
    if (s.counted.version > d->version) {
        lp_json *newest;
        LP_TRY(lp_metadata_file_read(d->store, s.counted.object.location, &d->arena, &newest, err));
        if (descends_from(newest, d)) {
            return LP_OK;
        }
    } else if (s.sought_is_there && s.counted_twins == 0) {
        move_hint(d->store, d->root, d->version, &d->arena);
        return LP_OK;
    }
    /*
     * Left there, it could lead a reader that probes upwards away from the table. But where the
     * next version may have been built on it, removing it would stop that reader short.
     */
    if (s.counted.version <= d->version || !s.sought_is_there) {
        lp_metadata_file_discard(d->store, &d->location, 1);
    }
    return lp_fail(err, LP_OUTCOME_UNKNOWN, "the table moved on while %s was written", d->location);
}

static lp_status commit_draft(draft *d, const lp_catalog_table *base,
                              const lp_catalog_change *change, lp_error *err)
{
    const version_file *current = base->handle;
    lp_next_metadata next;
    survey s;
    LP_TRY(lp_updates_apply(base, change, &d->arena, &next, err));
    LP_TRY(survey_folder(d->store, d->root, current, &d->arena, &s, err));
    if (!s.sought_is_there || s.counted.version != current->version) {
        return lp_fail(err, LP_CONFLICT, "another writer changed %s", d->root);
    }
    d->version = current->version + 1;
    d->metadata = next.metadata;
    LP_TRY(write_draft(d, err));
    if (confirm(d, current, err) != LP_OK) {
        return LP_OUTCOME_UNKNOWN;
    }
    lp_metadata_file_discard(d->store, next.obsolete.items, next.obsolete.count);
    return LP_OK;
}

static lp_status commit(lp_catalog *catalog, const lp_catalog_table *base,
                        const lp_catalog_change *change, lp_error *err)
{
    if (base->read_only) {
        return lp_fail(err, LP_REFUSED, "cannot change %s: %s", base->name, base->read_only);
    }
    draft d = {.store = catalog->store, .root = base->name};
    const lp_status status = commit_draft(&d, base, change, err);
    release_draft(&d);
    return status;
}

static lp_status create_draft(draft *d, lp_error *err)
{
    survey s;
    LP_TRY(survey_folder(d->store, d->root, NULL, &d->arena, &s, err));
    const bool is_taken = s.counted.object.location || s.named.object.location;
    const lp_status status = is_taken ? LP_CONFLICT : write_draft(d, err);
    if (status == LP_CONFLICT) {
        return lp_fail(err, LP_REFUSED, "there is already an Iceberg table at %s", d->root);
    }
    if (status == LP_OK) {
        move_hint(d->store, d->root, d->version, &d->arena);
    }
    return status;
}

lp_status lp_version_hint_create(lp_store *store, const char *root, const lp_json *metadata,
                                 lp_error *err)
{
    draft d = {.store = store, .root = root, .version = 1, .metadata = metadata};
    const lp_status status = create_draft(&d, err);
    release_draft(&d);
    return status;
}

void lp_version_hint_finish_creation(lp_store *store, const char *root)
{
    lp_arena arena = {0};
    survey s;
    lp_error ignored;
    const char *hint = lp_location_join(&arena, root, "metadata/version-hint.text");
    if (hint && survey_folder(store, root, NULL, &arena, &s, &ignored) == LP_OK &&
        s.counted.version == 1 && !s.named.object.location) {
        (void)store->ops->create(store, hint, lp_cursor_of_text("1"), &ignored);
    }
    lp_arena_release(&arena);
}

/* A path names one table, and there is nothing to enumerate. */
lp_catalog lp_version_hint_catalog(lp_store *store)
{
    static const lp_catalog_ops ops = {.load = load, .commit = commit};
    return (lp_catalog){.ops = &ops, .store = store};
}
