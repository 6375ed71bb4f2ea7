#include "catalog/hive/client.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/limit.h"

enum { CONNECT_TIMEOUT_MS = 10000, READ_SIZE = 256 * 1024, ASK_ATTEMPTS = 3 };

/* A message starts with the protocol's version, and its kind. */
enum { VERSION_1 = 0x8001, CALL = 1, REPLY = 2, FAULT = 3 };

/* How a server that expects SASL turns down anything else. */
enum { SASL_BAD = 3, SASL_ERROR = 4 };

const char lp_hive_kerberos_refusal[] =
    "a Hive Metastore that requires Kerberos (SASL) is not supported";

/* Zero, or an errno. */
static int await(int socket, short event, int64_t timeout_ms)
{
    struct pollfd wanted = {.fd = socket, .events = event};
    int ready;
    while ((ready = poll(&wanted, 1, (int)timeout_ms)) < 0 && errno == EINTR) {
    }
    return ready > 0 ? 0 : ready == 0 ? ETIMEDOUT : errno;
}

/* NULL, or why not. */
static const char *connect_socket(lp_hive_client *client, const struct addrinfo *address)
{
    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return strerror(errno);
    }
    int failure = connect(fd, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    if (failure == EINPROGRESS && (failure = await(fd, POLLOUT, CONNECT_TIMEOUT_MS)) == 0) {
        socklen_t size = sizeof failure;
        getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &size);
    }
    if (failure != 0) {
        close(fd);
        return strerror(failure);
    }
    client->socket = fd;
    client->is_connected = true;
    return NULL;
}

static lp_status connect_any(lp_hive_client *client, lp_error *err)
{
    const lp_hive_catalog *catalog = client->catalog;
    const char *cause = "it has no address";
    for (size_t i = 0; i < catalog->addresses.count && !client->is_connected; i++) {
        const lp_hive_address *given = &catalog->addresses.items[i];
        struct addrinfo *found;
        const int code = getaddrinfo(given->host, given->port,
                                     &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
        if (code != 0) {
            cause = gai_strerror(code);
            continue;
        }
        for (const struct addrinfo *at = found; at && !client->is_connected; at = at->ai_next) {
            cause = connect_socket(client, at);
        }
        freeaddrinfo(found);
    }
    return client->is_connected
               ? LP_OK
               : lp_fail(err, LP_IO, "cannot reach %s: %s; check the catalog's uri",
                         catalog->base.label, cause);
}

static void disconnect(lp_hive_client *client)
{
    if (client->is_connected) {
        close(client->socket);
    }
    client->is_connected = false;
}

static lp_status report_break(const lp_hive_client *client, int failure, lp_error *err)
{
    return lp_fail(err, LP_IO, "%s did not answer: %s", client->catalog->base.label,
                   failure ? strerror(failure) : "it closed the connection");
}

static lp_status send_all(lp_hive_client *client, lp_cursor bytes, lp_error *err)
{
    while (bytes.len > 0) {
        const int failure = await(client->socket, POLLOUT, client->catalog->timeout_ms);
        const ssize_t sent =
            failure ? -1 : send(client->socket, bytes.data, bytes.len, MSG_NOSIGNAL);
        if (failure || (sent < 0 && errno != EAGAIN && errno != EINTR)) {
            return report_break(client, failure ? failure : errno, err);
        }
        lp_cursor_skip(&bytes, (size_t)LP_MAX(sent, 0));
    }
    return LP_OK;
}

static lp_status receive_more(lp_hive_client *client, lp_buffer *message, lp_error *err)
{
    uint8_t *room = lp_buffer_reserve(message, READ_SIZE);
    LP_TRY_ALLOC(room, err);
    const int failure = await(client->socket, POLLIN, client->catalog->timeout_ms);
    const ssize_t count = failure ? 0 : recv(client->socket, room, READ_SIZE, 0);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
        return report_break(client, count == 0 ? failure : errno, err);
    }
    message->len += (size_t)LP_MAX(count, 0);
    return LP_OK;
}

static lp_wire_fit parse_message(lp_cursor in, int *kind, lp_wire_value *body)
{
    static const uint8_t PARTS[] = {LP_WIRE_I16, LP_WIRE_I16, LP_WIRE_STRING, LP_WIRE_I32,
                                    LP_WIRE_STRUCT};
    lp_wire_value parts[LP_COUNT(PARTS)];
    for (size_t i = 0; i < LP_COUNT(PARTS); i++) {
        const lp_wire_fit fit = lp_wire_take(&in, PARTS[i], &parts[i]);
        if (fit != LP_WIRE_WHOLE || lp_wire_integer(parts[0]) != VERSION_1) {
            return fit == LP_WIRE_WHOLE ? LP_WIRE_MALFORMED : fit;
        }
    }
    *kind = (int)lp_wire_integer(parts[1]);
    *body = parts[LP_COUNT(PARTS) - 1];
    return *kind == REPLY || *kind == FAULT ? LP_WIRE_WHOLE : LP_WIRE_MALFORMED;
}

