/*
 * glue.c: AWS Glue's Data Catalog. A commit is an UpdateTable on the VersionId that was just read.
 */
#include "catalog/glue/client.h"
#include "catalog/metastore_draft.h"
#include "catalog/metastore_plain.h"
#include "catalog/pointer.h"

typedef struct {
    const char *parent; /* empty for databases */
    lp_arena *arena;
    lp_texts *names;
} name_list;

static lp_status add_name(void *argument, const lp_json *item, lp_arena *scratch, lp_error *err)
{
    const name_list *self = argument;
    lp_arena *arena = self->arena;
    const char *name;
    (void)scratch;
    LP_TRY(lp_json_need_text(item, "Name", &name, err));
    if (!lp_metastore_is_view(lp_json_text_or(item, "TableType", ""))) {
        name =
            self->parent[0] ? lp_name_join(arena, self->parent, name) : lp_arena_text(arena, name);
        LP_TRY_ALLOC(name && LP_PUSH(arena, self->names, name), err);
    }
    return LP_OK;
}

/* The tables of a database, or the databases if that is NULL. */
static lp_status list_level(lp_glue_catalog *catalog, const char *database, lp_arena *arena,
                            lp_texts *names, lp_error *err)
{
    name_list found = {database ? lp_name_join(arena, "", database) : "", arena, names};
    lp_glue_listing listing = {"GetDatabases", "DatabaseList", add_name, &found};
    lp_json *request = lp_json_object(arena);
    LP_TRY_ALLOC(found.parent, err);
    if (database) {
        listing = (lp_glue_listing){"GetTables", "TableList", add_name, &found};
        lp_json_set_text(arena, request, "DatabaseName", database);
    }
    return lp_glue_list(catalog, &listing, request, arena, err);
}

static lp_status list(lp_catalog *base, const char *prefix, lp_arena *arena, lp_texts *names,
                      lp_error *err)
{
    lp_glue_catalog *catalog = (lp_glue_catalog *)base;
    lp_texts databases = {0};
    LP_TRY(list_level(catalog, NULL, arena, &databases, err));
    for (size_t i = 0; i < databases.count; i++) {
        if (lp_name_may_hold(databases.items[i], prefix)) {
            const lp_status status = list_level(catalog, databases.items[i], arena, names, err);
            LP_TRY(status == LP_NOT_FOUND ? LP_OK : status); /* dropped meanwhile */
        }
    }
    return LP_OK;
}

/* These two are false when out of memory. */
static bool read_map(const lp_json *map, lp_arena *arena, lp_properties *out)
{
    for (size_t i = 0; map && map->kind == LP_JSON_OBJECT && i < map->members.count; i++) {
        const lp_json_member *member = &map->members.items[i];
        const lp_property parameter = {member->key, lp_json_as_text(member->value)};
        if (parameter.value && !LP_PUSH(arena, out, parameter)) {
            return false;
        }
    }
    return true;
}

static bool read_columns(const lp_json *columns, lp_arena *arena, lp_properties *out)
{
    for (size_t i = 0; i < lp_json_count(columns); i++) {
        const lp_json *item = lp_json_at(columns, i);
        const lp_property column = {lp_json_text_or(item, "Name", ""),
                                    lp_json_text_or(item, "Type", "string")};
        if (!LP_PUSH(arena, out, column)) {
            return false;
        }
    }
    return true;
}

static lp_status read_entry(const lp_json *table, lp_arena *arena, lp_metastore_entry *entry,
                            lp_error *err)
{
    const lp_json *storage = lp_json_get(table, "StorageDescriptor");
    const lp_json *serde = lp_json_get(storage, "SerdeInfo");
    entry->type = lp_json_text_or(table, "TableType", "");
    entry->location = lp_json_text_or(storage, "Location", "");
    entry->input_format = lp_json_text_or(storage, "InputFormat", "");
    entry->serde = lp_json_text_or(serde, "SerializationLibrary", "");
    entry->bucket_count = lp_json_integer_or(storage, "NumberOfBuckets", 0);
    LP_TRY_ALLOC(read_map(lp_json_get(table, "Parameters"), arena, &entry->parameters) &&
                     read_map(lp_json_get(serde, "Parameters"), arena, &entry->serde_parameters) &&
                     read_columns(lp_json_get(storage, "Columns"), arena, &entry->columns) &&
                     read_columns(lp_json_get(table, "PartitionKeys"), arena, &entry->keys),
                 err);
    return LP_OK;
}

