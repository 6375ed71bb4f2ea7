/* Settings by location, credentials over time, and signatures. Nothing here makes a request. */
#include "expect.h"

#include "base/clock.h"
#include "codec/xml.h"
#include "store/aws/sigv4.h"
#include "store/store.h"

enum { MINUTE_MS = 60 * 1000 };

static lp_store *store;
static int fetches;
static bool source_is_down;

static const lp_properties *one_setting(const char *key, const char *value)
{
    lp_properties *settings = LP_NEW(&arena, lp_properties, 1);
    expect(settings && lp_properties_set(settings, &arena, key, value));
    return settings;
}

static void configure(const char *prefix, const lp_properties *settings)
{
    const lp_store_scope scope = {.prefix = prefix, .settings = settings};
    expect_ok(store->ops->configure(store, &scope, &error));
}

static const char *setting(const char *location, const char *key)
{
    const char *value = store->ops->setting(store, location, key);
    return value ? value : "absent";
}

static int set_up(void **state)
{
    (void)state;
    fetches = 0;
    source_is_down = false;
    lp_clock_set_offset_ms(0);
    expect_ok(lp_store_open(NULL, one_setting("commit-safety", "sole-writer"), &store, &error));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    store->ops->destroy(store);
    return 0;
}

TEST(the_longest_prefix_wins_in_any_scheme_but_not_for_a_longer_name)
{
    configure("", one_setting("s3.session-token", "catalog"));
    configure("s3://lake/orders", one_setting("s3.session-token", "table"));
    assert_string_equal(setting("s3a://lake/orders/x", "s3.session-token"), "table");
    assert_string_equal(setting("s3://lake/orders_v2/x", "s3.session-token"), "catalog");
    configure("s3://lake/orders", NULL);
    assert_string_equal(setting("s3://lake/orders/x", "s3.session-token"), "catalog");
}

TEST(new_keys_drop_the_old_token_and_the_users_commit_safety_stays)
{
    configure("", one_setting("s3.session-token", "old"));
    configure("s3://a", one_setting("s3.access-key-id", "new"));
    configure("s3://b", one_setting("commit-safety", "conditional"));
    assert_string_equal(setting("s3://a/x", "s3.session-token"), "");
    assert_string_equal(setting("s3://b/x", "s3.session-token"), "old");
    assert_string_equal(setting("s3://b/x", "commit-safety"), "sole-writer");
}

static lp_status fetch(void *argument, lp_arena *into, lp_credential *out, lp_error *err)
{
    (void)argument;
    if (source_is_down) {
        return lp_fail(err, LP_IO, "the source is down");
    }
    LP_TRY_ALLOC(out->token = lp_arena_format(into, "%d", ++fetches), err);
    out->expires_ms = lp_clock_now_ms() + INT64_C(60) * MINUTE_MS;
    return LP_OK;
}

static lp_status renew(void *argument, lp_arena *into, lp_properties *settings, int64_t *expires_ms,
                       lp_error *err)
{
    lp_credential fresh = {0};
    LP_TRY(fetch(argument, into, &fresh, err));
    *expires_ms = fresh.expires_ms;
    LP_TRY_ALLOC(lp_properties_set(settings, into, "token", fresh.token), err);
    return LP_OK;
}

/* At each minute, whether the source is down, and the token that serves; NULL for a failure. */
static const struct {
    int64_t minute;
    bool is_down;
    const char *token;
} timeline[] = {{0, false, "1"},  {40, false, "1"},  {56, false, "2"},
                {112, true, "2"}, {117, true, NULL}, {118, false, "3"}};

TEST(a_credential_is_renewed_early_and_serves_until_it_expires)
{
    lp_credential_cache *cache;
    expect_ok(lp_credential_cache_open(fetch, NULL, &cache, &error));
    for (size_t i = 0; i < LP_COUNT(timeline); i++) {
        lp_credential credential;
        lp_clock_set_offset_ms(timeline[i].minute * MINUTE_MS);
        source_is_down = timeline[i].is_down;
        if (timeline[i].token) {
            expect_ok(lp_credential_get(cache, &arena, &credential, &error));
            assert_string_equal(credential.token, timeline[i].token);
        } else {
            expect_failure(lp_credential_get(cache, &arena, &credential, &error), LP_IO, "down");
        }
    }
    lp_credential_cache_close(cache);
}

