#include "store/http_transfer.h"

#include <pthread.h>

#include <curl/curl.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/limit.h"
#include "base/version.h"
#include "store/authorities.h"
#include "store/url.h"

enum { RECEIVE_BUFFER = 128 << 10, SEND_BUFFER = 256 << 10, CANCELLED_SILENCE_MS = 900 };
enum { LARGEST_HEADERS = 256 * LP_KB };

typedef struct {
    CURL *curl;
    const lp_http_options *options;
    lp_context *context;
    lp_http_call *call;
    lp_buffer *body; /* chosen when its first bytes come */
    size_t header_size;
    size_t body_size;
    int sendings;
    curl_off_t bytes_moved;
    double moved_at;
    lp_status stopped_for; /* by one of our callbacks */
    lp_error *err;         /* says why, when stopped for LP_REFUSED */
    char detail[CURL_ERROR_SIZE];
} transfer;

static void start_curl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

lp_http_connection *lp_http_connection_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_curl);
    lp_http_connection *connection = lp_alloc_zeroed(1, sizeof *connection);
    if (connection && !(connection->curl = curl_easy_init())) {
        lp_free(connection);
        return NULL;
    }
    return connection;
}

void lp_http_connection_close(lp_http_connection *connection)
{
    curl_easy_cleanup(connection->curl);
    lp_free(connection);
}

static bool is_within(transfer *self, const char *what, uint64_t size, int64_t limit)
{
    self->stopped_for = lp_limit_check(what, size, limit, self->err);
    return self->stopped_for == LP_OK;
}

static bool admits_body(transfer *self, uint64_t size)
{
    const bool is_file = self->body == self->call->sink;
    return is_within(self, "the reply", size, is_file ? LP_LARGEST_WHOLE_FILE : LP_LARGEST_REPLY);
}

static size_t take_header(char *line, size_t size, size_t length, void *argument)
{
    (void)size;
    transfer *self = argument;
    lp_http_call *call = self->call;
    self->header_size += length;
    if (!is_within(self, "the reply's header", self->header_size, LARGEST_HEADERS)) {
        return 0;
    }
    const char *colon = memchr(line, ':', length);
    if (!colon) {
        return length;
    }
    const size_t name_length = (size_t)(colon - line);
    const lp_cursor value = lp_cursor_trim(lp_cursor_of(colon + 1, length - name_length - 1));
    char *name = lp_arena_copy(&call->arena, lp_cursor_of(line, name_length));
    const lp_property header = {.key = name, .value = lp_arena_copy(&call->arena, value)};
    if (!name || !header.value || !LP_PUSH(&call->arena, &call->reply_headers, header)) {
        self->stopped_for = LP_NO_MEMORY;
        return 0;
    }
    for (; *name; name++) {
        *name = (char)lp_to_lower(*name);
    }
    return length;
}

