/*
 * store_conformance_main.c: the conformance suite, on the store that a test has started.
 *
 *     lakepack-store-conformance EMPTY_FOLDER [KEY=VALUE]...
 */
#include "../unit/store_conformance.h"

enum { IO_THREADS = 16 };

static lp_context context;
static lp_properties settings;
static const char *given_folder;

static int set_up(void **state)
{
    (void)state;
    static int number;
    root = lp_arena_format(&arena, "%s/%d", given_folder, number++);
    expect_ok(lp_pool_create(IO_THREADS, &context.io, &error));
    expect_ok(lp_store_open(&context, &settings, &store, &error));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    store->ops->destroy(store);
    lp_pool_destroy(context.io);
    return 0;
}

int main(int argc, char **argv)
{
    expect(argc >= 2);
    given_folder = argv[1];
    for (int i = 2; i < argc; i++) {
        char *equals = strchr(argv[i], '=');
        expect(equals);
        *equals = '\0';
        expect(lp_properties_set(&settings, &arena, argv[i], equals + 1));
    }
    const struct CMUnitTest tests[] = {STORE_CONFORMANCE_TESTS(set_up, tear_down)};
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
