/*
 * operation.h: an operation is declared once. Flags, help, and every other way to reach it derive
 * from the declaration: a front end turns a user's words into a request, and the result into
 * output.
 */
#pragma once

#include "catalog/config.h"
#include "codec/json.h"
#include "model/file.h"
#include "store/store.h"

/* Results only ever gain keys. This rises if one must change its meaning. */
enum { LP_JSON_VERSION = 1 };

enum { LP_MAX_PARAMETERS = 32 };

typedef enum {
    LP_PARAMETER_FLAG,
    LP_PARAMETER_TEXT,
    LP_PARAMETER_CHOICE,
    LP_PARAMETER_INTEGER,
    LP_PARAMETER_SIZE,
    LP_PARAMETER_DURATION, /* in milliseconds */
    LP_PARAMETER_TIME,     /* in milliseconds since 1970; UTC unless it names an offset */
} lp_parameter_type;

typedef struct {
    const char *name; /* in snake_case; each front end spells it its own way */
    lp_parameter_type type;
    const char *placeholder; /* stands for the value in help, unless it is a flag or a choice */
    const char *help;

    /* The value when none is given; or, where that depends on the table, the rule in words. */
    const char *default_value;
    const char *default_rule;

    const char *const *choices; /* ends with NULL */
    int64_t minimum;            /* of an integer or a size */
    int64_t maximum;            /* zero for none */

    bool positional;
    bool required;
    bool remote;       /* may be given over the network */
    bool lifts_guard;  /* may be given there only if the session allows short retention */
    const char *field; /* stands for `name` in a JSON request, unless NULL; see ops/fields.h */
} lp_parameter;

typedef enum {
    LP_COLUMN_BOOLEAN,
    LP_COLUMN_INTEGER,
    LP_COLUMN_REAL,
    LP_COLUMN_TEXT,
    LP_COLUMN_LIST,
    LP_COLUMN_OBJECT,
} lp_column_type;

/* A key of the result. Its value may be null, where it is unknown or was not asked for. */
typedef struct {
    const char *name;
    lp_column_type type;
    const char *help;
} lp_result_column;

typedef enum {
    LP_EFFECT_READS,
    LP_EFFECT_WRITES,
    LP_EFFECT_DESTROYS, /* what it does cannot be undone */
} lp_effect;

typedef struct {
    const char *arguments; /* what follows the operation's name on a command line */
    const char *purpose;
} lp_example;

typedef struct lp_call lp_call;

/* Each list ends with a zeroed item. */
typedef struct {
    const char *name;
    const char *const *aliases; /* may be NULL */
    const char *summary;
    const char *description;
    const char *remote_description; /* for REST and MCP, if `description` tells of a terminal */
    const lp_example *examples;
    const lp_parameter *parameters;
    const lp_result_column *columns;
    const char *rows_column; /* a list that may be too long to hold, or NULL; see lp_row_sink */
    const char *rank_column; /* a number that ranks the tables of a pattern, or NULL */
    lp_effect effect;
    bool remote; /* may be run over the network */
    lp_status (*run)(lp_call *call, lp_error *err);
} lp_operation;

typedef struct {
    bool given;
    const char *text; /* NULL if it has neither a value nor a default */
    int64_t number;   /* an integer, bytes, milliseconds, a choice's index, or 1 for a set flag */
} lp_argument;

/* The number that the user gave, and not the parameter's default; else LP_UNKNOWN. */
static inline int64_t lp_argument_if_given(const lp_argument *argument)
{
    return argument->given ? argument->number : LP_UNKNOWN;
}

typedef struct {
    const lp_operation *operation;
    lp_argument arguments[LP_MAX_PARAMETERS]; /* in the order of the parameters */
} lp_request;

/* NULL if there is none of that name. */
const lp_parameter *lp_operation_parameter(const lp_operation *operation, const char *name);

/* Starts a request, with the defaults filled in. */
void lp_request_init(lp_request *request, const lp_operation *operation);

/*
 * Parses a parameter's value; a flag's is "true" or "false". The text is borrowed. The caller adds
 * the parameter's name to an error, as its user spells it.
 */
lp_status lp_request_set(lp_request *request, const char *name, const char *text, lp_error *err);

/* The argument for the parameter of that name; one that is not given, if there is none. */
const lp_argument *lp_request_get(const lp_request *request, const char *name);

/* The first required parameter that has no value, or NULL. */
const lp_parameter *lp_request_missing(const lp_request *request);

/* Takes the items of the `rows_column` one by one, in place of the result. A row is borrowed. */
typedef struct lp_row_sink lp_row_sink;
struct lp_row_sink {
    lp_status (*accept)(lp_row_sink *sink, const lp_json *row, lp_error *err);
};

/* Shows a result that is still only a plan, and asks whether to carry it out. */
typedef struct lp_confirmer lp_confirmer;
struct lp_confirmer {
    lp_status (*ask)(lp_confirmer *confirmer, const lp_json *preview, const char *question,
                     bool *agreed, lp_error *err);
};

/* Runs a request elsewhere, such as in a queue. The contract is that of lp_operation_run. */
typedef struct lp_runner lp_runner;
struct lp_runner {
    lp_status (*run)(lp_runner *runner, const lp_request *request, lp_arena *arena,
                     lp_json **result, lp_error *err);
};

/* What the front end provides. No request can change it. */
typedef struct {
    lp_context *context;
    lp_store *store;
    const lp_config *config; /* may be NULL */
    const char *catalog;     /* where table names are looked up, or NULL */
    lp_row_sink *rows;       /* may be NULL */
    lp_confirmer *confirmer; /* NULL if there is nobody to ask */

    /* What was put around `store`, and belongs around any other that is opened. May be NULL. */
    lp_store *(*wrap_store)(lp_store *store);

    /*
     * Set for requests from a network. They reach only the tables of configured catalogs, and
     * only the operations and parameters that are marked `remote`.
     */
    bool is_confined;
    bool allows_short_retention; /* though confined, a request may lift a retention guard */
} lp_session;

/*
 * Runs a request. The result, an object in `arena`, is there after a failure too, with what had
 * been found or committed by then. It is NULL if memory ran out or nothing could start.
 */
lp_status lp_operation_run(const lp_session *session, const lp_request *request, lp_arena *arena,
                           lp_json **result, lp_error *err);

/* The word that stands for a status in results, such as "not_found". */
const char *lp_status_code(lp_status status);
