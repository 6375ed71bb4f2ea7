/*
 * store_conformance.h: what store.h promises, as tests that every backend must pass.
 *
 * A program includes this, and lists STORE_CONFORMANCE_TESTS with a set-up that gives each test a
 * store in `store` and the location of an empty folder in `root`.
 */
#pragma once

#include "expect.h"

#include <stdatomic.h>

#include "base/clock.h"
#include "store/location.h"
#include "store/store.h"

static lp_store *store;
static const char *root;

static const char *at(const char *relative)
{
    return lp_location_join(&arena, root, relative);
}

static lp_status create(const char *relative, const char *body)
{
    return store->ops->create(store, at(relative), lp_cursor_of_text(body), &error);
}

static void expect_object(const char *relative, const char *body)
{
    lp_buffer out = {0};
    expect_ok(store->ops->get(store, at(relative), &out, &error));
    expect_text(&out, body);
}

static lp_status note_object(void *argument, const lp_object *object, lp_error *err)
{
    const char *relative = lp_location_below(root, object->location);
    expect(relative);
    const char *line = object->is_link ? lp_arena_format(&arena, "%s@", relative)
                       : object->is_folder
                           ? lp_arena_format(&arena, "%s/", relative)
                           : lp_arena_format(&arena, "%s:%d", relative, (int)object->size);
    LP_TRY_ALLOC(LP_PUSH(&arena, (lp_texts *)argument, line), err);
    return LP_OK;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* In order, each followed by a space: "file:size", "folder/", "link@". */
static void expect_listing(const char *folder, bool recursive, const char *expected)
{
    lp_texts lines = {0};
    lp_buffer all = {0};
    expect_ok(store->ops->list(store, folder, recursive, note_object, &lines, &error));
    if (lines.count > 0) {
        qsort((void *)lines.items, lines.count, sizeof *lines.items, compare_lines);
    }
    for (size_t i = 0; i < lines.count; i++) {
        lp_buffer_format(&all, "%s ", lines.items[i]);
    }
    expect_text(&all, expected);
}

TEST(an_absent_object_is_not_found_by_name)
{
    lp_buffer out = {0};
    lp_object object;
    int64_t size;
    const char *absent = at("no/such.json");
    expect_failure(store->ops->get(store, absent, &out, &error), LP_NOT_FOUND, absent);
    expect_failure(store->ops->read(store, absent, 0, 1, &out, &size, &error), LP_NOT_FOUND,
                   absent);
    expect_failure(store->ops->stat(store, absent, &object, &error), LP_NOT_FOUND, absent);
    expect_text(&out, "");
}

TEST(create_never_replaces_and_replace_does)
{
    expect_ok(create("log/deep/0.json", "first"));
    expect_failure(create("log/deep/0.json", "second"), LP_CONFLICT, at("log/deep/0.json"));
    expect_object("log/deep/0.json", "first");
    expect_ok(store->ops->replace(store, at("hint"), BYTES("10"), &error));
    expect_ok(store->ops->replace(store, at("hint"), BYTES(""), &error));
    expect_object("hint", "");
    expect_listing(root, true, "hint:0 log/deep/0.json:5 ");
}

TEST(reads_append_the_range_that_exists)
{
    static const struct {
        int64_t offset;
        size_t length;
        const char *bytes;
    } cases[] = {
        {2, 3, ">234"}, {8, 100, ">89"},           {10, 1, ">"},
        {99, 1, ">"},   {LP_FROM_END, 4, ">6789"}, {LP_FROM_END, 100, ">0123456789"},
        {0, 0, ">"},
    };
    expect_ok(create("digits", "0123456789"));
    for (size_t i = 0; i < LP_COUNT(cases); i++) {
        lp_buffer out = {0};
        int64_t size = 0;
        lp_buffer_byte(&out, '>');
        expect_ok(store->ops->read(store, at("digits"), cases[i].offset, cases[i].length, &out,
                                   &size, &error));
        expect_text(&out, cases[i].bytes);
        assert_int_equal(size, 10);
    }
}

TEST(stat_tells_size_age_and_folders)
{
    lp_object object;
    expect_ok(create("folder/file", "abc"));
    expect_ok(store->ops->stat(store, at("folder/file"), &object, &error));
    assert_true(object.size == 3 && !object.is_folder && !object.is_link);
    assert_true(llabs(object.modified_ms - lp_clock_now_ms()) < 3600000);
    expect_ok(store->ops->stat(store, at("folder"), &object, &error));
    assert_true(object.is_folder);
}

static lp_status refuse_object(void *argument, const lp_object *object, lp_error *err)
{
    (void)object;
    ++*(int *)argument;
    return lp_fail(err, LP_CANCELLED, "seen enough");
}

TEST(listings_keep_to_their_folder_and_to_names_as_written)
{
    expect_ok(create("t/a=%2F é+/x", "1"));
    expect_ok(create("t/.hidden", "22"));
    expect_ok(create("t2/y", "333"));
    expect_listing(at("t"), false, "t/.hidden:2 t/a=%2F é+/ ");
    expect_listing(at("t/"), true, "t/.hidden:2 t/a=%2F é+/x:1 ");
    expect_listing(at("absent"), true, "");
    expect_listing(at("t2/y"), false, "");
    int visits = 0;
    expect_failure(store->ops->list(store, root, true, refuse_object, &visits, &error),
                   LP_CANCELLED, "seen enough");
    assert_int_equal(visits, 1);
}

TEST(an_upload_is_kept_only_if_finished)
{
    enum { PARTS = 3000, PART_SIZE = 5000 };
    static lp_cursor parts[PARTS];
    static uint8_t source[PARTS + PART_SIZE];
    lp_buffer expected = {0};
    for (size_t i = 0; i < sizeof source; i++) {
        source[i] = (uint8_t)(i * 7 + i / 256);
    }
    for (size_t i = 0; i < PARTS; i++) {
        parts[i] = lp_cursor_of(source + i, i % 10 ? PART_SIZE : 0);
        lp_buffer_append(&expected, parts[i].data, parts[i].len);
    }
    for (int finished = 0; finished < 2; finished++) {
        lp_upload *upload;
        expect_listing(root, true, "");
        expect_ok(store->ops->upload(store, at("a/b/c/part"), &upload, &error));
        expect_ok(upload->write(upload, parts, 1, &error));
        expect_ok(upload->write(upload, parts + 1, PARTS - 1, &error));
        if (finished) {
            expect_ok(upload->finish(upload, &error));
        }
        upload->close(upload);
    }
    lp_buffer found = {0};
    expect_ok(store->ops->get(store, at("a/b/c/part"), &found, &error));
    assert_true(lp_cursor_equal(lp_buffer_bytes(&found), lp_buffer_bytes(&expected)));
    lp_buffer_release(&found);
    lp_buffer_release(&expected);
}

TEST(removing_what_is_absent_is_no_failure)
{
    expect_ok(create("a", "1"));
    expect_ok(create("b", "2"));
    const char *const locations[] = {at("absent"), at("a")};
    bool removed[2] = {false};
    expect_ok(store->ops->remove(store, locations, 2, removed, &error));
    assert_true(removed[0] && removed[1]);
    expect_ok(store->ops->remove(store, locations, 2, NULL, &error));
    expect_listing(root, true, "b:1 ");
}

enum { RACERS = 8 };

typedef struct {
    const char *location;
    const char *bodies[RACERS];
    atomic_int winners;
} race;

/* Whoever loses must find the winner's body whole; whoever wins, its own. */
static lp_status enter_race(void *argument, size_t index, lp_error *err)
{
    race *r = argument;
    const lp_cursor own = lp_cursor_of_text(r->bodies[index]);
    const lp_status outcome = store->ops->create(store, r->location, own, err);
    if (outcome != LP_OK && outcome != LP_CONFLICT) {
        return outcome;
    }
    r->winners += outcome == LP_OK;
    lp_buffer found = {0};
    lp_status status = store->ops->get(store, r->location, &found, err);
    const bool is_own = lp_cursor_equal(lp_buffer_bytes(&found), own);
    if (status == LP_OK && (found.len != own.len || is_own != (outcome == LP_OK))) {
        status = lp_fail(err, LP_CORRUPT, "racer %zu read the wrong body", index);
    }
    lp_buffer_release(&found);
    return status;
}

TEST(one_of_many_racing_creates_wins)
{
    lp_pool *pool;
    expect_ok(lp_pool_create(RACERS, &pool, &error));
    for (int round = 0; round < 10; round++) {
        race r = {.location = at(lp_arena_format(&arena, "%d/log/0.json", round))};
        for (int i = 0; i < RACERS; i++) {
            r.bodies[i] = lp_arena_format(&arena, "%020000d", i);
        }
        expect_ok(lp_parallel_for(pool, RACERS, enter_race, &r, &error));
        assert_int_equal(r.winners, 1);
    }
    lp_pool_destroy(pool);
}

#define STORE_CONFORMANCE_TESTS(set_up, tear_down) \
    cmocka_unit_test_setup_teardown(an_absent_object_is_not_found_by_name, set_up, tear_down), \
        cmocka_unit_test_setup_teardown(create_never_replaces_and_replace_does, set_up, \
                                        tear_down), \
        cmocka_unit_test_setup_teardown(reads_append_the_range_that_exists, set_up, tear_down), \
        cmocka_unit_test_setup_teardown(stat_tells_size_age_and_folders, set_up, tear_down), \
        cmocka_unit_test_setup_teardown(listings_keep_to_their_folder_and_to_names_as_written, \
                                        set_up, tear_down), \
        cmocka_unit_test_setup_teardown(an_upload_is_kept_only_if_finished, set_up, tear_down), \
        cmocka_unit_test_setup_teardown(removing_what_is_absent_is_no_failure, set_up, tear_down), \
        cmocka_unit_test_setup_teardown(one_of_many_racing_creates_wins, set_up, tear_down)
