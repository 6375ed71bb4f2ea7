#include "store/bulk.h"

#include <stdlib.h>
#include <strings.h>

#include "base/ascii.h"

/* No request in a batch has a body, and its paths are encoded, so a fixed boundary is safe. */
#define BOUNDARY "batch_lakepack"

void lp_bulk_begin_delete(lp_buffer *body, const char *content_id, const char *path)
{
    lp_buffer_format(body,
                     "--" BOUNDARY "\r\n"
                     "Content-Type: application/http\r\n"
                     "Content-Transfer-Encoding: binary\r\n"
                     "Content-ID: %s\r\n\r\n"
                     "DELETE %s HTTP/1.1\r\n",
                     content_id, path);
}

void lp_bulk_end_request(lp_buffer *body)
{
    lp_buffer_text(body, "Content-Length: 0\r\n\r\n\r\n");
}

/* The first number on a line, or SIZE_MAX. */
static size_t number_in(const char *line)
{
    const char *digits = line + strcspn(line, "0123456789\n");
    return lp_is_digit(*digits) ? strtoul(digits, NULL, 10) : SIZE_MAX;
}

static void read_reply(lp_http_call *call, size_t count, bool *removed)
{
    static const char id_header[] = "content-id:";
    static const char version[] = "HTTP/1.1 ";
    size_t index = SIZE_MAX;
    const char *line = lp_http_succeeded(call) ? lp_buffer_string(&call->reply) : NULL;
    while (line) {
        if (lp_starts_with(line, "--")) {
            index = SIZE_MAX;
        } else if (strncasecmp(line, id_header, strlen(id_header)) == 0) {
            index = number_in(line);
        } else if (lp_starts_with(line, version) && index < count) {
            const size_t status = number_in(line + strlen(version));
            removed[index] = status / 100 == 2 || status == 404;
            index = SIZE_MAX;
        }
        line = strchr(line, '\n');
        line = line ? line + 1 : NULL;
    }
}

/* Single deletions follow a batch that fails, so it is sent again only after throttling. */
static lp_http_verdict judge(void *argument, lp_http_call *call, lp_http_verdict usual)
{
    (void)argument, (void)call;
    return usual == LP_HTTP_THROTTLED ? usual : LP_HTTP_FINAL;
}

lp_status lp_bulk_send(lp_http *http, lp_http_call *call, lp_buffer *body, size_t count,
                       bool *removed, lp_error *err)
{
    lp_buffer_text(body, "--" BOUNDARY "--\r\n");
    LP_TRY(lp_buffer_check(body, err));
    lp_http_set_header(call, "content-type", "multipart/mixed; boundary=" BOUNDARY);
    call->body = lp_buffer_bytes(body);
    call->judge = judge;
    LP_TRY(lp_http_send(http, call, err));
    read_reply(call, count, removed);
    return LP_OK;
}

lp_status lp_bulk_remove_rest(lp_object_store *store, lp_http_call *call, lp_remove_one remove_one,
                              const lp_address *addresses, size_t count, bool *removed,
                              lp_error *err)
{
    lp_status first_failure = LP_OK;
    lp_error later_error;
    for (size_t i = 0; i < count; i++) {
        if (removed[i]) {
            continue;
        }
        lp_http_reset(call);
        const lp_status status =
            remove_one(store, call, &addresses[i], first_failure == LP_OK ? err : &later_error);
        removed[i] = status == LP_OK || status == LP_NOT_FOUND;
        if (!removed[i] && first_failure == LP_OK) {
            first_failure = status;
        }
        /* The others would each wait as long for a service that is down. */
        if (!removed[i] && (call->status == 0 || call->status >= 500)) {
            break;
        }
    }
    return first_failure;
}
