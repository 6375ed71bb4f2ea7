/*
 * reply.h: filling in a reply. One that runs out of memory becomes a problem, or at worst is not
 * sent.
 */
#pragma once

#include "codec/json.h"
#include "server/http.h"

void lp_reply_header(lp_exchange *exchange, const char *name, const char *value);

/* Sets the status and the headers that every reply has. The caller fills the body. */
void lp_reply_start(lp_exchange *exchange, unsigned status, const char *content_type);

/* Replies with a result, whose keys it puts in camelCase. */
lp_status lp_reply_result(lp_exchange *exchange, unsigned status, lp_json *result, lp_error *err);

/* Replies with an RFC 9457 problem, in place of any body so far. `result` may be NULL. */
void lp_reply_problem(lp_exchange *exchange, unsigned status, const char *code, const char *detail,
                      lp_json *result);

/* The HTTP status for a failure. */
unsigned lp_reply_status_of(lp_status status);
