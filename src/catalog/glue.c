/*
 * glue.c: AWS Glue's Data Catalog. A commit is an UpdateTable on the VersionId that was just read.
 */
#include "catalog/metastore_draft.h"
#include "catalog/pointer.h"
#include "store/aws/aws.h"

typedef struct {
    lp_catalog base;
    lp_aws *aws;
    lp_http *http;
    const char *endpoint;
    const char *id; /* NULL for the caller's own account */
    bool skip_archive;
} glue_catalog;

typedef struct {
    glue_catalog *catalog;
    const char *action;
    lp_http_call call;
} exchange;

static lp_status sign(void *argument, lp_http_call *call, lp_error *err)
{
    const exchange *e = argument;
    return lp_aws_sign(e->catalog->aws, "glue", NULL, call, err);
}

/* NULL unless the reply is JSON. */
static lp_json *parse_reply(const lp_http_call *call, lp_arena *arena)
{
    lp_json *reply;
    lp_error ignored;
    return lp_json_parse(lp_buffer_bytes(&call->reply), arena, &reply, &ignored) == LP_OK ? reply
                                                                                          : NULL;
}

/* It comes as "Name", "namespace#Name" or "Name:url". */
static lp_cursor error_type(lp_http_call *call)
{
    const char *type = lp_http_reply_header(call, "x-amzn-errortype");
    type = type ? type : lp_json_text_or(parse_reply(call, &call->arena), "__type", "");
    const char *hash = memchr(type, '#', strcspn(type, ":"));
    type = hash ? hash + 1 : type;
    return lp_cursor_of(type, strcspn(type, ":"));
}

static bool is_server_fault(lp_cursor type)
{
    return lp_cursor_is(type, "OperationTimeoutException") ||
           lp_cursor_is(type, "InternalServiceException");
}

static lp_http_verdict judge(void *argument, lp_http_call *call, lp_http_verdict usual)
{
    const exchange *e = argument;
    if (lp_http_succeeded(call)) {
        return usual;
    }
    const lp_cursor type = error_type(call);
    if (lp_cursor_is(type, "ThrottlingException")) {
        return LP_HTTP_THROTTLED;
    }
    if (lp_cursor_is(type, "ExpiredTokenException") && call->attempt == 0) {
        lp_credential_reject(lp_aws_credentials(e->catalog->aws));
        return LP_HTTP_RETRY;
    }
    if (is_server_fault(type) || call->status == 408) {
        call->maybe_applied = true;
        return call->is_commit ? LP_HTTP_FINAL : LP_HTTP_RETRY;
    }
    return usual;
}

static lp_status report_refusal(exchange *e, lp_error *err)
{
    lp_http_call *call = &e->call;
    const lp_cursor type = error_type(call);
    const lp_json *reply = parse_reply(call, &call->arena);
    const char *said = lp_json_text_or(reply, "Message", lp_json_text_or(reply, "message", ""));
    /* After its first line, a complaint about the signature quotes the request and its token. */
    lp_error_set(err, "%s answered %s with %d %.*s: %.*s", e->catalog->base.label, e->action,
                 call->status, (int)type.len, (const char *)type.data, (int)strcspn(said, "\n"),
                 said);
    lp_catalog_hide_settings(&e->catalog->base, err);
    lp_catalog_hide(lp_properties_get(&call->headers, "x-amz-security-token"), err);
    if (lp_cursor_is(type, "EntityNotFoundException")) {
        return LP_NOT_FOUND;
    }
    if (lp_cursor_is(type, "ConcurrentModificationException") && call->is_commit) {
        return LP_CONFLICT;
    }
    if (call->status / 100 == 4) {
        lp_error_note(err, "check glue.region, the AWS credentials (glue.access-key-id or "
                           "glue.profile-name) and what they are allowed");
    }
    return LP_IO;
}

static lp_status send_request(exchange *e, lp_arena *arena, lp_json **reply, lp_error *err)
{
    lp_http_call *call = &e->call;
    lp_buffer_format(&call->url, "%s/", e->catalog->endpoint);
    lp_http_set_header(call, "content-type", "application/x-amz-json-1.1");
    lp_http_format_header(call, "x-amz-target", "AWSGlue.%s", e->action);
    LP_TRY(lp_http_send(e->catalog->http, call, err));
    if (!lp_http_succeeded(call)) {
        return report_refusal(e, err);
    }
    if (reply) {
        LP_TRY_NOTE(lp_json_parse(lp_buffer_bytes(&call->reply), arena, reply, err), err,
                    "reading the reply of %s", e->catalog->base.label);
    }
    return LP_OK;
}

