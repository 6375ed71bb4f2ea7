#include "server/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/deadlines.h"

/* More than can wait on the queue, and half of the usual 1,024 descriptors. */
enum { MOST_CONNECTIONS = 512, BACKLOG = 512 };

/* A client that is cut off while it sends never reads why, so this much is read and dropped. */
enum { LARGEST_DRAINED_BODY = 64 * LP_LARGEST_BODY };

struct lp_http_server {
    struct MHD_Daemon *daemon;
    lp_http_handler *handler;
    lp_deadlines deadlines;
    atomic_size_t open_requests;
    atomic_bool is_started;
    char complaint[256]; /* the library's first, if it could not start */
};

static lp_deadline *deadline_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void on_connection(void *argument, struct MHD_Connection *connection, void **deadline,
                          enum MHD_ConnectionNotificationCode event)
{
    lp_http_server *server = argument;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *deadline = lp_deadlines_add(
            &server->deadlines,
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    } else {
        lp_deadlines_remove(&server->deadlines, *deadline);
    }
}

/* Decoding comes after splitting, so that %2F in a name is no separator. */
static size_t keep_escapes(void *argument, struct MHD_Connection *connection, char *text)
{
    (void)argument;
    (void)connection;
    return strlen(text);
}

static enum MHD_Result add_query(void *argument, enum MHD_ValueKind kind, const char *key,
                                 const char *value)
{
    lp_exchange *exchange = argument;
    (void)kind;
    exchange->body.failed |=
        !LP_PUSH(&exchange->arena, &exchange->query, (lp_property){key, value ? value : ""});
    return MHD_YES;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static void note_client(struct MHD_Connection *connection, lp_exchange *exchange)
{
    const struct sockaddr *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    lp_socket_address address = {.any.sa_family = peer->sa_family};
    memcpy(&address, peer, lp_socket_address_size(&address));
    lp_socket_address_format(&address, exchange->client);
}

static enum MHD_Result send_reply(lp_http_server *server, struct MHD_Connection *connection,
                                  lp_exchange *exchange)
{
    lp_deadlines_set(&server->deadlines, deadline_of(connection), false);
    server->handler->answer(server->handler, exchange);
    const lp_buffer *body = &exchange->reply.body;
    struct MHD_Response *response =
        body->failed
            ? NULL
            : MHD_create_response_from_buffer(body->len, body->data, MHD_RESPMEM_PERSISTENT);
    if (!response) {
        return MHD_NO;
    }
    bool is_whole = true;
    for (size_t i = 0; i < exchange->reply.headers.count; i++) {
        const lp_property *field = &exchange->reply.headers.items[i];
        is_whole &= MHD_add_response_header(response, field->key, field->value) == MHD_YES;
    }
    const enum MHD_Result queued =
        is_whole ? MHD_queue_response(connection, exchange->reply.status, response) : MHD_NO;
    MHD_destroy_response(response);
    return queued;
}

static enum MHD_Result begin(lp_http_server *server, struct MHD_Connection *connection,
                             lp_exchange *exchange)
{
    const char *announced = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    const unsigned long long length = announced ? strtoull(announced, NULL, 10) : 0;
    exchange->is_too_large = length > LP_LARGEST_BODY;
    exchange->authorization = header(connection, MHD_HTTP_HEADER_AUTHORIZATION);
    exchange->prefer = header(connection, "Prefer");
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_query, exchange);
    note_client(connection, exchange);
    server->handler->admit(server->handler, exchange);

    const bool is_refused = exchange->reply.status || exchange->is_too_large;
    const bool is_holding_back = header(connection, MHD_HTTP_HEADER_EXPECT) != NULL;
    return is_refused && (is_holding_back || length > LARGEST_DRAINED_BODY)
               ? send_reply(server, connection, exchange)
               : MHD_YES;
}

static void receive(lp_exchange *exchange, const char *data, size_t size)
{
    exchange->is_too_large |= size > LP_LARGEST_BODY - exchange->body.len;
    if (!exchange->is_too_large && !exchange->reply.status) {
        lp_buffer_append(&exchange->body, data, size);
    }
}

/* Called for the headers, for each piece of the body, and at its end. */
static enum MHD_Result on_request(void *argument, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *data, size_t *size, void **state)
{
    lp_http_server *server = argument;
    lp_exchange *exchange = *state;
    (void)version;
    if (!exchange) {
        *state = exchange = lp_alloc(sizeof *exchange);
        if (!exchange) {
            return MHD_NO;
        }
        *exchange = (lp_exchange){.method = method, .path = path};
        atomic_fetch_add(&server->open_requests, 1);
        return begin(server, connection, exchange);
    }
    if (*size > 0) {
        receive(exchange, data, *size);
        *size = 0;
        return MHD_YES;
    }
    return send_reply(server, connection, exchange);
}