/* Messages have no frame: one is whole when it parses. */
static lp_status receive(lp_hive_client *client, lp_buffer *message, int *kind, lp_wire_value *body,
                         lp_error *err)
{
    lp_wire_fit fit = LP_WIRE_SHORT;
    while (fit == LP_WIRE_SHORT && message->len <= LP_LARGEST_REPLY) {
        LP_TRY(receive_more(client, message, err));
        fit = parse_message(lp_buffer_bytes(message), kind, body);
    }
    const char *label = client->catalog->base.label;
    if (fit == LP_WIRE_SHORT || fit == LP_WIRE_TOO_LARGE) {
        lp_limit_report("the reply", LP_LARGEST_REPLY, err);
        lp_error_note(err, "receiving from %s", label);
        return LP_CORRUPT;
    }
    if (fit == LP_WIRE_TOO_DEEP) {
        return lp_fail(err, LP_CORRUPT, "the reply of %s is nested more than %d deep", label,
                       LP_WIRE_MAX_DEPTH);
    }
    if (fit == LP_WIRE_MALFORMED) {
        return message->data[0] == SASL_BAD || message->data[0] == SASL_ERROR
                   ? lp_fail(err, LP_REFUSED, "cannot use %s: %s", label, lp_hive_kerberos_refusal)
                   : lp_fail(
                         err, LP_CORRUPT,
                         "%s does not answer in Thrift's binary protocol; check the catalog's uri",
                         label);
    }
    LP_TRY_ALLOC(body->bytes.data = (uint8_t *)lp_arena_copy(client->arena, body->bytes), err);
    return LP_OK;
}

static lp_status exchange(lp_hive_client *client, const char *method, lp_cursor arguments,
                          lp_wire_value *result, lp_error *err)
{
    lp_buffer message = {0};
    lp_wire_put_number(&message, VERSION_1, 2);
    lp_wire_put_number(&message, CALL, 2);
    lp_wire_put_text(&message, method);
    lp_wire_put_number(&message, 0, 4);
    lp_buffer_append(&message, arguments.data, arguments.len);
    lp_wire_end_struct(&message);
    lp_status status = lp_buffer_check(&message, err);
    if (status == LP_OK) {
        status = send_all(client, lp_buffer_bytes(&message), err);
    }
    int kind = REPLY;
    lp_wire_value body = {0};
    if (status == LP_OK) {
        message.len = 0;
        status = receive(client, &message, &kind, &body, err);
    }
    lp_buffer_release(&message);
    if (status != LP_OK) {
        disconnect(client);
        return status;
    }
    client->was_answered = true;
    *result = kind == REPLY ? lp_wire_first_field(body, &client->exception) : body;
    if (kind == REPLY && client->exception == 0) {
        return LP_OK;
    }
    const lp_cursor said = lp_wire_string(lp_wire_field(*result, 1));
    return lp_fail(err, LP_IO, "%s refused %s: %.*s", client->catalog->base.label, method,
                   (int)LP_MIN(said.len, 500), (const char *)said.data);
}

static lp_status introduce(lp_hive_client *client, lp_error *err)
{
    lp_buffer arguments = {0};
    lp_wire_value groups;
    lp_wire_text_field(&arguments, 1, client->catalog->user);
    lp_wire_list_field(&arguments, 2, LP_WIRE_STRING, 1);
    lp_wire_put_text(&arguments, client->catalog->group);
    const lp_status status =
        arguments.failed ? lp_no_memory(err)
                         : exchange(client, "set_ugi", lp_buffer_bytes(&arguments), &groups, err);
    lp_buffer_release(&arguments);
    if (status != LP_OK) {
        disconnect(client);
    }
    return status;
}

static lp_status call_once(lp_hive_client *client, const char *method, lp_wire_value *result,
                           lp_error *err)
{
    lp_wire_value ignored;
    client->was_sent = client->was_answered = false;
    client->exception = 0;
    LP_TRY(lp_buffer_check(&client->arguments, err));
    if (!client->is_connected) {
        LP_TRY(connect_any(client, err));
        LP_TRY(client->catalog->group ? introduce(client, err) : LP_OK);
    }
    client->was_sent = true;
    client->was_answered = false;
    return exchange(client, method, lp_buffer_bytes(&client->arguments), result ? result : &ignored,
                    err);
}

