#include "mcp/transport.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/ascii.h"
#include "base/clock.h"
#include "base/units.h"
#include "mcp/protocol.h"
#include "ops/session.h"

enum { LONGEST_LINE = 1024 * 1024, READ_SIZE = 64 * 1024, TICK_MS = 250 };

typedef struct tool_call tool_call;
struct tool_call {
    tool_call *next;
    lp_arena arena;
    lp_mcp_message request;
    bool is_unwanted;

    /* From when it runs. */
    pthread_t thread;
    lp_context context;
    lp_session session;
    double started;
    double reported;
    int done_pipe;
    lp_json *result; /* the thread's, with the arena, until it is joined */
};

typedef struct {
    const lp_toolbox *tools;
    lp_buffer line;
    bool is_skipping; /* the rest of a line that was too long */
    bool has_input;
    bool has_output;
    tool_call *calls; /* in order */
    bool is_running;  /* the first of them */
    int done[2];      /* a pipe, which gets a byte when it ends */
} transport;

static void send_message(transport *t, const lp_json *message)
{
    static const char NO_MEMORY[] = "{\"jsonrpc\":\"2.0\",\"id\":null,\"error\":{\"code\":-32603,"
                                    "\"message\":\"out of memory\"}}";
    lp_buffer text = {0};
    lp_error ignored;
    const lp_cursor bytes = lp_json_write(message, LP_JSON_COMPACT, &text, &ignored) == LP_OK
                                ? lp_buffer_bytes(&text)
                                : lp_cursor_of_text(NO_MEMORY);
    t->has_output &= fwrite(bytes.data, 1, bytes.len, stdout) == bytes.len &&
                     fputc('\n', stdout) != EOF && fflush(stdout) == 0;
    lp_buffer_release(&text);
}

static void send_error(transport *t, const lp_json *id, int code, const char *message)
{
    lp_arena arena = {0};
    send_message(t, lp_mcp_error(id, code, message, &arena));
    lp_arena_release(&arena);
}

static void free_call(tool_call *call)
{
    lp_session_close_fork(&call->session);
    lp_arena_release(&call->arena);
    lp_free(call);
}

static void drop_first_call(transport *t)
{
    tool_call *call = t->calls;
    t->calls = call->next;
    free_call(call);
}

static void *run_call(void *argument)
{
    tool_call *call = argument;
    call->result = lp_tools_call(&call->session, call->request.tool,
                                 lp_json_get(call->request.params, "arguments"), &call->arena);
    while (write(call->done_pipe, "", 1) < 0 && errno == EINTR) {
    }
    return NULL;
}

static lp_status start_call(transport *t, tool_call *call, lp_error *err)
{
    call->started = call->reported = lp_clock_elapsed();
    call->done_pipe = t->done[1];
    LP_TRY(lp_session_fork(t->tools->session, &call->context, &call->session, err));
    const int failure = pthread_create(&call->thread, NULL, run_call, call);
    t->is_running = failure == 0;
    return failure ? lp_fail(err, LP_IO, "cannot start a thread: %s", strerror(failure)) : LP_OK;
}

static void start_next_call(transport *t)
{
    while (t->calls && !t->is_running) {
        lp_error err;
        if (t->calls->is_unwanted) {
            drop_first_call(t);
        } else if (start_call(t, t->calls, &err) != LP_OK) {
            send_error(t, t->calls->request.id, LP_RPC_INTERNAL_ERROR, err.message);
            drop_first_call(t);
        }
    }
}

static void finish_call(transport *t)
{
    tool_call *call = t->calls;
    char byte;
    while (read(t->done[0], &byte, 1) < 0 && errno == EINTR) {
    }
    pthread_join(call->thread, NULL);
    if (!call->is_unwanted && call->result) {
        send_message(t, lp_mcp_response(&call->request, call->result, &call->arena));
    } else if (!call->is_unwanted) {
        send_error(t, call->request.id, LP_RPC_INTERNAL_ERROR, "out of memory; raise --memory");
    }
    t->is_running = false;
    drop_first_call(t);
    lp_memory_trim();
}

/* `id` is NULL for all of them. */
static void cancel_calls(transport *t, const lp_json *id)
{
    for (tool_call *call = t->calls; call; call = call->next) {
        const lp_json *own = call->request.id;
        if (!id || (id->kind == own->kind && strcmp(id->text, own->text) == 0)) {
            call->is_unwanted = true;
            atomic_store(&call->context.cancelled, true);
        }
    }
}

