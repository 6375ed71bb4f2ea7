#include "cli/arguments.h"

#include <stdio.h>

#include "base/suggest.h"
#include "cli/commands.h"
#include "store/commit_safety.h"

static const lp_parameter global_parameters[] = {
    [LP_GLOBAL_CATALOG] =
        {.name = "catalog",
         .type = LP_PARAMETER_TEXT,
         .placeholder = "CATALOG",
         .help = "A configured name, a folder, or a URI such as sqlite:///catalog.db"},
    [LP_GLOBAL_CONFIG] = {.name = "config",
                          .type = LP_PARAMETER_TEXT,
                          .placeholder = "FILE",
                          .help = "The YAML file of catalogs and storage settings",
                          .default_rule = "$XDG_CONFIG_HOME/lakepack/config.yaml"},
    [LP_GLOBAL_JSON] = {.name = "json",
                        .type = LP_PARAMETER_FLAG,
                        .help = "Print one JSON object, for a failure too"},
    [LP_GLOBAL_QUIET] = {.name = "quiet",
                         .type = LP_PARAMETER_FLAG,
                         .help = "Show no progress, no warnings and no report of changes"},
    [LP_GLOBAL_THREADS] = {.name = "threads",
                           .type = LP_PARAMETER_INTEGER,
                           .placeholder = "N",
                           .help = "Threads that compute",
                           .default_rule = "one for each processor",
                           .minimum = 1,
                           .maximum = 1024},
    [LP_GLOBAL_MEMORY] = {.name = "memory",
                          .type = LP_PARAMETER_SIZE,
                          .placeholder = "SIZE",
                          .help = "The most memory to use",
                          .default_value = "1GB",
                          .minimum = LP_MB},
    [LP_GLOBAL_SPILL_DIR] = {.name = "spill_dir",
                             .type = LP_PARAMETER_TEXT,
                             .placeholder = "DIR",
                             .help = "The folder for what does not fit in memory",
                             .default_rule = "$TMPDIR, else /tmp"},
    [LP_GLOBAL_COMMIT_SAFETY] = {.name = "commit_safety",
                                 .type = LP_PARAMETER_CHOICE,
                                 .help = "How others write a Delta or version-hint table on S3",
                                 .choices = (const char *const[]){LP_CONDITIONAL_WRITERS,
                                                                  LP_SOLE_WRITER, NULL}},
    [LP_GLOBAL_JSON_PROGRESS] = {.name = "json_progress",
                                 .type = LP_PARAMETER_FLAG,
                                 .help = "Write progress to standard error as JSON lines"},
    {0},
};

const lp_operation lp_global_options = {.name = "lakepack", .parameters = global_parameters};

typedef struct {
    char **next; /* the arguments not yet read, ending with NULL */
    bool past_flags;
    lp_command_line *line;
} parser;

const char *lp_flag_spelling(const lp_parameter *parameter, char text[LP_FLAG_SIZE])
{
    if (parameter->positional) {
        return parameter->placeholder;
    }
    snprintf(text, LP_FLAG_SIZE, "--%s", parameter->name);
    for (char *at = text; (at = strchr(at, '_'));) {
        *at = '-';
    }
    return text;
}

static const lp_parameter *find_flag(const lp_operation *operation, const char *typed)
{
    char spelling[LP_FLAG_SIZE];
    for (const lp_parameter *it = operation ? operation->parameters : NULL; it && it->name; it++) {
        if (!it->positional && strcmp(lp_flag_spelling(it, spelling), typed) == 0) {
            return it;
        }
    }
    return NULL;
}

static lp_status unknown(const char *what, const char *typed, const char *nearest, lp_error *err)
{
    return nearest
               ? lp_fail(err, LP_USAGE, "unknown %s '%s'; did you mean '%s'?", what, typed, nearest)
               : lp_fail(err, LP_USAGE, "unknown %s '%s'", what, typed);
}

static lp_status unknown_flag(const lp_operation *operation, const char *typed, lp_error *err)
{
    char spellings[2 * LP_MAX_PARAMETERS][LP_FLAG_SIZE];
    const char *flags[2 * LP_MAX_PARAMETERS + 1] = {"--help"};
    size_t count = 1;
    const lp_operation *owners[] = {&lp_global_options, operation};
    for (size_t i = 0; i < LP_COUNT(owners) && owners[i]; i++) {
        for (const lp_parameter *it = owners[i]->parameters; it->name; it++) {
            if (!it->positional) {
                flags[count] = lp_flag_spelling(it, spellings[count - 1]);
                count++;
            }
        }
    }
    return unknown("option", typed, lp_suggest(typed, flags, count), err);
}