lp_status lp_hive_call(lp_hive_client *client, const char *method, lp_wire_value *result,
                       lp_error *err)
{
    const lp_status status = call_once(client, method, result, err);
    lp_buffer_release(&client->arguments);
    return status;
}

lp_status lp_hive_ask(lp_hive_client *client, const char *method, lp_wire_value *result,
                      lp_error *err)
{
    lp_status status = call_once(client, method, result, err);
    for (int i = 1;
         i < ASK_ATTEMPTS && status == LP_IO && client->was_sent && !client->was_answered; i++) {
        lp_clock_back_off(i, 50, 1000);
        status = call_once(client, method, result, err);
    }
    lp_buffer_release(&client->arguments);
    return status;
}

/* False when out of memory. */
static bool read_columns(lp_wire_value list, lp_arena *arena, lp_properties *out)
{
    enum { NAME = 1, TYPE = 2 };
    lp_cursor items = lp_wire_items(list, LP_WIRE_STRUCT);
    for (lp_wire_value item; lp_wire_take(&items, LP_WIRE_STRUCT, &item) == LP_WIRE_WHOLE;) {
        const lp_property column = {lp_wire_text(item, NAME, arena),
                                    lp_wire_text(item, TYPE, arena)};
        if (!column.key || !column.value || !LP_PUSH(arena, out, column)) {
            return false;
        }
    }
    return true;
}

int64_t lp_hive_bucket_count(lp_wire_value storage)
{
    enum { BUCKETS = 6 };
    return (int32_t)lp_wire_integer(lp_wire_field(storage, BUCKETS));
}

static lp_status read_entry(lp_wire_value table, lp_arena *arena, lp_metastore_entry *entry,
                            lp_error *err)
{
    enum { TABLE_KEYS = 8, STORAGE_COLUMNS = 1 };
    const lp_wire_value storage = lp_wire_field(table, LP_HIVE_TABLE_STORAGE);
    const lp_wire_value serde = lp_wire_field(storage, LP_HIVE_STORAGE_SERDE);
    entry->type = lp_wire_text(table, LP_HIVE_TABLE_TYPE, arena);
    entry->location = lp_wire_text(storage, LP_HIVE_STORAGE_LOCATION, arena);
    entry->input_format = lp_wire_text(storage, LP_HIVE_STORAGE_INPUT_FORMAT, arena);
    entry->serde = lp_wire_text(serde, LP_HIVE_SERDE_LIBRARY, arena);
    entry->bucket_count = lp_hive_bucket_count(storage);
    LP_TRY_ALLOC(
        entry->type && entry->location && entry->input_format && entry->serde &&
            read_columns(lp_wire_field(storage, STORAGE_COLUMNS), arena, &entry->columns) &&
            read_columns(lp_wire_field(table, TABLE_KEYS), arena, &entry->keys) &&
            lp_wire_read_map(lp_wire_field(serde, LP_HIVE_SERDE_PARAMETERS), arena,
                             &entry->serde_parameters) &&
            lp_wire_read_map(lp_wire_field(table, LP_HIVE_TABLE_PARAMETERS), arena,
                             &entry->parameters),
        err);
    return LP_OK;
}

lp_status lp_hive_get_table(lp_hive_client *client, const char *name, lp_metastore_entry *entry,
                            lp_wire_value *table, lp_error *err)
{
    enum { NO_SUCH_OBJECT = 2 };
    LP_TRY(lp_metastore_parse_name(name, client->arena, entry, err));
    lp_wire_struct_field(&client->arguments, 1);
    lp_wire_text_field(&client->arguments, 1, entry->database);
    lp_wire_text_field(&client->arguments, 2, entry->table);
    lp_wire_end_struct(&client->arguments);
    /* Every version from 2.3 has this call; 4.0.1 dropped the older get_table. */
    lp_wire_value result = {0};
    const lp_status status = lp_hive_ask(client, "get_table_req", &result, err);
    if (client->exception == NO_SUCH_OBJECT) {
        return lp_catalog_report_absent((lp_catalog *)&client->catalog->base, name, err);
    }
    LP_TRY(status);
    *table = lp_wire_field(result, 1);
    return read_entry(*table, client->arena, entry, err);
}

void lp_hive_client_close(lp_hive_client *client)
{
    disconnect(client);
    lp_buffer_release(&client->arguments);
}
