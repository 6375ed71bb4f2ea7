/*
 * route.h: a route is declared once. Dispatch, the reading of its fields and OpenAPI derive from
 * that. The routes of a table derive in turn from the operations that are marked `remote`.
 */
#pragma once

#include "ops/fields.h"
#include "server/http.h"
#include "server/readers.h"
#include "service/service.h"
#include "state/tokens.h"

typedef struct lp_api lp_api;
typedef struct lp_route lp_route;

/* One request to a route, once its token has been accepted. */
typedef struct {
    lp_api *api;
    lp_exchange *exchange;
    lp_arena *arena; /* the exchange's */
    const lp_route *route;
    lp_token token;
    double started;

    lp_texts variables; /* the path's, decoded, in order */
    const char *scope;  /* the catalog or the table that they name, in full; or NULL */
    lp_json *body;      /* NULL if there is none */
    lp_request request; /* the fields: a POST's body, or else the query */

    /* For a failure. */
    unsigned failure_status; /* zero for the usual one */
    lp_json *partial_result;
    const char *failure; /* for the log */
} lp_route_call;

typedef enum { LP_ACCESS_OPEN, LP_ACCESS_READ, LP_ACCESS_WRITE } lp_access;

struct lp_route {
    const char *method;
    const char *path; /* with {variables} */
    const char *id;   /* in snake_case */
    lp_access access;

    /* Its summary, its fields and its result's keys. Only a table's route also runs it. */
    const lp_operation *declaration;
    bool runs_operation;

    const lp_operation *item; /* declares the items of its first column, or NULL */
    const char *content_type; /* NULL for JSON */
    lp_status (*answer)(lp_route_call *call, lp_error *err);
};

typedef LP_LIST(lp_route) lp_routes;

/* Each adds its routes. Their texts live in the arena. */
lp_status lp_routes_add_tables(lp_arena *arena, lp_routes *routes, lp_error *err);
lp_status lp_routes_add_service(lp_arena *arena, lp_routes *routes, lp_error *err);
lp_status lp_routes_add_server(lp_arena *arena, lp_routes *routes, lp_error *err);
lp_status lp_routes_add_sql(lp_arena *arena, lp_routes *routes, lp_error *err);

lp_status lp_routes_add(lp_arena *arena, lp_routes *routes, const lp_route *added, size_t count,
                        lp_error *err);

lp_fields lp_route_fields(const lp_route *route, const lp_session *session);

/* Whether a path is the route's. If so, and unless NULL, `variables` has the encoded segments. */
enum { LP_MOST_VARIABLES = 3 };
bool lp_route_matches(const lp_route *route, const char *path,
                      lp_cursor variables[LP_MOST_VARIABLES]);

/* Fills the call's variables, scope, body and request. */
lp_status lp_route_call_read(lp_route_call *call, const lp_session *session, lp_error *err);

/* Queues a request, and waits for it unless `result` is NULL. */
lp_status lp_route_call_submit(lp_route_call *call, const lp_request *request, lp_arena *arena,
                               int64_t *id, lp_json **result, lp_error *err);

#define LP_TABLE_PATH "/v1/tables/{catalog}/{schema}/{table}"

/* Stands in a path for the namespace of a table that has none. */
#define LP_NO_SCHEMA "-"

extern const lp_parameter lp_no_parameters[];
extern const lp_operation lp_job_declaration;
