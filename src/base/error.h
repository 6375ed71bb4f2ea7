/*
 * error.h: how failures travel. Callers branch on the status; people read the text.
 */
#pragma once

#include <stddef.h>

typedef enum {
    LP_OK,
    LP_NO_MEMORY,
    LP_IO,
    LP_CORRUPT,
    LP_NOT_FOUND,
    LP_CANCELLED,
    LP_USAGE,           /* the request itself is wrong */
    LP_REFUSED,         /* unsafe or unsupported; nothing was changed */
    LP_CONFLICT,        /* another writer won */
    LP_OUTCOME_UNKNOWN, /* a write may have landed, or still may: delete nothing */
} lp_status;

/* Caller-owned, one per thread of work. Reporting never allocates. */
typedef struct {
    char message[1024]; /* the root cause */
    char context[1024]; /* what we were doing, innermost first, joined by "; " */
} lp_error;

/* Sets the message and clears the context. */
void lp_error_set(lp_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Appends to the context, truncating when full. */
void lp_error_note(lp_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Writes "message; context" into `text`, and returns it. */
enum { LP_ERROR_TEXT_SIZE = sizeof(lp_error) + 2 };
const char *lp_error_text(const lp_error *err, char text[LP_ERROR_TEXT_SIZE]);

/* Sets the message and yields `status`. A macro, so that analysers see which status it is. */
#define lp_fail(err, status, ...) (lp_error_set((err), __VA_ARGS__), (status))

/* Both return early: use them only where nothing needs releasing. */
#define LP_TRY(call) \
    do { \
        const lp_status lp_try_status = (call); \
        if (lp_try_status != LP_OK) { \
            return lp_try_status; \
        } \
    } while (0)

#define LP_TRY_NOTE(call, err, ...) \
    do { \
        const lp_status lp_try_status = (call); \
        if (lp_try_status != LP_OK) { \
            lp_error_note((err), __VA_ARGS__); \
            return lp_try_status; \
        } \
    } while (0)