static int reply_status(CURL *curl)
{
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

static size_t take_body(char *bytes, size_t size, size_t length, void *argument)
{
    (void)size;
    transfer *self = argument;
    if (!self->body) {
        const bool is_wanted = self->call->sink && reply_status(self->curl) / 100 == 2;
        self->body = is_wanted ? self->call->sink : &self->call->reply;
        curl_off_t announced = 0;
        curl_easy_getinfo(self->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &announced);
        if (announced > 0) {
            if (!admits_body(self, (uint64_t)announced)) {
                return 0;
            }
            lp_buffer_reserve(self->body, (size_t)announced);
        }
    }
    self->body_size += length;
    if (!admits_body(self, self->body_size)) {
        return 0;
    }
    lp_buffer_append(self->body, bytes, length);
    if (self->body->failed) {
        self->stopped_for = LP_NO_MEMORY;
        return 0;
    }
    return length;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is libcurl's */
static int count_sending(void *argument, char *peer, char *own, int peer_port, int own_port)
{
    (void)peer;
    (void)own;
    (void)peer_port;
    (void)own_port;
    transfer *self = argument;
    self->sendings++;
    self->moved_at = lp_clock_elapsed();
    return CURL_PREREQFUNC_OK;
}

/* libcurl calls this at least once a second. */
static int watch(void *argument, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                 curl_off_t sent)
{
    (void)to_receive;
    (void)to_send;
    transfer *self = argument;
    const double now = lp_clock_elapsed();
    if (received + sent != self->bytes_moved) {
        self->bytes_moved = received + sent;
        self->moved_at = now;
    }
    const int64_t silence_ms = (int64_t)((now - self->moved_at) * 1000);
    if (self->sendings > 0 && silence_ms >= self->options->silence_timeout_ms) {
        self->stopped_for = LP_IO;
    } else if (silence_ms >= CANCELLED_SILENCE_MS && !self->call->is_commit && self->context &&
               atomic_load(&self->context->cancelled)) {
        self->stopped_for = LP_CANCELLED;
    }
    return self->stopped_for != LP_OK;
}

static bool append_line(struct curl_slist **lines, const char *line)
{
    struct curl_slist *longer = line ? curl_slist_append(*lines, line) : NULL;
    *lines = longer ? longer : *lines;
    return longer;
}

static lp_status list_headers(lp_http_call *call, struct curl_slist **lines, lp_error *err)
{
    /* A name without a value stops libcurl from adding its own. */
    LP_TRY_ALLOC(append_line(lines, "Expect:"), err);
    if (!lp_properties_get(&call->headers, "content-type")) {
        LP_TRY_ALLOC(append_line(lines, "Content-Type:"), err);
    }
    for (size_t i = 0; i < call->headers.count; i++) {
        const lp_property *header = &call->headers.items[i];
        if (strpbrk(header->key, "\r\n: ") || strpbrk(header->value, "\r\n")) {
            return lp_fail(err, LP_USAGE, "the header '%.*s' has a line break or a malformed name",
                           (int)strcspn(header->key, "\r\n: "), header->key);
        }
        const char *line = lp_arena_format(&call->arena, "%s%s%s", header->key,
                                           header->value[0] ? ": " : ";", header->value);
        LP_TRY_ALLOC(append_line(lines, line), err);
    }
    return LP_OK;
}

static void set_client_options(CURL *curl, const lp_http_options *options)
{
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_MAXCONNECTS, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)SEND_BUFFER);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)options->connect_timeout_ms);
    curl_easy_setopt(curl, CURLOPT_PROXY, options->proxy);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, options->client_cert_file);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, options->client_key_file);
    const char *authorities = lp_system_authorities();
    if (authorities) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
        curl_easy_setopt(curl, CURLOPT_PROXY_CAINFO, authorities);
    }
    if (options->ca_file) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, options->ca_file);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
}

static void set_request(transfer *self, struct curl_slist *headers)
{
    CURL *curl = self->curl;
    lp_http_call *call = self->call;
    curl_easy_setopt(curl, CURLOPT_URL, lp_buffer_string(&call->url));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT,
                     lp_arena_format(&call->arena, "lakepack/%s", lp_version()));
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    if (strcmp(call->method, "HEAD") == 0) {
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    } else if (call->body.len > 0 || call->method[0] == 'P') { /* PUT, POST and PATCH */
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.len);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
                         call->body.len > 0 ? (const char *)call->body.data : "");
    }
    /* libcurl sends a request again by itself when a reused connection closes without a reply. */
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)call->at_most_once);

    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, self->detail);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, self);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, count_sending);
    curl_easy_setopt(curl, CURLOPT_PREREQDATA, self);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, self);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
}

/* From TLS 1.3 on the refusal follows the handshake, and only OpenSSL's words tell it from a reset.
 */
static bool refuses_client(const char *detail)
{
    return strstr(detail, "alert") &&
           (strstr(detail, "certificate") || strstr(detail, "unknown ca"));
}