static lp_status get_table(lp_glue_catalog *catalog, const char *name, lp_arena *arena,
                           lp_metastore_entry *entry, lp_json **table, lp_error *err)
{
    LP_TRY(lp_metastore_parse_name(name, arena, entry, err));
    lp_json *reply = NULL;
    lp_json *request = lp_json_object(arena);
    lp_json_set_text(arena, request, "DatabaseName", entry->database);
    lp_json_set_text(arena, request, "Name", entry->table);
    const lp_status status = lp_glue_ask(catalog, "GetTable", request, arena, &reply, err);
    LP_TRY(status == LP_NOT_FOUND ? lp_catalog_report_absent(&catalog->base, name, err) : status);
    LP_TRY(lp_json_need(reply, "Table", LP_JSON_OBJECT, table, err));
    return read_entry(*table, arena, entry, err);
}

static lp_status locate(lp_catalog *base, const char *name, lp_arena *arena, const char **location,
                        lp_error *err)
{
    lp_metastore_entry entry;
    lp_json *table;
    LP_TRY(get_table((lp_glue_catalog *)base, name, arena, &entry, &table, err));
    return lp_metastore_locate(&entry, location, err);
}

typedef struct {
    const lp_metastore_entry *table;
    lp_declaration *declaration;
    lp_arena *arena;
} partition_list;

static lp_status add_partition(void *argument, const lp_json *item, lp_arena *scratch,
                               lp_error *err)
{
    const partition_list *self = argument;
    const lp_json *storage = lp_json_get(item, "StorageDescriptor");
    const lp_json *values = lp_json_get(item, "Values");
    const lp_json *serde = lp_json_get(storage, "SerdeInfo");
    lp_metastore_partition partition = {
        .location = lp_json_text_or(storage, "Location", ""),
        .bucket_count = lp_json_integer_or(storage, "NumberOfBuckets", 0),
        .input_format = lp_json_text_or(storage, "InputFormat", ""),
        .serde = lp_json_text_or(serde, "SerializationLibrary", "")};
    LP_TRY_ALLOC(read_map(lp_json_get(serde, "Parameters"), scratch, &partition.serde_parameters),
                 err);
    for (size_t i = 0; i < lp_json_count(values); i++) {
        const char *value = lp_json_as_text(lp_json_at(values, i));
        LP_TRY_ALLOC(!value || LP_PUSH(scratch, &partition.values, value), err);
    }
    return lp_metastore_add_partition(self->table, &partition, self->arena, self->declaration, err);
}

static lp_status declare(lp_catalog *base, const char *name, bool with_partitions, lp_arena *arena,
                         lp_declaration *out, lp_error *err)
{
    lp_glue_catalog *catalog = (lp_glue_catalog *)base;
    lp_metastore_entry entry;
    lp_json *table;
    LP_TRY(get_table(catalog, name, arena, &entry, &table, err));
    LP_TRY(lp_metastore_declare(&entry, arena, out, err));
    if (!with_partitions) {
        return LP_OK;
    }
    partition_list found = {&entry, out, arena};
    const lp_glue_listing listing = {"GetPartitions", "Partitions", add_partition, &found};
    lp_json *request = lp_json_object(arena);
    lp_json_set_text(arena, request, "DatabaseName", entry.database);
    lp_json_set_text(arena, request, "TableName", entry.table);
    lp_json_set_boolean(arena, request, "ExcludeColumnSchema", true);
    return lp_glue_list(catalog, &listing, request, arena, err);
}