/* The figure must only rise, and each phase counts its bytes afresh: so it is the time taken. */
static void report_progress(transport *t, tool_call *call)
{
    const lp_progress *progress = &call->context.progress;
    const char *phase = atomic_load(&progress->phase);
    const int64_t total = atomic_load(&progress->bytes_total);
    const double now = lp_clock_elapsed();
    if (call->is_unwanted || (now - call->reported) * 1000 < TICK_MS) {
        return;
    }
    call->reported = now;
    char sizes[2][LP_UNIT_TEXT_SIZE];
    char words[128];
    snprintf(words, sizeof words, total > 0 ? "%s: %s of %s" : "%s", phase ? phase : "working",
             lp_format_size(atomic_load(&progress->bytes_done), sizes[0]),
             lp_format_size(total, sizes[1]));
    lp_arena arena = {0};
    const lp_json *notice = lp_mcp_progress(&call->request, now - call->started, words, &arena);
    if (notice) {
        send_message(t, notice);
    }
    lp_arena_release(&arena);
}

static void take_message(transport *t, lp_cursor line)
{
    tool_call *call = lp_alloc_zeroed(1, sizeof *call);
    lp_json *message;
    lp_error err;
    if (!call) {
        send_message(t, NULL);
        return;
    }
    if (lp_json_parse(line, &call->arena, &message, &err) == LP_OK) {
        call->request = lp_mcp_read(t->tools, message, &call->arena);
    } else {
        send_error(t, NULL, LP_RPC_PARSE_ERROR, err.message);
    }
    if (call->request.tool) {
        tool_call **last = &t->calls;
        while (*last) {
            last = &(*last)->next;
        }
        *last = call;
        return;
    }
    if (call->request.response) {
        send_message(t, call->request.response);
    } else if (call->request.cancelled) {
        cancel_calls(t, call->request.cancelled);
    }
    free_call(call);
}

static void end_line(transport *t)
{
    const lp_cursor line = lp_cursor_trim(lp_buffer_bytes(&t->line));
    if (t->is_skipping) {
        send_error(t, NULL, LP_RPC_INVALID_REQUEST, "the message is larger than 1 MB");
    } else if (line.len > 0) {
        take_message(t, line);
    }
    t->is_skipping = false;
    lp_buffer_release(&t->line);
}

static void read_input(transport *t)
{
    uint8_t block[READ_SIZE];
    const ssize_t size = read(STDIN_FILENO, block, sizeof block);
    if (size == 0 || (size < 0 && errno != EINTR && errno != EAGAIN)) {
        t->has_input = false;
        end_line(t);
    }
    for (lp_cursor rest = lp_cursor_of(block, (size_t)LP_MAX(size, 0)); rest.len > 0;) {
        const uint8_t *end = memchr(rest.data, '\n', rest.len);
        const size_t length = end ? (size_t)(end - rest.data) : rest.len;
        t->is_skipping |= t->line.len + length > LONGEST_LINE;
        lp_buffer_append(&t->line, rest.data, t->is_skipping ? 0 : length);
        lp_cursor_skip(&rest, length + (end != NULL));
        if (end) {
            end_line(t);
        }
    }
}

static void take_turn(transport *t)
{
    struct pollfd ends[] = {{.fd = t->has_input ? STDIN_FILENO : -1, .events = POLLIN},
                            {.fd = t->done[0], .events = POLLIN}};
    (void)poll(ends, LP_COUNT(ends), TICK_MS);
    if (ends[0].revents) {
        read_input(t);
    }
    if (t->is_running && ends[1].revents) {
        finish_call(t);
    } else if (t->is_running) {
        report_progress(t, t->calls);
    }
    if (!t->has_output || atomic_load(&t->tools->session->context->cancelled)) {
        t->has_input = false;
        cancel_calls(t, NULL);
    }
    start_next_call(t);
}

lp_status lp_mcp_serve(const lp_toolbox *tools, lp_error *err)
{
    transport t = {.tools = tools, .has_input = true, .has_output = true};
    if (pipe(t.done) != 0) {
        return lp_fail(err, LP_IO, "cannot make a pipe: %s", strerror(errno));
    }
    while (t.has_input || t.calls) {
        take_turn(&t);
    }
    close(t.done[0]);
    close(t.done[1]);
    lp_buffer_release(&t.line);
    return LP_OK;
}
