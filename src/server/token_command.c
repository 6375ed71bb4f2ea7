/*
 * token: create, list and revoke the server's tokens.
 */
#include "ops/call.h"
#include "ops/result.h"
#include "server/commands.h"
#include "state/tokens.h"

enum { ACTION, NAME, READ_ONLY };
enum { CREATE, LIST, REVOKE };

static const lp_parameter parameters[] = {
    [ACTION] = {"action", LP_PARAMETER_CHOICE, "ACTION", "create, list or revoke",
                .choices = (const char *const[]){"create", "list", "revoke", NULL},
                .positional = true, .required = true},
    [NAME] = {"name", LP_PARAMETER_TEXT, "NAME", "Whose token it is, as the server's log shows",
              .positional = true},
    [READ_ONLY] = {"read_only", LP_PARAMETER_FLAG, .help = "Create one that can change nothing"},
    {0},
};

static const lp_result_column columns[] = {
    {"name", LP_COLUMN_TEXT, "The token that was created or revoked"},
    {"token", LP_COLUMN_TEXT, "The new token, which is never shown again"},
    {"read_only", LP_COLUMN_BOOLEAN, "Whether it can change nothing"},
    {"tokens", LP_COLUMN_LIST, "Each token's name, read_only and created_at"},
    {0},
};

static lp_status check_usage(const lp_argument *arguments, lp_error *err)
{
    const int64_t action = arguments[ACTION].number;
    if (arguments[NAME].given == (action == LIST)) {
        return lp_fail(err, LP_USAGE, "token %s %s NAME", arguments[ACTION].text,
                       action == LIST ? "takes no" : "needs a");
    }
    if (arguments[READ_ONLY].given && action != CREATE) {
        return lp_fail(err, LP_USAGE, "--read-only is for token create");
    }
    return LP_OK;
}

static lp_status create(lp_call *call, lp_database *database, lp_error *err)
{
    const bool is_read_only = call->arguments[READ_ONLY].number;
    char secret[LP_TOKEN_TEXT_SIZE];
    LP_TRY(lp_tokens_create(database, call->arguments[NAME].text, is_read_only, secret, err));
    lp_json_set_text(call->arena, call->result, "token", secret);
    lp_json_set_boolean(call->arena, call->result, "read_only", is_read_only);
    return LP_OK;
}

static lp_status list(lp_call *call, lp_database *database, lp_error *err)
{
    lp_arena *arena = call->arena;
    lp_token_list tokens = {0};
    LP_TRY(lp_tokens_list(database, &call->scratch, &tokens, err));
    lp_json *items = lp_json_set(arena, call->result, "tokens", lp_json_array(arena));
    for (size_t i = 0; i < tokens.count; i++) {
        lp_json *item = lp_json_push(arena, items, lp_json_object(arena));
        lp_json_set_text(arena, item, "name", tokens.items[i].name);
        lp_json_set_boolean(arena, item, "read_only", tokens.items[i].is_read_only);
        lp_result_set_time(arena, item, "created_at", tokens.items[i].created_ms);
    }
    return LP_OK;
}

static lp_status token(lp_call *call, lp_error *err)
{
    const int64_t action = call->arguments[ACTION].number;
    const char *name = call->arguments[NAME].text;
    lp_database *database;
    LP_TRY(check_usage(call->arguments, err));
    LP_TRY(lp_database_open(true, &database, err));
    lp_json_set_text(call->arena, call->result, "name", name);
    const lp_status status = action == CREATE ? create(call, database, err)
                             : action == LIST ? list(call, database, err)
                                              : lp_tokens_revoke(database, name, err);
    lp_database_close(database);
    return status;
}

const lp_operation lp_token_operation = {
    .name = "token",
    .summary = "Create, list or revoke the server's tokens",
    .description = "A token signs a person in to the dashboard, or a program in to REST. It is "
                   "printed once, and only its hash is kept, in the state folder. A running "
                   "server honours a new or a revoked token at once.",
    .examples =
        (const lp_example[]){
            {"create airflow", "A token that can do everything"},
            {"create prometheus --read-only", "One that can only look"},
            {"revoke airflow", "Shut its holder out"},
            {0},
        },
    .parameters = parameters,
    .columns = columns,
    .effect = LP_EFFECT_WRITES,
    .run = token,
};