static void on_completion(void *argument, struct MHD_Connection *connection, void **state,
                          enum MHD_RequestTerminationCode reason)
{
    lp_http_server *server = argument;
    lp_exchange *exchange = *state;
    (void)reason;
    lp_deadlines_set(&server->deadlines, deadline_of(connection), true);
    if (exchange) {
        lp_buffer_release(&exchange->body);
        lp_buffer_release(&exchange->reply.body);
        lp_arena_release(&exchange->arena);
        lp_free(exchange);
        *state = NULL;
        atomic_fetch_sub(&server->open_requests, 1);
    }
}

/* Later complaints are of clients that hung up or spoke nonsense, and would let them fill a log. */
__attribute__((format(printf, 2, 0))) static void on_complaint(void *argument, const char *format,
                                                               va_list arguments)
{
    lp_http_server *server = argument;
    if (!atomic_exchange(&server->is_started, true)) {
        vsnprintf(server->complaint, sizeof server->complaint, format, arguments);
        server->complaint[strcspn(server->complaint, "\n")] = '\0';
    }
}

/* Ours and not the library's, for the sake of the error. */
static lp_status open_socket(lp_socket_address *address, int *out, lp_error *err)
{
    const int on = 1;
    socklen_t size = lp_socket_address_size(address);
    *out = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*out >= 0 && setsockopt(*out, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(*out, &address->any, size) == 0 && listen(*out, BACKLOG) == 0 &&
        getsockname(*out, &address->any, &size) == 0) {
        return LP_OK;
    }
    const int cause = errno;
    char text[LP_SOCKET_ADDRESS_TEXT_SIZE];
    if (*out >= 0) {
        close(*out);
    }
    return lp_fail(err, LP_IO, "cannot listen at %s: %s; choose another address with --listen",
                   lp_socket_address_format(address, text), strerror(cause));
}

static struct MHD_Daemon *start_daemon(lp_http_server *server, const lp_http_settings *settings,
                                       int listener)
{
    const struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)settings->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)settings->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    const unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                           MHD_USE_ITC | MHD_USE_ERROR_LOG |
                           (settings->certificate ? MHD_USE_TLS : 0) |
                           (settings->address.any.sa_family == AF_INET6 ? MHD_USE_IPv6 : 0);
    /* clang-format off */
    return MHD_start_daemon(flags, 0, NULL, NULL, on_request, server,
        MHD_OPTION_EXTERNAL_LOGGER, on_complaint, server,
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)((settings->timeout_ms + 999) / 1000),
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_completion, server,
        MHD_OPTION_UNESCAPE_CALLBACK, keep_escapes, NULL,
        MHD_OPTION_ARRAY, settings->certificate ? tls : &tls[LP_COUNT(tls) - 1],
        MHD_OPTION_END);
    /* clang-format on */
}

static lp_status start(lp_http_server *server, lp_http_settings *settings, lp_error *err)
{
    int listener;
    LP_TRY(open_socket(&settings->address, &listener, err));
    server->daemon = start_daemon(server, settings, listener);
    atomic_store(&server->is_started, true);
    if (server->daemon) {
        return LP_OK;
    }
    return settings->certificate
               ? lp_fail(err, LP_USAGE,
                         "--tls-cert and --tls-key must be a certificate and its unencrypted key, "
                         "in PEM: %s",
                         server->complaint)
               : lp_fail(err, LP_IO, "cannot start the server: %s", server->complaint);
}

lp_status lp_http_server_start(lp_http_settings *settings, lp_http_handler *handler,
                               lp_http_server **out, lp_error *err)
{
    lp_http_server *server = lp_alloc(sizeof *server);
    LP_TRY_ALLOC(server, err);
    *server =
        (lp_http_server){.handler = handler,
                         .deadlines = {.lock = PTHREAD_MUTEX_INITIALIZER,
                                       .allowed_seconds = (double)settings->timeout_ms / 1000}};
    const lp_status status = start(server, settings, err);
    if (status != LP_OK) {
        lp_free(server);
        return status;
    }
    *out = server;
    return LP_OK;
}

void lp_http_server_tick(lp_http_server *server)
{
    lp_deadlines_enforce(&server->deadlines);
}

size_t lp_http_server_open_requests(lp_http_server *server)
{
    return atomic_load(&server->open_requests);
}

void lp_http_server_stop(lp_http_server *server)
{
    MHD_stop_daemon(server->daemon);
    lp_free(server);
}