static lp_status unknown_command(const char *typed, lp_error *err)
{
    const char *names[64] = {"help"};
    size_t count = 1;
    for (size_t i = 0; lp_command_at(i) && count < LP_COUNT(names); i++) {
        names[count++] = lp_command_at(i)->name;
    }
    return unknown("command", typed, lp_suggest(typed, names, count), err);
}

static lp_status set(lp_request *request, const lp_parameter *parameter, const char *value,
                     lp_error *err)
{
    char spelling[LP_FLAG_SIZE];
    if (!value) {
        return lp_fail(err, LP_USAGE, "%s needs a value", lp_flag_spelling(parameter, spelling));
    }
    if (lp_request_set(request, parameter->name, value, err) != LP_OK) {
        return lp_fail(err, LP_USAGE, "%s: %s", lp_flag_spelling(parameter, spelling),
                       err->message);
    }
    return LP_OK;
}

/* What looks like another flag is no value: `--where --dry-run` must not run for real. */
static const char *take_value(parser *in)
{
    return *in->next && !lp_starts_with(*in->next, "--") ? *in->next++ : NULL;
}

static lp_status read_flag(parser *in, const char *word, lp_error *err)
{
    char flag[LP_FLAG_SIZE];
    const size_t length = strcspn(word, "=");
    snprintf(flag, sizeof flag, "%.*s", (int)LP_MIN(length, sizeof flag), word);

    lp_request *request = &in->line->request;
    const lp_parameter *parameter = find_flag(request->operation, flag);
    if (!parameter) {
        parameter = find_flag(&lp_global_options, flag);
        if (!parameter) {
            return unknown_flag(request->operation, flag, err);
        }
        request = &in->line->globals;
    }
    if (word[length] == '=') {
        return set(request, parameter, word + length + 1, err);
    }
    return set(request, parameter, parameter->type == LP_PARAMETER_FLAG ? "true" : take_value(in),
               err);
}

static lp_status read_command(lp_command_line *line, const char *word, lp_error *err)
{
    if (strcmp(word, "help") == 0) {
        line->wish = LP_WANTS_HELP;
        return LP_OK;
    }
    const lp_operation *operation = lp_command_find(word);
    if (!operation) {
        return unknown_command(word, err);
    }
    lp_request_init(&line->request, operation);
    return LP_OK;
}

static lp_status read_positional(lp_request *request, const char *word, lp_error *err)
{
    const lp_parameter *parameters = request->operation->parameters;
    for (size_t i = 0; parameters[i].name; i++) {
        if (parameters[i].positional && !request->arguments[i].given) {
            return set(request, &parameters[i], word, err);
        }
    }
    return lp_fail(err, LP_USAGE, "unexpected argument '%s'", word);
}

static lp_status read_argument(parser *in, lp_error *err)
{
    const char *word = *in->next++;
    lp_command_line *line = in->line;
    const bool is_sql_comment = lp_starts_with(word, "--") && strpbrk(word, " \n") &&
                                strcspn(word, " \n") < strcspn(word, "=");
    if (in->past_flags || word[0] != '-' || word[1] == '\0' || is_sql_comment) {
        return line->request.operation ? read_positional(&line->request, word, err)
                                       : read_command(line, word, err);
    }
    if (strcmp(word, "--") == 0) {
        in->past_flags = true;
    } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        line->wish = LP_WANTS_HELP;
    } else if (strcmp(word, "--version") == 0 && !line->request.operation) {
        line->wish = LP_WANTS_VERSION;
    } else {
        const bool is_file =
            strcmp(word, "-f") == 0 && find_flag(line->request.operation, "--file");
        return read_flag(in, is_file ? "--file" : word, err);
    }
    return LP_OK;
}

static lp_status check_complete(const lp_command_line *line, lp_error *err)
{
    if (!line->request.operation) {
        return lp_fail(err, LP_USAGE, "no command was given");
    }
    const lp_parameter *missing = lp_request_missing(&line->request);
    char spelling[LP_FLAG_SIZE];
    return missing ? lp_fail(err, LP_USAGE, "%s needs a %s", line->request.operation->name,
                             lp_flag_spelling(missing, spelling))
                   : LP_OK;
}

lp_status lp_command_line_parse(int argc, char **argv, lp_command_line *out, lp_error *err)
{
    *out = (lp_command_line){0};
    lp_request_init(&out->globals, &lp_global_options);
    parser in = {.next = argv + (argc > 0), .line = out};
    lp_status status = LP_OK;
    while (*in.next) {
        lp_error later;
        const lp_status next = read_argument(&in, status == LP_OK ? err : &later);
        status = status == LP_OK ? next : status;
    }
    if (out->wish == LP_WANTS_HELP && out->request.operation) {
        return LP_OK; /* whoever asks for help has often got the rest wrong */
    }
    return status == LP_OK && out->wish == LP_WANTS_RUN ? check_complete(out, err) : status;
}
