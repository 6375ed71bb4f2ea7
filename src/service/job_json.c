#include "service/job_json.h"

#include "base/clock.h"
#include "ops/registry.h"
#include "ops/result.h"

enum { LONGEST_SUMMARY_LIST = 20 };

const char *lp_json_to_text(const lp_json *value, lp_arena *arena)
{
    lp_buffer text = {0};
    lp_error ignored;
    const bool is_whole = value && lp_json_write(value, LP_JSON_COMPACT, &text, &ignored) == LP_OK;
    const char *copy = is_whole ? lp_arena_copy(arena, lp_buffer_bytes(&text)) : NULL;
    lp_buffer_release(&text);
    return copy;
}

static lp_status set_parsed(lp_arena *arena, lp_json *object, const char *key, const char *text,
                            lp_error *err)
{
    lp_json *value;
    LP_TRY(lp_json_parse(lp_cursor_of_text(text ? text : "null"), arena, &value, err));
    lp_json_set(arena, object, key, value);
    return LP_OK;
}

static lp_json *describe_progress(const lp_job_record *job, lp_arena *arena)
{
    if (job->state != LP_QUEUE_RUNNING) {
        return lp_json_null(arena);
    }
    lp_json *progress = lp_json_object(arena);
    lp_json_set_text(arena, progress, "phase", job->phase ? job->phase : "starting");
    lp_json_set_integer(arena, progress, "bytes_done", LP_MAX(job->bytes_done, 0));
    lp_result_set_known(arena, progress, "bytes_total",
                        job->bytes_total > 0 ? job->bytes_total : LP_UNKNOWN);
    return progress;
}

static lp_json *describe_error(const lp_job_record *job, lp_arena *arena)
{
    if (!job->error_code) {
        return lp_json_null(arena);
    }
    lp_json *error = lp_json_object(arena);
    lp_json_set_text(arena, error, "code", job->error_code);
    lp_json_set_text(arena, error, "message", job->error_message);
    return error;
}

lp_status lp_job_to_json(const lp_job_record *job, lp_arena *arena, lp_json **out, lp_error *err)
{
    lp_json *json = *out = lp_json_object(arena);
    lp_json_set_integer(arena, json, "id", job->id);
    lp_json_set_text(arena, json, "table", job->table[0] ? job->table : NULL);
    lp_json_set_text(arena, json, "operation", job->operation);
    LP_TRY(set_parsed(arena, json, "arguments", job->arguments, err));
    lp_json_set_text(arena, json, "origin", job->is_scheduled ? "schedule" : "request");
    lp_json_set_text(arena, json, "state", lp_queue_state_name(job->state));
    lp_result_set_time(arena, json, "created_at", job->created_ms);
    lp_result_set_time(arena, json, "started_at", job->started_ms);
    lp_result_set_time(arena, json, "finished_at", job->finished_ms);
    lp_json_set(arena, json, "progress", describe_progress(job, arena));
    LP_TRY(set_parsed(arena, json, "result", job->result ? job->result : job->summary, err));
    lp_json_set(arena, json, "error", describe_error(job, arena));
    return lp_json_check(json, err);
}

lp_json *lp_job_arguments(const lp_request *request, lp_arena *arena)
{
    const lp_parameter *parameters = request->operation->parameters;
    lp_json *arguments = lp_json_object(arena);
    for (size_t i = 0; parameters[i].name; i++) {
        const lp_argument *argument = &request->arguments[i];
        if (argument->given && parameters[i].type == LP_PARAMETER_FLAG) {
            lp_json_set_boolean(arena, arguments, parameters[i].name, argument->number);
        } else if (argument->given) {
            lp_json_set_text(arena, arguments, parameters[i].name, argument->text);
        }
    }
    return arguments;
}

lp_status lp_job_to_request(const lp_job_record *job, lp_arena *arena, lp_request *out,
                            lp_error *err)
{
    const lp_operation *operation = lp_operation_find(job->operation);
    if (!operation) {
        return lp_fail(err, LP_REFUSED, "this lakepack has no operation %s", job->operation);
    }
    lp_json *arguments;
    LP_TRY(lp_json_parse(lp_cursor_of_text(job->arguments), arena, &arguments, err));
    lp_request_init(out, operation);
    for (size_t i = 0; arguments->kind == LP_JSON_OBJECT && i < lp_json_count(arguments); i++) {
        const lp_json_member *member = &arguments->members.items[i];
        const char *text = lp_json_as_text(member->value);
        text = text ? text : (member->value->boolean ? "true" : "false");
        LP_TRY_NOTE(lp_request_set(out, member->key, text, err), err, "in '%s'", member->key);
    }
    const lp_parameter *missing = lp_request_missing(out);
    return missing ? lp_fail(err, LP_USAGE, "the job lacks its '%s'", missing->name) : LP_OK;
}

lp_status lp_job_set_result(lp_job_record *job, const lp_json *result, lp_arena *arena,
                            lp_error *err)
{
    lp_json *summary = lp_json_object(arena);
    bool is_shortened = false;
    for (size_t i = 0; i < lp_json_count(result); i++) {
        const lp_json_member *member = &result->members.items[i];
        const bool is_long = member->value->kind == LP_JSON_ARRAY &&
                             lp_json_count(member->value) > LONGEST_SUMMARY_LIST;
        lp_json_set(arena, summary, member->key, is_long ? lp_json_null(arena) : member->value);
        is_shortened |= is_long;
    }
    LP_TRY_ALLOC(job->summary = lp_json_to_text(summary, arena), err);
    if (is_shortened && !job->is_scheduled) {
        LP_TRY_ALLOC(job->result = lp_json_to_text(result, arena), err);
    }
    return LP_OK;
}

void lp_job_end(lp_job_record *job, lp_status status, const lp_error *cause, lp_arena *arena)
{
    job->finished_ms = lp_clock_now_ms();
    job->state = LP_QUEUE_SUCCEEDED;
    if (status != LP_OK) {
        char text[LP_ERROR_TEXT_SIZE];
        const char *message = lp_arena_text(arena, lp_error_text(cause, text));
        job->state = status == LP_CANCELLED ? LP_QUEUE_CANCELLED : LP_QUEUE_FAILED;
        job->error_code = lp_status_code(status);
        job->error_message = message ? message : job->error_code;
    }
}
