/*
 * confine.h: what a request from a network may not do. Each check passes in any other session.
 *
 * lp_operation_run and lp_target_open make the first two, so an operation is confined as long as
 * it opens every table through a target.
 */
#pragma once

#include "ops/operation.h"

/* For the commands that make a confined session. */
#define LP_ALLOW_SHORT_RETENTION_PARAMETER \
    { \
        .name = "allow_short_retention", .type = LP_PARAMETER_FLAG, \
        .help = "Let a request that says force vacuum with less than the usual retention" \
    }

/* LP_REFUSED for an operation or a parameter that is not `remote`, and for a table's path. */
lp_status lp_confine_request(const lp_session *session, const lp_request *request, lp_error *err);

/* LP_REFUSED for a path, a URL, and a name with a part that could lead out of its catalog. */
lp_status lp_confine_name(const lp_session *session, const char *table, lp_error *err);

/* LP_REFUSED for a table property that says where files go or how long they are kept, or is ours.
 */
lp_status lp_confine_property(const lp_session *session, const char *key, lp_error *err);

/* LP_REFUSED for a vacuum that would keep fewer versions than the table asks for. */
lp_status lp_confine_versions_kept(const lp_session *session, int64_t asked, int64_t tables_own,
                                   lp_error *err);

/* Whether a request may give the parameter. */
bool lp_confine_allows(const lp_session *session, const lp_parameter *parameter);

/* Adds to a refusal by a retention guard that this session cannot lift it, if so. */
void lp_confine_note_guard(const lp_session *session, lp_error *err);
