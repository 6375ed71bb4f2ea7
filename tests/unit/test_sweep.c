/*
 * Which files a vacuum picks in an object store, decided from texts alone.
 */
#include "expect.h"

#include "plan/retention.h"
#include "plan/sweep.h"

#define DAY_MS INT64_C(86400000)
#define NOW_MS (1000 * DAY_MS)
#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Answers a listing as a bucket does if the prefix lacks its slash: with every key it has. */
typedef struct {
    lp_store store;
    const char *const *objects;
} bucket;

static lp_status list_bucket(lp_store *store, const char *folder, bool recursive,
                             lp_object_visitor visit, void *argument, lp_error *err)
{
    (void)folder, (void)recursive;
    for (const char *const *name = ((bucket *)store)->objects; *name; name++) {
        LP_TRY(visit(argument, &(lp_object){.location = *name, .size = 1}, err));
    }
    return LP_OK;
}

typedef struct {
    const char *root;
    const char *const *live;
    const char *const *objects;
} scene;

/* Describes the plan: "-" before each file that goes, "?" doubted, and "!" live but elsewhere. */
static lp_status describe_plan(scene given, lp_buffer *out)
{
    static const lp_store_ops ops = {.list = list_bucket};
    const lp_retention retention = {.expiry = LP_EXPIRY_PLANNED, .now_ms = NOW_MS};
    bucket store = {{&ops}, given.objects};
    lp_context context = {0};
    lp_survey survey;
    lp_listing listing = {0};
    expect_ok(lp_survey_open(&survey, &store.store, given.root, &retention, &error));
    for (const char *const *location = given.live; *location; location++) {
        lp_reference *file;
        expect_ok(lp_survey_add(&survey, *location, LP_KIND_DATA, LP_FOREVER, &file, &error));
        file->is_live = true;
    }
    expect_ok(lp_listing_load(&listing, &context, &store.store, given.root, survey.identifier.root,
                              &error));
    lp_sweep sweep = {.survey = &survey, .listing = &listing, .takes_orphans = true};
    const lp_status status = lp_sweep_plan(&sweep, &error);
    for (size_t i = 0; i < sweep.doomed.count; i++) {
        lp_buffer_format(out, "-%s ", sweep.doomed.items[i].file->location);
    }
    for (size_t i = 0; i < sweep.doubted.count; i++) {
        lp_buffer_format(out, "?%s ", sweep.doubted.items[i].location);
    }
    for (size_t i = 0; i < sweep.live_elsewhere.count; i++) {
        lp_buffer_format(out, "!%s ", sweep.live_elsewhere.items[i]);
    }
    lp_sweep_release(&sweep);
    lp_listing_release(&listing);
    lp_survey_close(&survey);
    return status;
}

static void expect_plan(scene given, const char *expected)
{
    lp_buffer plan = {0};
    expect_ok(describe_plan(given, &plan));
    expect_text(&plan, expected);
}

TEST(every_name_of_a_scheme_is_one_bucket)
{
    expect_plan((scene){"s3://lake/t", TEXTS("s3a://lake/t/a", "s3n://lake/t/b", "S3://LAKE/t/c"),
                        TEXTS("s3://lake/t/a", "s3://lake/t/b", "s3://lake/t/c", "s3://lake/t/d")},
                "-s3://lake/t/d ");
    expect_plan((scene){"abfss://c@x.dfs/t/", TEXTS("abfs://c@x.dfs/t/a"),
                        TEXTS("abfss://c@x.dfs/t/a", "abfss://c@x.dfs/t/b")},
                "-abfss://c@x.dfs/t/b ");
}

TEST(a_file_named_under_another_host_is_kept_and_reported)
{
    expect_plan((scene){"hdfs://new/t", TEXTS("hdfs://old:8020/t/a", "hdfs:/t/b"),
                        TEXTS("hdfs://new/t/a", "hdfs://new/t/b", "hdfs://new/t/c")},
                "-hdfs://new/t/c ?hdfs://new/t/a ?hdfs://new/t/b !hdfs://old:8020/t/a !hdfs:/t/b ");
}

TEST(a_listing_without_the_live_files_is_refused)
{
    lp_buffer plan = {0};
    expect_failure(
        describe_plan((scene){"s3://lake/t", TEXTS("s3://lake/t/a"), TEXTS("s3://lake/t/b")},
                      &plan),
        LP_REFUSED, "such as s3://lake/t/a");
    expect_text(&plan, "");
}

TEST(a_neighbour_with_a_longer_name_is_never_picked)
{
    expect_plan((scene){"s3://lake/orders", TEXTS("s3://lake/orders/a"),
                        TEXTS("s3://lake/orders/a", "s3://lake/orders/b", "s3://lake/orders_v2/c",
                              "s3://lake/orders", "s3://lake/orders/folder/")},
                "-s3://lake/orders/b ");
}

TEST(keys_are_neither_tidied_nor_decoded)
{
    expect_plan((scene){"s3://lake/t", TEXTS("s3://lake/t//a", "s3://lake/t/p=x%2Fy/b"),
                        TEXTS("s3://lake/t//a", "s3://lake/t/a", "s3://lake/t/p=x%2Fy/b",
                              "s3://lake/t/p=x/y/b")},
                "-s3://lake/t/a -s3://lake/t/p=x/y/b ");
}

TEST(only_force_shortens_what_is_kept)
{
    const lp_retention_rules silent = {LP_UNKNOWN, LP_UNKNOWN};
    const lp_retention_rules strict = {21 * DAY_MS, 3};
    lp_retention_wish wish = {LP_UNKNOWN, LP_UNKNOWN, LP_UNKNOWN, false};
    expect_ok(lp_retention_decide(&wish, &strict, &error));
    expect(wish.retain_ms == 21 * DAY_MS && wish.keep_last == 3);
    expect(wish.orphan_age_ms == 7 * DAY_MS);

    wish.retain_ms = 7 * DAY_MS;
    expect_failure(lp_retention_decide(&wish, &strict, &error), LP_REFUSED, "21 days");
    expect_ok(lp_retention_decide(&wish, &silent, &error));
    wish.retain_ms--;
    expect_failure(lp_retention_decide(&wish, &silent, &error), LP_REFUSED, "168 hours");
    wish.force = true;
    expect_ok(lp_retention_decide(&wish, &silent, &error));
    expect(wish.orphan_age_ms == 7 * DAY_MS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_name_of_a_scheme_is_one_bucket),
        cmocka_unit_test(a_file_named_under_another_host_is_kept_and_reported),
        cmocka_unit_test(a_listing_without_the_live_files_is_refused),
        cmocka_unit_test(a_neighbour_with_a_longer_name_is_never_picked),
        cmocka_unit_test(keys_are_neither_tidied_nor_decoded),
        cmocka_unit_test(only_force_shortens_what_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
