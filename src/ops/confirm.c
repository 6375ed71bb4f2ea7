#include "ops/confirm.h"

#include <assert.h>

static bool is_set(const lp_call *call, const char *flag)
{
    return lp_request_get(call->request, flag)->number != 0;
}

lp_status lp_call_check_confirmable(const lp_call *call, lp_error *err)
{
    if (is_set(call, "dry_run") || is_set(call, "yes") || call->session->confirmer) {
        return LP_OK;
    }
    return lp_fail(err, LP_USAGE,
                   "%s asks before it changes a table, and there is no terminal to ask on: give "
                   "--dry-run to see what it would do, or --yes to go ahead",
                   call->request->operation->name);
}

lp_status lp_call_confirm(lp_call *call, const char *question, lp_error *err)
{
    assert(!is_set(call, "dry_run"));
    LP_TRY(lp_call_check_confirmable(call, err));
    if (!is_set(call, "yes")) {
        lp_confirmer *confirmer = call->session->confirmer;
        bool agreed = false;
        LP_TRY(lp_json_check(call->result, err));
        LP_TRY(confirmer->ask(confirmer, call->result, question, &agreed, err));
        if (!agreed) {
            return lp_fail(err, LP_REFUSED, "it was not confirmed, so nothing was changed");
        }
    }
    return lp_check_cancelled(call->session->context, err);
}
