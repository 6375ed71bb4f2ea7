/* Only the address is worked out: nothing is sent to it. */
#include "expect.h"

#include <stdlib.h>

#include "store/aws/identity.h"

static const char RELATIVE[] = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
static const char FULL[] = "AWS_CONTAINER_CREDENTIALS_FULL_URI";

static void expect_agent(const char *relative, const char *expected)
{
    const char *url;
    setenv(RELATIVE, relative, 1);
    setenv(FULL, "http://127.0.0.1:9/keys", 1);
    expect_ok(lp_aws_locate_container_agent(&arena, &url, &error));
    assert_string_equal(url, expected);
    lp_arena_release(&arena);
}

TEST(a_relative_uri_comes_first_and_stays_on_the_agents_host)
{
    expect_agent("/v2/credentials/1?a=b", "http://169.254.170.2/v2/credentials/1?a=b");
    expect_agent("v2/credentials/1", "http://169.254.170.2/v2/credentials/1");
    expect_agent("@localhost/", "http://169.254.170.2/@localhost/");
    expect_agent("", "http://127.0.0.1:9/keys");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_relative_uri_comes_first_and_stays_on_the_agents_host),
    };
    return cmocka_run_group_tests(tests, NULL, check_for_leaks);
}