static void vend_first_token(void)
{
    const lp_store_scope scope = {.prefix = "/lake",
                                  .settings = one_setting("token", "1"),
                                  .expires_ms = lp_clock_now_ms() + INT64_C(60) * MINUTE_MS,
                                  .renew = renew};
    fetches = 1;
    expect_ok(store->ops->configure(store, &scope, &error));
}

static void follow_timeline(void)
{
    for (size_t i = 0; i < LP_COUNT(timeline); i++) {
        const char *resolved;
        lp_clock_set_offset_ms(timeline[i].minute * MINUTE_MS);
        source_is_down = timeline[i].is_down;
        assert_int_equal(store->ops->resolve(store, "/lake/x", &arena, &resolved, &error),
                         timeline[i].token ? LP_OK : LP_IO);
        if (timeline[i].token) {
            assert_string_equal(setting("/lake/x", "token"), timeline[i].token);
        }
    }
}

TEST(settings_that_expire_are_renewed_in_the_same_way)
{
    vend_first_token();
    follow_timeline();
}

TEST(pinned_settings_are_renewed_and_take_nothing_from_a_later_catalog)
{
    const lp_store_scope pin = {.prefix = "/lake/", .settings = &(lp_properties){0}, .pins = true};
    vend_first_token();
    expect_ok(store->ops->configure(store, &pin, &error));
    configure("/lake", one_setting("region", "other"));
    follow_timeline();
    assert_string_equal(setting("/lake/x", "region"), "absent");
}

/* The signatures are botocore's. */
TEST(only_s3_signs_a_path_as_it_is_sent)
{
    static const lp_property cases[] = {
        {"s3", "b1ae0e4450d48507023731f1979ecb167b477ea802b6727083258595745ac3e9"},
        {"glue", "4d408fdaf4a719bce2ad0373ffed800902b8a4d94fe30fe007f27777c2497ff2"}};
    const lp_credential keys = {.id = "id", .secret = "secret", .token = "token"};
    for (size_t i = 0; i < LP_COUNT(cases); i++) {
        lp_http_call call = {.method = "POST", .body = BYTES("{}")};
        lp_buffer_text(&call.url,
                       "https://example.test:8443/a%1Fb/day%3D1?z=%2F&uploads&a-b=1&a=2");
        lp_http_set_header(&call, "X-Amz-Target", " two  spaces ");
        expect_ok(lp_sigv4_sign(&call, &keys, cases[i].key, "eu-west-1", 1700000000000, &error));
        const char *header = lp_properties_get(&call.headers, "authorization");
        expect(header);
        assert_string_equal(strrchr(header, '=') + 1, cases[i].value);
        lp_http_release(&call);
    }
}

TEST(xml_keeps_text_exactly_and_refuses_document_types)
{
    lp_buffer text = {0};
    lp_xml *root;
    lp_buffer_text(&text, "<s:a xmlns:s='x'> <b/>");
    lp_xml_write_element("k", " <&>\r\né ", &text);
    lp_buffer_text(&text, "<b>2</b></s:a>");
    expect_ok(lp_xml_parse(lp_buffer_bytes(&text), &arena, &root, &error));
    lp_buffer_release(&text);
    assert_string_equal(root->name, "a");
    assert_string_equal(lp_xml_text_or(root, "k", ""), " <&>\r\né ");
    assert_string_equal(lp_xml_next(lp_xml_child(root, "b"))->text, "2");
    expect_failure(lp_xml_parse(BYTES("<a><b>"), &arena, &root, &error), LP_CORRUPT, "malformed");
    expect_failure(lp_xml_parse(BYTES("<!DOCTYPE a><a/>"), &arena, &root, &error), LP_CORRUPT,
                   "document type");
}

#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(the_longest_prefix_wins_in_any_scheme_but_not_for_a_longer_name),
        STORE_TEST(new_keys_drop_the_old_token_and_the_users_commit_safety_stays),
        STORE_TEST(a_credential_is_renewed_early_and_serves_until_it_expires),
        STORE_TEST(settings_that_expire_are_renewed_in_the_same_way),
        STORE_TEST(pinned_settings_are_renewed_and_take_nothing_from_a_later_catalog),
        cmocka_unit_test(only_s3_signs_a_path_as_it_is_sent),
        cmocka_unit_test(xml_keeps_text_exactly_and_refuses_document_types),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
