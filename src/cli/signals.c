#include "cli/signals.h"

#include <signal.h>

/* A handler can be told nothing, so these globals are unavoidable. */
static _Atomic(lp_context *) listener;
static atomic_bool is_terminated;

static void handle_stop_signals(void (*handler)(int))
{
    struct sigaction action = {.sa_flags = SA_RESTART};
    action.sa_handler = handler;
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static void cancel_listener(int signal_number)
{
    if (signal_number == SIGTERM) {
        atomic_store(&is_terminated, true);
    }
    handle_stop_signals(SIG_DFL);
    lp_context *context = atomic_load(&listener);
    if (context) {
        atomic_store(&context->cancelled, true);
    }
}

void lp_signals_ignore_write_faults(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void lp_signals_cancel(lp_context *context)
{
    atomic_store(&listener, context);
    handle_stop_signals(context ? cancel_listener : SIG_DFL);
}

bool lp_signals_resume(lp_context *context)
{
    if (atomic_load(&is_terminated)) {
        return false;
    }
    atomic_store(&context->cancelled, false);
    lp_signals_cancel(context);
    return true;
}
