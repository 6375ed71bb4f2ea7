/*
 * serve: the schedule, REST and the dashboard.
 */
#include "ops/call.h"
#include "ops/confine.h"
#include "server/commands.h"
#include "server/serve.h"
#include "service/service.h"

enum { LISTEN, TLS_CERT, TLS_KEY, BEHIND_PROXY, ALLOW_SHORT_RETENTION, CLIENT_TIMEOUT, DRY_RUN };

enum { SHORTEST_TIMEOUT_MS = 1000, LONGEST_TIMEOUT_MS = 60 * 60 * 1000 };

static const lp_parameter parameters[] = {
    [LISTEN] = {"listen", LP_PARAMETER_TEXT, "ADDRESS:PORT",
                "Where to listen; port 0 takes a free one, which the log names",
                .default_value = "127.0.0.1:7878"},
    [TLS_CERT] = {"tls_cert", LP_PARAMETER_TEXT, "FILE", "Serve HTTPS, with this PEM certificate"},
    [TLS_KEY] = {"tls_key", LP_PARAMETER_TEXT, "FILE", "The certificate's private key, in PEM"},
    [BEHIND_PROXY] = {"behind_proxy", LP_PARAMETER_FLAG,
                      .help = "Allow plain HTTP off loopback, since a proxy in front provides TLS"},
    [ALLOW_SHORT_RETENTION] = LP_ALLOW_SHORT_RETENTION_PARAMETER,
    [CLIENT_TIMEOUT] = {"client_timeout", LP_PARAMETER_DURATION, "DURATION",
                        "Hang up on a client that takes longer to send a request",
                        .default_value = "30s"},
    [DRY_RUN] = {"dry_run", LP_PARAMETER_FLAG, .help = "Check the settings, and do not listen"},
    {0},
};

static const lp_result_column columns[] = {
    {"url", LP_COLUMN_TEXT, "Where the server listened"},
    {"dry_run", LP_COLUMN_BOOLEAN, "Whether the settings were only checked"},
    {0},
};

static lp_status read_text(lp_call *call, const char *path, const char **out, lp_error *err)
{
    lp_store *store = call->session->store;
    lp_buffer text = {0};
    const lp_status status = store->ops->get(store, path, &text, err);
    *out = status == LP_OK ? lp_arena_copy(&call->scratch, lp_buffer_bytes(&text)) : NULL;
    lp_buffer_release(&text);
    return status != LP_OK || *out ? status : lp_no_memory(err);
}

static lp_status read_settings(lp_call *call, lp_http_settings *out, lp_error *err)
{
    const lp_argument *arguments = call->arguments;
    LP_TRY_NOTE(lp_socket_address_parse(arguments[LISTEN].text, &out->address, err), err,
                "in --listen");
    out->timeout_ms = arguments[CLIENT_TIMEOUT].number;
    if (out->timeout_ms < SHORTEST_TIMEOUT_MS || out->timeout_ms > LONGEST_TIMEOUT_MS) {
        return lp_fail(err, LP_USAGE, "--client-timeout: expected from 1s to 1h, not '%s'",
                       arguments[CLIENT_TIMEOUT].text);
    }
    if (arguments[TLS_CERT].given != arguments[TLS_KEY].given) {
        return lp_fail(err, LP_USAGE, "give --tls-cert and --tls-key together");
    }
    if (arguments[TLS_CERT].given) {
        LP_TRY_NOTE(read_text(call, arguments[TLS_CERT].text, &out->certificate, err), err,
                    "reading --tls-cert");
        LP_TRY_NOTE(read_text(call, arguments[TLS_KEY].text, &out->key, err), err,
                    "reading --tls-key");
    }
    return lp_serve_check_exposure(out, arguments[BEHIND_PROXY].number, err);
}

static lp_status check_policies(const lp_session *session, lp_error *err)
{
    lp_service *service;
    LP_TRY(lp_service_open(session, NULL, &service, err));
    lp_service_close(service);
    return LP_OK;
}

static lp_status serve(lp_call *call, lp_error *err)
{
    const bool is_dry_run = call->arguments[DRY_RUN].number;
    lp_serve_options options = {0};
    LP_TRY(read_settings(call, &options.http, err));
    lp_config config;
    lp_session session;
    lp_status status = lp_target_confine(call->session, &config, &session, err);
    session.allows_short_retention = call->arguments[ALLOW_SHORT_RETENTION].number;
    if (status == LP_OK) {
        status = is_dry_run ? check_policies(&session, err) : lp_serve(&session, &options, err);
    }
    lp_config_release(&config);
    char url[LP_URL_SIZE];
    lp_json_set_text(call->arena, call->result, "url", lp_serve_url(&options.http, url));
    lp_json_set_boolean(call->arena, call->result, "dry_run", is_dry_run);
    return status;
}

const lp_operation lp_serve_operation = {
    .name = "serve",
    .summary = "Run the schedule, the REST API and the dashboard",
    .description =
        "Looks after the configured catalogs, or the one that --catalog names, until it is "
        "interrupted. It changes no table until a policy is switched on or a request asks it to. "
        "Requests need a token, and reach only those catalogs' tables. The log is a line of JSON "
        "for each event, on standard error.",
    .examples =
        (const lp_example[]){
            {"--catalog ./warehouse", "Serve a folder of tables at http://127.0.0.1:7878"},
            {"--listen 0.0.0.0:7878 --tls-cert cert.pem --tls-key key.pem", "Serve other machines"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_WRITES,
    .run = serve,
};