/* Without a `reply`, the request is a commit, and fails as one does. */
static lp_status ask(glue_catalog *catalog, const char *action, lp_json *request, lp_arena *arena,
                     lp_json **reply, lp_error *err)
{
    if (catalog->id) {
        lp_json_set_text(arena, request, "CatalogId", catalog->id);
    }
    lp_buffer body = {0};
    lp_status status = lp_json_write(request, LP_JSON_COMPACT, &body, err);
    exchange e = {catalog,
                  action,
                  {.method = "POST",
                   .body = lp_buffer_bytes(&body),
                   .sign = sign,
                   .judge = judge,
                   .argument = &e,
                   .at_most_once = !reply,
                   .is_commit = !reply}};
    if (status == LP_OK) {
        status = send_request(&e, arena, reply, err);
    }
    if (status != LP_OK && !reply && e.call.maybe_applied) {
        status = LP_OUTCOME_UNKNOWN;
    }
    lp_http_release(&e.call);
    lp_buffer_release(&body);
    return status;
}

/* Adds the names in one page, below `database`, or as databases if that is empty. */
static lp_status add_page(const lp_json *items, const char *database, lp_arena *arena,
                          lp_texts *names, lp_error *err)
{
    for (size_t i = 0; i < lp_json_count(items); i++) {
        const lp_json *item = lp_json_at(items, i);
        const char *name;
        LP_TRY(lp_json_need_text(item, "Name", &name, err));
        if (!lp_metastore_is_view(lp_json_text_or(item, "TableType", ""))) {
            name = database[0] ? lp_name_join(arena, database, name) : lp_arena_text(arena, name);
            LP_TRY_ALLOC(name && LP_PUSH(arena, names, name), err);
        }
    }
    return LP_OK;
}

/* A page holds whole schemas, so each is dropped once its names are taken. */
static lp_status list_level(glue_catalog *catalog, const char *database, lp_arena *arena,
                            lp_texts *names, lp_error *err)
{
    const char *parent = database ? lp_name_join(arena, "", database) : "";
    LP_TRY_ALLOC(parent, err);
    const char *token = "";
    lp_status status;
    do {
        lp_arena page = {0};
        lp_json *reply = NULL;
        lp_json *request = lp_json_object(&page);
        if (database) {
            lp_json_set_text(&page, request, "DatabaseName", database);
        }
        if (token[0]) {
            lp_json_set_text(&page, request, "NextToken", token);
        }
        status = ask(catalog, database ? "GetTables" : "GetDatabases", request, &page, &reply, err);
        if (status == LP_OK) {
            const lp_json *items = lp_json_get(reply, database ? "TableList" : "DatabaseList");
            status = add_page(items, parent, arena, names, err);
        }
        const char *next = lp_json_text_or(reply, "NextToken", "");
        if (status == LP_OK && next[0] && strcmp(next, token) == 0) {
            status = lp_fail(err, LP_IO, "%s repeats a page for ever", catalog->base.label);
        }
        token = lp_arena_text(arena, next);
        lp_arena_release(&page);
        LP_TRY_ALLOC(token, err);
    } while (status == LP_OK && token[0]);
    return status;
}

