/*
 * arguments.h: a command line, read into a request. Every flag comes from a declaration.
 */
#pragma once

#include "ops/operation.h"

/* The flags that every command takes, declared as the parameters of an operation that never runs.
 */
extern const lp_operation lp_global_options;
enum {
    LP_GLOBAL_CATALOG,
    LP_GLOBAL_CONFIG,
    LP_GLOBAL_JSON,
    LP_GLOBAL_QUIET,
    LP_GLOBAL_THREADS,
    LP_GLOBAL_MEMORY,
    LP_GLOBAL_SPILL_DIR,
    LP_GLOBAL_COMMIT_SAFETY,
    LP_GLOBAL_JSON_PROGRESS,
};

typedef enum { LP_WANTS_RUN, LP_WANTS_HELP, LP_WANTS_VERSION } lp_wish;

typedef struct {
    lp_wish wish;
    lp_request globals;
    lp_request request; /* its operation is NULL if no command was named */
} lp_command_line;

/* Borrows `argv`. After LP_USAGE the rest has still been read, so that --json is honoured. */
lp_status lp_command_line_parse(int argc, char **argv, lp_command_line *out, lp_error *err);

/* Writes a parameter as it is typed, "--target-size" or "TABLE", and returns `text`. */
enum { LP_FLAG_SIZE = 64 };
const char *lp_flag_spelling(const lp_parameter *parameter, char text[LP_FLAG_SIZE]);
