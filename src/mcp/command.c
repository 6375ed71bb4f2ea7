#include "mcp/command.h"

#include "mcp/transport.h"
#include "ops/call.h"
#include "ops/confine.h"

enum { READ_ONLY, ALLOW_SHORT_RETENTION };

static const lp_parameter parameters[] = {
    [READ_ONLY] = {"read_only", LP_PARAMETER_FLAG,
                   .help = "Offer only the tools that change nothing"},
    [ALLOW_SHORT_RETENTION] = LP_ALLOW_SHORT_RETENTION_PARAMETER,
    {0},
};

static lp_status mcp(lp_call *call, lp_error *err)
{
    lp_config config;
    lp_session session;
    lp_status status = lp_target_confine(call->session, &config, &session, err);
    session.allows_short_retention = call->arguments[ALLOW_SHORT_RETENTION].number;
    if (status == LP_OK) {
        const lp_toolbox tools = {&session, .is_read_only = call->arguments[READ_ONLY].number};
        status = lp_mcp_serve(&tools, err);
    }
    lp_config_release(&config);
    return status;
}

const lp_operation lp_mcp_operation = {
    .name = "mcp",
    .summary = "Offer the operations to an AI agent, over the Model Context Protocol",
    .description = "Speaks MCP on standard input and output until the input ends. Its tools reach "
                   "only the tables of the configured catalogs, or of the one that --catalog "
                   "names. A vacuum is a dry run unless the agent says otherwise.",
    .examples =
        (const lp_example[]){
            {"--catalog ./warehouse", "The command to put in an agent's settings"},
            {"--read-only", "Let it look and advise, and no more"},
            {0},
        },
    .parameters = parameters,
    .columns = (const lp_result_column[]){{0}},
    .effect = LP_EFFECT_WRITES,
    .run = mcp,
};
