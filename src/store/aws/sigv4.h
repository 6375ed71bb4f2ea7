/*
 * sigv4.h: AWS Signature Version 4.
 */
#pragma once

#include "store/credential.h"
#include "store/http.h"

/*
 * Signs the call's method, URL, headers and body, and adds the headers that say so. If the call
 * has an x-amz-content-sha256 header, that stands for the body.
 */
lp_status lp_sigv4_sign(lp_http_call *call, const lp_credential *credential, const char *service,
                        const char *region, int64_t now_ms, lp_error *err);
