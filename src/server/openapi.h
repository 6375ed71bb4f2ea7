/*
 * openapi.h: the routes as an OpenAPI 3.1 document.
 */
#pragma once

#include "server/route.h"

/* It offers the fields that the session allows. Running out of memory is sticky, as in json.h. */
lp_json *lp_openapi(const lp_routes *routes, const lp_session *session, lp_arena *arena);