static lp_status list(lp_catalog *base, const char *prefix, lp_arena *arena, lp_texts *names,
                      lp_error *err)
{
    glue_catalog *catalog = (glue_catalog *)base;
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

static lp_status get_table(glue_catalog *catalog, const char *name, lp_arena *arena,
                           lp_metastore_entry *entry, lp_json **table, lp_error *err)
{
    LP_TRY(lp_metastore_parse_name(name, arena, entry, err));
    lp_json *reply = NULL;
    lp_json *request = lp_json_object(arena);
    lp_json_set_text(arena, request, "DatabaseName", entry->database);
    lp_json_set_text(arena, request, "Name", entry->table);
    const lp_status status = ask(catalog, "GetTable", request, arena, &reply, err);
    LP_TRY(status == LP_NOT_FOUND ? lp_catalog_report_absent(&catalog->base, name, err) : status);
    LP_TRY(lp_json_need(reply, "Table", LP_JSON_OBJECT, table, err));

    const lp_json *storage = lp_json_get(*table, "StorageDescriptor");
    entry->type = lp_json_text_or(*table, "TableType", "");
    entry->location = lp_json_text_or(storage, "Location", "");
    entry->spark_path =
        lp_json_text_or(lp_json_get(lp_json_get(storage, "SerdeInfo"), "Parameters"), "path", "");
    const lp_json *parameters = lp_json_get(*table, "Parameters");
    for (size_t i = 0; i < lp_json_count(parameters); i++) {
        const lp_json_member *member = &parameters->members.items[i];
        const lp_property parameter = {member->key, lp_json_as_text(member->value)};
        if (parameter.key && parameter.value) {
            LP_TRY_ALLOC(LP_PUSH(arena, &entry->parameters, parameter), err);
        }
    }
    return LP_OK;
}

static lp_status locate(lp_catalog *base, const char *name, lp_arena *arena, const char **location,
                        lp_error *err)
{
    lp_metastore_entry entry;
    lp_json *table;
    LP_TRY(get_table((glue_catalog *)base, name, arena, &entry, &table, err));
    return lp_metastore_locate(&entry, location, err);
}

static lp_status load(lp_catalog *base, const char *name, lp_arena *arena, lp_catalog_table *out,
                      lp_error *err)
{
    lp_metastore_entry entry;
    lp_json *table;
    LP_TRY(get_table((glue_catalog *)base, name, arena, &entry, &table, err));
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

static lp_status update_table(glue_catalog *catalog, const lp_catalog_table *base,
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
    return ask(catalog, "UpdateTable", request, arena, NULL, err);
}

static lp_status swap(lp_catalog *catalog, const lp_catalog_table *base,
                      const lp_catalog_table *next, lp_error *err)
{
    lp_arena arena = {0};
    const lp_status status = update_table((glue_catalog *)catalog, base, next, &arena, err);
    lp_arena_release(&arena);
    return status;
}

static lp_status commit(lp_catalog *catalog, const lp_catalog_table *base,
                        const lp_catalog_change *change, lp_error *err)
{
    return lp_pointer_commit(catalog, base, change, swap, err);
}

static lp_json *storage_json(const lp_metastore_draft *draft, lp_arena *arena)
{
    lp_json *storage = lp_json_object(arena);
    lp_json_set_text(arena, storage, "Location", draft->entry.location);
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
    lp_metastore_draft draft;
    LP_TRY(lp_metastore_draft_entry(name, entry, arena, &draft, err));
    lp_json *request = lp_json_object(arena);
    lp_json_set_text(arena, request, "DatabaseName", draft.entry.database);
    lp_json *input = lp_json_set(arena, request, "TableInput", lp_json_object(arena));
    lp_json_set_text(arena, input, "Name", draft.entry.table);
    lp_json_set_text(arena, input, "TableType", draft.entry.type);
    lp_json_set(arena, input, "Parameters", map_json(&draft.entry.parameters, arena));
    lp_json_set(arena, input, "StorageDescriptor", storage_json(&draft, arena));
    return ask((glue_catalog *)catalog, "CreateTable", request, arena, NULL, err);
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

static lp_status find_endpoint(glue_catalog *catalog, lp_error *err)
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
        catalog->endpoint = url.failed ? NULL : lp_arena_copy(arena, lp_buffer_bytes(&url));
        lp_buffer_release(&url);
    }
    LP_TRY_ALLOC(catalog->endpoint && catalog->base.label, err);
    return LP_OK;
}

static lp_status open_catalog(lp_catalog *base, lp_error *err)
{
    glue_catalog *catalog = (glue_catalog *)base;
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
    lp_http_close(((glue_catalog *)base)->http);
    lp_aws_close(((glue_catalog *)base)->aws);
}

const lp_catalog_backend lp_glue_backend = {
    .size = sizeof(glue_catalog),
    .open = open_catalog,
    .ops = {.list = list,
            .locate = locate,
            .load = load,
            .commit = commit,
            .register_table = register_table,
            .close = close_catalog},
};
