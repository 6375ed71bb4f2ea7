#include "cli/help.h"

#include "cli/arguments.h"
#include "cli/commands.h"

enum { HELP_COLUMN = 26 };

const char *const lp_help_exit_codes[] = {
    "Done, or nothing to do",
    "Failed; the table has the rows it had",
    "Wrong usage",
    "Refused as unsafe or unsupported; nothing changed",
    "Lost to a concurrent writer; safe to run again",
    "The commit's outcome is unknown; nothing was deleted",
    NULL,
};

static void heading(lp_screen *screen, const char *title)
{
    lp_screen_newline(screen);
    lp_screen_line(screen, "%s:", title);
}

static void entry(lp_screen *screen, const char *term, const char *meaning)
{
    lp_screen_print(screen, "  %-*s", HELP_COLUMN - 2, term);
    if (strlen(term) + 4 > HELP_COLUMN) {
        lp_screen_newline(screen);
        lp_screen_print(screen, "%*s", HELP_COLUMN, "");
    }
    lp_screen_paragraph(screen, HELP_COLUMN, meaning);
}

void lp_help_term(const lp_parameter *parameter, lp_buffer *out)
{
    char spelling[LP_FLAG_SIZE];
    lp_buffer_text(out, lp_flag_spelling(parameter, spelling));
    for (size_t i = 0; parameter->choices && parameter->choices[i]; i++) {
        lp_buffer_format(out, "%c%s", i ? '|' : ' ', parameter->choices[i]);
    }
    if (parameter->placeholder && !parameter->positional) {
        lp_buffer_format(out, " %s", parameter->placeholder);
    }
}

void lp_help_meaning(const lp_parameter *parameter, lp_buffer *out)
{
    lp_buffer_text(out, parameter->help);
    const char *usual =
        parameter->default_value ? parameter->default_value : parameter->default_rule;
    if (usual) {
        lp_buffer_format(out, " (default: %s)", usual);
    }
}

void lp_help_usage(const lp_operation *operation, lp_buffer *out)
{
    lp_buffer_format(out, "lakepack %s", operation->name);
    for (const lp_parameter *parameter = operation->parameters; parameter->name; parameter++) {
        if (parameter->positional) {
            lp_buffer_format(out, parameter->required ? " %s" : " [%s]", parameter->placeholder);
        }
    }
    lp_buffer_text(out, " [OPTIONS]");
}

static void print_parameter(const lp_parameter *parameter, lp_screen *screen)
{
    lp_buffer term = {0};
    lp_buffer meaning = {0};
    lp_help_term(parameter, &term);
    lp_help_meaning(parameter, &meaning);
    entry(screen, lp_buffer_string(&term), lp_buffer_string(&meaning));
    lp_buffer_release(&term);
    lp_buffer_release(&meaning);
}

static void print_parameters(const lp_operation *operation, const char *title, lp_screen *screen)
{
    heading(screen, title);
    for (const lp_parameter *parameter = operation->parameters; parameter->name; parameter++) {
        print_parameter(parameter, screen);
    }
}

static void print_global_options(lp_screen *screen)
{
    print_parameters(&lp_global_options, "Options of every command", screen);
    entry(screen, "-h, --help", "Show help");
}

static void print_example(const lp_operation *operation, const lp_example *example,
                          lp_screen *screen)
{
    lp_screen_line(screen, "  # %s", example->purpose);
    lp_screen_line(screen, "  lakepack %s%s%s", operation->name, example->arguments[0] ? " " : "",
                   example->arguments);
}

static void print_program(lp_screen *screen)
{
    lp_screen_line(screen, "lakepack " LP_HELP_PURPOSE ".");
    lp_screen_newline(screen);
    lp_screen_line(screen, "Usage: lakepack COMMAND [ARGUMENTS] [OPTIONS]");
    heading(screen, "Commands");
    for (size_t i = 0; lp_command_at(i); i++) {
        entry(screen, lp_command_at(i)->name, lp_command_at(i)->summary);
    }
    print_global_options(screen);
    entry(screen, "--version", "Show the program's version");
    heading(screen, "Examples");
    for (size_t i = 0; lp_command_at(i); i++) {
        print_example(lp_command_at(i), &lp_command_at(i)->examples[0], screen);
    }
    heading(screen, "Exit codes");
    for (int code = 0; lp_help_exit_codes[code]; code++) {
        lp_screen_line(screen, "  %d  %s", code, lp_help_exit_codes[code]);
    }
    lp_screen_newline(screen);
    lp_screen_line(screen, "'lakepack COMMAND --help' describes a command.");
}

static void print_usage(const lp_operation *operation, lp_screen *screen)
{
    lp_buffer usage = {0};
    lp_help_usage(operation, &usage);
    lp_screen_line(screen, "Usage: %s", lp_buffer_string(&usage));
    lp_buffer_release(&usage);
    for (const char *const *alias = operation->aliases; alias && *alias; alias++) {
        lp_screen_line(screen, "Alias: lakepack %s", *alias);
    }
}

void lp_help_print(const lp_operation *operation, lp_screen *screen)
{
    if (!operation) {
        print_program(screen);
        return;
    }
    print_usage(operation, screen);
    lp_screen_newline(screen);
    lp_screen_paragraph(screen, 0, operation->description);
    print_parameters(operation, "Arguments and options", screen);
    print_global_options(screen);
    heading(screen, "Examples");
    for (const lp_example *example = operation->examples; example->arguments; example++) {
        print_example(operation, example, screen);
    }
    heading(screen, "Keys of --json");
    for (const lp_result_column *column = operation->columns; column->name; column++) {
        entry(screen, column->name, column->help);
    }
}