static lp_status load(lp_catalog *base, const char *name, lp_arena *arena, lp_catalog_table *out,
                      lp_error *err)
{
    lp_metastore_entry entry;
    lp_json *table;
    LP_TRY(get_table((lp_glue_catalog *)base, name, arena, &entry, &table, err));
    return lp_metastore_load(base, name, &entry, arena, out, err);
}

static lp_json *map_json(const lp_properties *map, lp_arena *arena)
{
    lp_json *json = lp_json_object(arena);
    for (size_t i = 0; i < map->count; i++) {
        lp_json_set_text(arena, json, map->items[i].key, map->items[i].value);
    }
    return json;
}

/* UpdateTable replaces the whole entry, and rejects the members that only GetTable has. */
static lp_json *table_input(const lp_json *table, const lp_properties *parameters, lp_arena *arena)
{
    static const char *const KEPT[] = {
        "Name",      "Description",       "Owner",         "LastAccessTime",   "LastAnalyzedTime",
        "Retention", "StorageDescriptor", "PartitionKeys", "ViewOriginalText", "ViewExpandedText",
        "TableType"};
    lp_json *input = lp_json_object(arena);
    for (size_t i = 0; i < LP_COUNT(KEPT); i++) {
        lp_json *value = lp_json_get(table, KEPT[i]);
        if (value) {
            lp_json_set(arena, input, KEPT[i], value);
        }
    }
    lp_json_set(arena, input, "Parameters", map_json(parameters, arena));
    return input;
}

static lp_status update_table(lp_glue_catalog *catalog, const lp_catalog_table *base,
                              const lp_catalog_table *next, lp_arena *arena, lp_error *err)
{
    lp_metastore_entry entry;
    lp_json *table;
    LP_TRY(get_table(catalog, base->name, arena, &entry, &table, err));
    LP_TRY(lp_metastore_advance(&entry, base, next, arena, err));
    const char *version = lp_json_text_or(table, "VersionId", NULL);
    if (!version) {
        return lp_fail(err, LP_REFUSED,
                       "%s gives no VersionId for %s, so a commit could overwrite another writer's",
                       catalog->base.label, base->name);
    }
    lp_json *request = lp_json_object(arena);
    lp_json_set_text(arena, request, "DatabaseName", entry.database);
    lp_json_set(arena, request, "TableInput", table_input(table, &entry.parameters, arena));
    lp_json_set_text(arena, request, "VersionId", version);
    lp_json_set_boolean(arena, request, "SkipArchive", catalog->skip_archive);
    return lp_glue_ask(catalog, "UpdateTable", request, arena, NULL, err);
}

static lp_status swap(lp_catalog *catalog, const lp_catalog_table *base,
                      const lp_catalog_table *next, lp_error *err)
{
    lp_arena arena = {0};
    const lp_status status = update_table((lp_glue_catalog *)catalog, base, next, &arena, err);
    lp_arena_release(&arena);
    return status;
}

static lp_status commit(lp_catalog *catalog, const lp_catalog_table *base,
                        const lp_catalog_change *change, lp_error *err)
{
    return lp_pointer_commit(catalog, base, change, swap, err);
}

static lp_json *storage_json(const lp_metastore_entry *draft, lp_arena *arena)
{
    lp_json *storage = lp_json_object(arena);
    lp_json_set_text(arena, storage, "Location", draft->location);
    lp_json *columns = lp_json_set(arena, storage, "Columns", lp_json_array(arena));
    for (size_t i = 0; i < draft->columns.count; i++) {
        lp_json *column = lp_json_push(arena, columns, lp_json_object(arena));
        lp_json_set_text(arena, column, "Name", draft->columns.items[i].key);
        lp_json_set_text(arena, column, "Type", draft->columns.items[i].value);
    }
    lp_json *serde = lp_json_set(arena, storage, "SerdeInfo", lp_json_object(arena));
    lp_json_set(arena, serde, "Parameters", map_json(&draft->serde_parameters, arena));
    return storage;
}

