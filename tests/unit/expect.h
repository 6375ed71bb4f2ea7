/*
 * expect.h: cmocka, and assertions on statuses and texts.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/buffer.h"

/* The error that the calls under test fill, and an arena that lasts for the program. */
static lp_error error;
static lp_arena arena;

/* cmocka leaves by longjmp; the abort tells analysers so. */
#define stop_test(...) \
    do { \
        fail_msg(__VA_ARGS__); \
        abort(); \
    } while (0)

#define expect(condition) \
    do { \
        if (!(condition)) { \
            stop_test("%s is false", #condition); \
        } \
    } while (0)

#define expect_ok(call) \
    do { \
        if ((call) != LP_OK) { \
            stop_test("%s; %s", error.message, error.context); \
        } \
    } while (0)

/* The call must fail with this status, and with `words` in its message. */
#define expect_failure(call, status, words) \
    do { \
        error.message[0] = '\0'; \
        assert_int_equal((call), (status)); \
        if (!strstr(error.message, (words))) { \
            stop_test("\"%s\" does not say \"%s\"", error.message, (words)); \
        } \
    } while (0)

/* Compares a buffer with a text, and frees it. */
#define expect_text(buffer, text) \
    do { \
        assert_string_equal(lp_buffer_string(buffer), (text)); \
        lp_buffer_release(buffer); \
    } while (0)

/* The bytes of a string literal, which may hold NULs. */
#define BYTES(literal) lp_cursor_of((literal), sizeof(literal) - 1)

#define TEST(name) static void name(void **state __attribute__((unused)))

/* As a group's teardown: whatever the tests allocated must be back in the budget. */
static inline int check_for_leaks(void **state)
{
    (void)state;
    (void)error;
    lp_arena_release(&arena);
    if (lp_memory_used() != 0) {
        print_error("%zu bytes were never freed\n", lp_memory_used());
        exit(EXIT_FAILURE); /* cmocka does not count a failed teardown */
    }
    return 0;
}