static const char *describe_fault(CURLcode code, const char *detail, bool *is_hopeless)
{
    if (refuses_client(detail)) {
        *is_hopeless = true;
        return "it wants a client's certificate that it trusts; a catalog's goes in "
               "ssl.client.cert and ssl.client.key";
    }
    static const struct {
        CURLcode code;
        bool is_hopeless;
        const char *text;
    } faults[] = {
        {CURLE_COULDNT_RESOLVE_HOST, false, "the host's name does not resolve"},
        {CURLE_COULDNT_RESOLVE_PROXY, false, "the proxy's name does not resolve"},
        {CURLE_COULDNT_CONNECT, false, "the connection was refused, or there is no route"},
        {CURLE_OPERATION_TIMEDOUT, false, "connecting timed out"},
        {CURLE_PARTIAL_FILE, false, "the reply was cut short"},
        {CURLE_GOT_NOTHING, false, "the connection closed without a reply"},
        {CURLE_RECV_ERROR, false, "the connection was reset"},
        {CURLE_SEND_ERROR, false, "the connection was reset"},
        {CURLE_SSL_CONNECT_ERROR, false, "the TLS handshake failed; does it speak plain http?"},
        {CURLE_PEER_FAILED_VERIFICATION, true,
         "its TLS certificate is not trusted, or is another host's; a private authority's "
         "certificate goes in the setting ca-file, or a catalog's ssl.cabundle"},
        {CURLE_SSL_CACERT_BADFILE, true, "the file of trusted certificates cannot be read"},
        {CURLE_SSL_CERTPROBLEM, true, "the client's certificate or key cannot be read"},
        {CURLE_OUT_OF_MEMORY, true,
         "a header line is larger than the limit of 100 KB, or the system is out of memory"},
        {CURLE_URL_MALFORMAT, true, "the URL is malformed"},
        {CURLE_UNSUPPORTED_PROTOCOL, true, "it speaks neither http nor https"},
    };
    for (size_t i = 0; i < LP_COUNT(faults); i++) {
        if (faults[i].code == code) {
            *is_hopeless = faults[i].is_hopeless;
            return faults[i].text;
        }
    }
    return curl_easy_strerror(code);
}

static lp_status explain(const transfer *self, CURLcode code, lp_http_failure *failure,
                         lp_error *err)
{
    if (self->stopped_for == LP_CANCELLED) {
        return lp_fail(err, LP_CANCELLED, "interrupted");
    }
    const lp_url url = lp_url_split(lp_buffer_string(&self->call->url));
    if (self->stopped_for == LP_NO_MEMORY) {
        lp_error_set_no_memory(err);
    }
    if (self->stopped_for == LP_NO_MEMORY || self->stopped_for == LP_REFUSED) {
        lp_error_note(err, "receiving from %.*s", (int)url.host.len, (const char *)url.host.data);
        failure->is_hopeless = true;
        /* Not LP_REFUSED, which promises that the request changed nothing. */
        return self->stopped_for == LP_REFUSED ? LP_IO : LP_NO_MEMORY;
    }
    const char *cause = self->stopped_for == LP_IO
                            ? "the request timed out"
                            : describe_fault(code, self->detail, &failure->is_hopeless);
    const char *setting = failure->was_sent ? NULL : self->options->endpoint_setting;
    /* A server that refuses the client may reset the connection before its alert is read. */
    const bool was_reset = code == CURLE_RECV_ERROR || code == CURLE_SEND_ERROR;
    if (was_reset && !failure->is_hopeless && lp_cursor_is(url.scheme, "https") &&
        self->options->client_cert_advice) {
        setting = self->options->client_cert_advice;
    }
    return lp_fail(err, LP_IO, "%s %.*s://%.*s: %s%s%s",
                   failure->was_sent ? "no whole reply from" : "cannot reach", (int)url.scheme.len,
                   (const char *)url.scheme.data, (int)url.host.len, (const char *)url.host.data,
                   cause, setting ? "; check " : "", setting ? setting : "");
}

static lp_status perform(transfer *self, lp_http_failure *failure, lp_error *err)
{
    lp_http_call *call = self->call;
    const size_t sink_length = call->sink ? call->sink->len : 0;
    self->moved_at = lp_clock_elapsed();
    const CURLcode code = curl_easy_perform(self->curl);
    call->status = code == CURLE_OK ? reply_status(self->curl) : 0;
    const int answered = call->status > 0 && call->status < 500;
    call->maybe_applied |= self->sendings > answered;
    if (code == CURLE_OK) {
        return LP_OK;
    }
    if (call->sink) {
        call->sink->len = sink_length;
    }
    failure->was_sent = self->sendings > 0;
    return explain(self, code, failure, err);
}

lp_status lp_http_transfer(lp_http_connection *connection, const lp_http_options *options,
                           lp_context *context, lp_http_call *call, lp_http_failure *failure,
                           lp_error *err)
{
    transfer self = {
        .curl = connection->curl, .options = options, .context = context, .call = call, .err = err};
    struct curl_slist *headers = NULL;
    lp_status status = list_headers(call, &headers, err);
    if (status == LP_OK) {
        set_client_options(self.curl, options);
        set_request(&self, headers);
        status = perform(&self, failure, err);
        curl_easy_reset(self.curl);
    }
    curl_slist_free_all(headers);
    return status;
}