static lp_status register_table(lp_catalog *catalog, const char *name,
                                const lp_catalog_entry *entry, lp_arena *arena, lp_error *err)
{
    lp_metastore_entry draft;
    LP_TRY(lp_metastore_draft_entry(name, entry, arena, &draft, err));
    lp_json *request = lp_json_object(arena);
    lp_json_set_text(arena, request, "DatabaseName", draft.database);
    lp_json *input = lp_json_set(arena, request, "TableInput", lp_json_object(arena));
    lp_json_set_text(arena, input, "Name", draft.table);
    lp_json_set_text(arena, input, "TableType", draft.type);
    lp_json_set(arena, input, "Parameters", map_json(&draft.parameters, arena));
    lp_json_set(arena, input, "StorageDescriptor", storage_json(&draft, arena));
    return lp_glue_ask((lp_glue_catalog *)catalog, "CreateTable", request, arena, NULL, err);
}

/* "glue://", "glue://REGION" or "glue://ACCOUNT". */
static lp_status read_uri(lp_catalog *base, lp_error *err)
{
    const char *uri = lp_catalog_setting(base, "uri");
    const char *host = uri && lp_starts_with(uri, "glue://") ? uri + strlen("glue://") : "";
    const size_t length = strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789-");
    if (host[length] && strcmp(host + length, "/") != 0) {
        return lp_fail(err, LP_USAGE, "write glue://, glue://REGION or glue://ACCOUNT_ID");
    }
    const char *key = strspn(host, "0123456789") == length ? "glue.id" : "glue.region";
    const char *value = lp_arena_copy(&base->arena, lp_cursor_of(host, length));
    LP_TRY_ALLOC(value, err);
    LP_TRY_ALLOC(!length || lp_properties_set(&base->config.settings, &base->arena, key, value),
                 err);
    return LP_OK;
}

static lp_status find_endpoint(lp_glue_catalog *catalog, lp_error *err)
{
    lp_arena *arena = &catalog->base.arena;
    const char *region = lp_aws_region(catalog->aws);
    LP_TRY(lp_aws_endpoint(catalog->aws, "glue", arena, &catalog->endpoint, err));
    if (!catalog->endpoint && !region) {
        return lp_fail(err, LP_USAGE, "Glue needs a region: set glue.region or AWS_REGION");
    }
    catalog->base.label = region ? lp_arena_format(arena, "Glue (%s)", region) : "Glue";
    if (!catalog->endpoint) {
        lp_buffer url = {0};
        lp_buffer_text(&url, "https://");
        lp_aws_append_host("glue", region, &url);
        catalog->endpoint = lp_arena_take(arena, &url);
    }
    LP_TRY_ALLOC(catalog->endpoint && catalog->base.label, err);
    return LP_OK;
}

static lp_status open_catalog(lp_catalog *base, lp_error *err)
{
    lp_glue_catalog *catalog = (lp_glue_catalog *)base;
    const lp_properties *settings = &base->config.settings;
    lp_http_options options = {.endpoint_setting = "glue.endpoint and glue.region"};
    LP_TRY(read_uri(base, err));
    catalog->id = lp_catalog_setting(base, "glue.id");
    catalog->skip_archive = true; /* Glue limits the versions that it keeps */
    LP_TRY(lp_properties_boolean(settings, "glue.skip-archive", &catalog->skip_archive, err));
    LP_TRY(lp_aws_open(base->context, settings, "glue", &catalog->aws, err));
    LP_TRY(find_endpoint(catalog, err));
    LP_TRY(lp_http_read_options(settings, "glue", &options, err));
    return lp_http_open(base->context, &options, &catalog->http, err);
}

static void close_catalog(lp_catalog *base)
{
    lp_http_close(((lp_glue_catalog *)base)->http);
    lp_aws_close(((lp_glue_catalog *)base)->aws);
}

const lp_catalog_backend lp_glue_backend = {
    .size = sizeof(lp_glue_catalog),
    .open = open_catalog,
    .ops = {.list = list,
            .locate = locate,
            .declare = declare,
            .load = load,
            .commit = commit,
            .register_table = register_table,
            .close = close_catalog},
};
