#include "store/hdfs/webhdfs.h"

#include "base/ascii.h"
#include "store/location.h"
#include "store/settings.h"
#include "store/url.h"

#define KERBEROS_ADVICE \
    "Kerberos is not supported: set hdfs.delegation-token, or use a gateway that needs none"

enum { TEMPORARY_REDIRECT = 307, MOST_REDIRECTS = 4 };

lp_status lp_webhdfs_open(lp_webhdfs *client, lp_context *context, const lp_properties *settings,
                          lp_error *err)
{
    client->settings = settings;
    client->delegation_token = lp_setting(settings, "hdfs.delegation-token LAKEPACK_WEBHDFS_TOKEN");
    client->user = lp_setting(settings, "hdfs.user HADOOP_USER_NAME USER LOGNAME");
    if (!client->delegation_token && lp_setting(settings, "hdfs.kerberos_ticket")) {
        return lp_fail(err, LP_REFUSED, "hdfs.kerberos_ticket is set, but " KERBEROS_ADVICE);
    }
    lp_http_options options = {.endpoint_setting = "the location and hdfs.webhdfs-endpoint"};
    LP_TRY(lp_http_read_options(settings, "hdfs", &options, err));
    return lp_http_open(context, &options, &client->http, err);
}

void lp_webhdfs_close(lp_webhdfs *client)
{
    lp_http_close(client->http);
}

static bool has_scheme(const lp_address *address, const char *scheme)
{
    return lp_cursor_is_word(lp_location_scheme(address->location), scheme);
}

static const char *implied_port(const lp_address *address)
{
    const char *colon = strrchr(address->authority, ':');
    if (colon && !strchr(colon, ']')) {
        return "";
    }
    return has_scheme(address, "swebhdfs") ? ":9871" : ":9870";
}

void lp_webhdfs_spell_root(const lp_address *address, lp_buffer *out)
{
    if (has_scheme(address, "hdfs")) {
        lp_buffer_format(out, "hdfs://%s", address->authority);
    } else {
        lp_buffer_format(out, "%swebhdfs://%s%s", has_scheme(address, "swebhdfs") ? "s" : "",
                         address->authority, implied_port(address));
    }
}

static lp_status split_endpoints(const char *list, lp_arena *arena, lp_texts *out, lp_error *err)
{
    char *rest = lp_arena_text(arena, list);
    LP_TRY_ALLOC(rest, err);
    while (rest) {
        const char *url = strsep(&rest, ", ");
        if (!url[0]) {
            continue;
        }
        if (!lp_starts_with(url, "http://") && !lp_starts_with(url, "https://")) {
            return lp_fail(err, LP_USAGE,
                           "hdfs.webhdfs-endpoint must start with http:// or https://");
        }
        const char *root =
            lp_location_join(arena, url, strstr(url, "/webhdfs/v1") ? "" : "webhdfs/v1/");
        LP_TRY_ALLOC(root && LP_PUSH(arena, out, root), err);
    }
    return LP_OK;
}

/* The URLs of the cluster's root folder, one for each name node. There is at least one. */
static lp_status find_endpoints(const lp_webhdfs *client, const lp_address *address,
                                lp_arena *arena, lp_texts *out, lp_error *err)
{
    const char *key = lp_arena_format(arena, "hdfs.webhdfs-endpoint.%s", address->authority);
    LP_TRY_ALLOC(key, err);
    const char *list = lp_properties_get(client->settings, key);
    if (!list && has_scheme(address, "hdfs")) {
        list = lp_setting(client->settings, "hdfs.webhdfs-endpoint LAKEPACK_WEBHDFS_ENDPOINT");
    } else if (!list) {
        list = lp_arena_format(arena, "http%s://%s%s", has_scheme(address, "swebhdfs") ? "s" : "",
                               address->authority, implied_port(address));
        LP_TRY_ALLOC(list, err);
    }
    LP_TRY(split_endpoints(list ? list : "", arena, out, err));
    if (out->count == 0) {
        return lp_fail(err, LP_REFUSED,
                       "HDFS's RPC protocol is not supported: set hdfs.webhdfs-endpoint or "
                       "LAKEPACK_WEBHDFS_ENDPOINT to the name node's HTTP address, such as "
                       "http://namenode:9870");
    }
    return LP_OK;
}

static const lp_json *remote_exception(lp_http_call *call)
{
    lp_json *reply;
    lp_error ignored;
    return call->status >= 400 && lp_json_parse(lp_buffer_bytes(&call->reply), &call->arena, &reply,
                                                &ignored) == LP_OK
               ? lp_json_get(reply, "RemoteException")
               : NULL;
}

static bool threw(lp_http_call *call, const char *exception)
{
    return strcmp(lp_json_text_or(remote_exception(call), "exception", ""), exception) == 0;
}

static lp_http_verdict judge(void *argument, lp_http_call *call, lp_http_verdict usual)
{
    (void)argument;
    return threw(call, "RetriableException") ? LP_HTTP_THROTTLED : usual;
}

/* A standby that is asked about a token wraps its refusal in another exception. */
static bool is_standby(lp_http_call *call)
{
    return threw(call, "StandbyException") ||
           (threw(call, "SecurityException") &&
            strstr(lp_buffer_string(&call->reply), "StandbyException"));
}

