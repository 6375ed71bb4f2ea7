#include "ops/session.h"

lp_status lp_session_fork(const lp_session *model, lp_context *context, lp_session *out,
                          lp_error *err)
{
    *context = (lp_context){.compute = model->context->compute,
                            .io = model->context->io,
                            .spill_dir = model->context->spill_dir};
    *out = *model;
    out->context = context;
    out->store = NULL;
    out->rows = NULL;
    out->confirmer = NULL;
    lp_store *store;
    LP_TRY(lp_store_open(context, model->config ? &model->config->storage : NULL, &store, err));
    LP_TRY_ALLOC(out->store = model->wrap_store ? model->wrap_store(store) : store, err);
    return LP_OK;
}

void lp_session_close_fork(lp_session *session)
{
    if (session->store) {
        session->store->ops->destroy(session->store);
        session->store = NULL;
    }
}
