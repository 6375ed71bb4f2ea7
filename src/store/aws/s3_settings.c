/*
 * s3_settings.c: the S3 store's settings. Those that pyiceberg lacks have Iceberg's Java names.
 */
#include <strings.h>

#include "codec/crypto.h"
#include "store/aws/s3_client.h"
#include "store/commit_safety.h"
#include "store/settings.h"

#define ENCRYPTION "x-amz-server-side-encryption"

enum { CUSTOMER_KEY_SIZE = 32 };

static lp_status add_header(lp_s3 *self, lp_properties *headers, const char *name,
                            const char *value, lp_error *err)
{
    LP_TRY_ALLOC(!value || lp_properties_set(headers, &self->arena, name, value), err);
    return LP_OK;
}

static lp_status use_customer_key(lp_s3 *self, const char *key, lp_buffer *scratch, lp_error *err)
{
    uint8_t digest[LP_MD5_SIZE];
    if (!key || !lp_base64_decode(lp_cursor_of_text(key), scratch) ||
        scratch->len != CUSTOMER_KEY_SIZE || !lp_md5(lp_buffer_bytes(scratch), digest)) {
        return lp_fail(err, LP_USAGE,
                       "s3.sse.type is custom, so s3.sse.key must be 32 bytes in base64");
    }
    scratch->len = 0;
    lp_base64_encode(lp_cursor_of(digest, sizeof digest), scratch);
    LP_TRY(lp_buffer_check(scratch, err));
    lp_properties *headers = &self->customer_key_headers;
    LP_TRY(add_header(self, headers, ENCRYPTION "-customer-algorithm", "AES256", err));
    LP_TRY(add_header(self, headers, ENCRYPTION "-customer-key", key, err));
    return add_header(self, headers, ENCRYPTION "-customer-key-md5", lp_buffer_string(scratch),
                      err);
}

static lp_status read_encryption(lp_s3 *self, const lp_properties *settings, lp_error *err)
{
    static const lp_property kinds[] = {
        {"s3", "AES256"}, {"kms", "aws:kms"}, {"dsse-kms", "aws:kms:dsse"}};
    const char *key = lp_setting(settings, "s3.sse-kms-key-id s3.sse.key");
    const char *type = lp_setting(settings, "s3.server-side-encryption s3.sse.type");
    if (!type) {
        type = lp_setting(settings, "s3.sse-kms-key-id") ? "kms" : "none";
    }
    if (strcasecmp(type, "none") == 0) {
        return LP_OK;
    }
    if (strcasecmp(type, "custom") == 0) {
        lp_buffer scratch = {0};
        const lp_status status = use_customer_key(self, key, &scratch, err);
        lp_buffer_release(&scratch);
        return status;
    }
    for (size_t i = 0; i < LP_COUNT(kinds); i++) {
        if (strcasecmp(type, kinds[i].key) == 0 || strcasecmp(type, kinds[i].value) == 0) {
            LP_TRY(add_header(self, &self->creation_headers, ENCRYPTION, kinds[i].value, err));
            return add_header(self, &self->creation_headers, ENCRYPTION "-aws-kms-key-id",
                              strstr(kinds[i].value, "kms") ? key : NULL, err);
        }
    }
    return lp_fail(err, LP_USAGE,
                   "the server-side encryption '%s' is not none, s3, kms, dsse-kms or custom",
                   type);
}

static lp_status read_addressing(lp_s3 *self, const lp_properties *settings, lp_error *err)
{
    LP_TRY(lp_aws_endpoint(self->aws, "s3", &self->arena, &self->endpoint, err));
    bool uses_paths = self->endpoint;
    LP_TRY(lp_properties_boolean(settings, "s3.path-style-access", &uses_paths, err));
    LP_TRY(lp_properties_boolean(settings, "s3.force-virtual-addressing",
                                 &self->prefers_virtual_hosts, err));
    self->prefers_virtual_hosts |= !uses_paths;
    LP_TRY(lp_properties_boolean(settings, "s3.resolve-region", &self->follows_regions, err));
    self->follows_regions |= !lp_aws_region(self->aws);
    return LP_OK;
}

lp_status lp_s3_read_settings(lp_s3 *self, const lp_properties *settings, lp_error *err)
{
    const char *safety = lp_properties_get(settings, LP_COMMIT_SAFETY);
    self->is_sole_writer = safety && strcmp(safety, LP_SOLE_WRITER) == 0;
    LP_TRY(lp_aws_open(self->base.context, settings, "s3", &self->aws, err));
    LP_TRY(lp_properties_boolean(settings, "s3.anonymous", &self->is_anonymous, err));
    LP_TRY(read_addressing(self, settings, err));
    LP_TRY(read_encryption(self, settings, err));
    LP_TRY(add_header(self, &self->creation_headers, "x-amz-acl", lp_setting(settings, "s3.acl"),
                      err));
    LP_TRY(add_header(self, &self->creation_headers, "x-amz-storage-class",
                      lp_setting(settings, "s3.write.storage-class"), err));
    lp_http_options options = {.endpoint_setting =
                                   self->endpoint ? "s3.endpoint or AWS_ENDPOINT_URL"
                                                  : "the network, and s3.region or AWS_REGION"};
    LP_TRY(lp_aws_read_http_options(self->aws, &options, err));
    return lp_http_open(self->base.context, &options, &self->http, err);
}