static lp_status explain(const lp_webhdfs *client, lp_http_call *call, lp_error *err)
{
    const char *challenge = lp_http_reply_header(call, "www-authenticate");
    if (call->status == 401 && challenge && strcasestr(challenge, "negotiate")) {
        return lp_fail(err, LP_REFUSED, "the cluster asks for Kerberos, but " KERBEROS_ADVICE);
    }
    if (threw(call, "FileNotFoundException")) {
        return lp_fail(err, LP_NOT_FOUND, "no such file");
    }
    if (threw(call, "FileAlreadyExistsException")) {
        return lp_fail(err, LP_CONFLICT, "it already exists");
    }
    const lp_json *thrown = remote_exception(call);
    const char *name = lp_json_text_or(thrown, "exception", "");
    const char *message = lp_json_text_or(thrown, "message", "");
    const bool about_access = call->status == 401 || threw(call, "AccessControlException") ||
                              threw(call, "SecurityException") || threw(call, "InvalidToken");
    const char *advice = about_access ? "; check hdfs.user or hdfs.delegation-token"
                         : !thrown || is_standby(call) ? "; check hdfs.webhdfs-endpoint"
                                                       : "";
    if (client->delegation_token && strstr(message, client->delegation_token)) {
        message = "";
    }
    return lp_fail(err, LP_IO, "WebHDFS answered HTTP %d%s%s%s%.*s%s", call->status,
                   name[0] ? " " : "", name, message[0] ? ": " : "",
                   (int)LP_MIN(strcspn(message, "\n"), 400), message, advice);
}

static void restart(lp_http_call *call, const lp_webhdfs_operation *operation)
{
    lp_http_reset(call);
    call->method = operation->method;
    call->judge = judge;
    call->sink = operation->sink;
    lp_http_set_header(call, "x-xsrf-header", "lakepack"); /* some clusters want one of any value */
}

static lp_status ask_name_node(const lp_webhdfs *client, lp_http_call *call, const char *root,
                               const char *key, const lp_webhdfs_operation *operation,
                               lp_error *err)
{
    restart(call, operation);
    lp_buffer_text(&call->url, root);
    lp_url_encode_path(lp_cursor_of_text(key), &call->url);
    lp_url_add_query(&call->url, "op", operation->name);
    for (size_t i = 0; i < LP_COUNT(operation->parameters); i++) {
        lp_url_add_query(&call->url, operation->parameters[i].key, operation->parameters[i].value);
    }
    lp_url_add_query(&call->url, "delegation", client->delegation_token);
    lp_url_add_query(&call->url, "user.name", client->delegation_token ? NULL : client->user);
    return lp_http_send(client->http, call, err);
}

static lp_status ask_active_name_node(lp_webhdfs *client, lp_http_call *call, const lp_texts *roots,
                                      const char *key, const lp_webhdfs_operation *operation,
                                      lp_error *err)
{
    const size_t first = atomic_load(&client->active);
    lp_status status = LP_OK;
    for (size_t i = 0; i < roots->count; i++) {
        const size_t node = (first + i) % roots->count;
        status = ask_name_node(client, call, roots->items[node], key, operation, err);
        if (status != LP_IO && !is_standby(call)) {
            atomic_store(&client->active, node);
            break;
        }
    }
    return status;
}

static lp_status follow_redirect(const lp_webhdfs *client, lp_http_call *call,
                                 const lp_webhdfs_operation *operation, lp_error *err)
{
    const char *location = lp_http_reply_header(call, "location");
    const bool is_secure = lp_starts_with(lp_buffer_string(&call->url), "https:");
    if (!location || (is_secure && !lp_starts_with(location, "https://"))) {
        return lp_fail(err, LP_IO, "WebHDFS redirected to %s",
                       location ? "an address without TLS" : "no address");
    }
    LP_TRY_ALLOC(location = lp_arena_text(&call->arena, location), err);
    restart(call, operation);
    lp_buffer_text(&call->url, location);
    if (operation->body) {
        call->body = *operation->body;
        lp_http_set_header(call, "content-type", "application/octet-stream");
    }
    call->at_most_once = operation->at_most_once;
    LP_TRY_NOTE(lp_http_send(client->http, call, err), err,
                "following the name node to a data node");
    return LP_OK;
}

lp_status lp_webhdfs_run(lp_webhdfs *client, lp_http_call *call, const lp_address *address,
                         const char *key, const lp_webhdfs_operation *operation, lp_json **reply,
                         lp_error *err)
{
    lp_texts roots = {0};
    LP_TRY(find_endpoints(client, address, &call->arena, &roots, err));
    LP_TRY(ask_active_name_node(client, call, &roots, key, operation, err));
    if (operation->body && lp_http_succeeded(call)) {
        return lp_fail(err, LP_IO, "the name node named no data node; check hdfs.webhdfs-endpoint");
    }
    for (int i = 0; i < MOST_REDIRECTS && call->status == TEMPORARY_REDIRECT; i++) {
        LP_TRY(follow_redirect(client, call, operation, err));
    }
    if (!lp_http_succeeded(call)) {
        return explain(client, call, err);
    }
    if (!reply) {
        return LP_OK;
    }
    *reply = NULL;
    if (call->reply.len > 0 &&
        lp_json_parse(lp_buffer_bytes(&call->reply), &call->arena, reply, err) != LP_OK) {
        return lp_fail(err, LP_IO, "the reply is not WebHDFS's; check hdfs.webhdfs-endpoint");
    }
    return LP_OK;
}
