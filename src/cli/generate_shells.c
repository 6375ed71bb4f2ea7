/*
 * generate_shells.c: completions for bash, zsh and fish. Each offers the commands, their flags,
 * and for a value its choices, or paths, or nothing.
 */
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/generate.h"

static bool takes_path(const lp_parameter *parameter)
{
    static const char *const PATHS[] = {"FILE",    "DIR",     "FOLDER", "TABLE",
                                        "CATALOG", "STAGING", "PLAN",   "RESULTS"};
    for (size_t i = 0; i < LP_COUNT(PATHS) && parameter->placeholder; i++) {
        if (lp_starts_with(parameter->placeholder, PATHS[i])) {
            return true;
        }
    }
    return false;
}

/* Appends each of a list that may be NULL, with the separator before it. */
static void append_each(lp_buffer *out, char separator, const char *const *words)
{
    for (; words && *words; words++) {
        lp_buffer_format(out, "%c%s", separator, *words);
    }
}

static void append_names(lp_buffer *out, char separator, const lp_operation *command)
{
    lp_buffer_text(out, command->name);
    append_each(out, separator, command->aliases);
}

/* Text that stands within single quotes; the `special` characters get a backslash. */
static void append_quoted(lp_buffer *out, const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'') {
            lp_buffer_text(out, "'\\''");
        } else {
            lp_buffer_format(out, "%s%c", strchr(special, *text) ? "\\" : "", *text);
        }
    }
}

static void bash_parameters(const lp_operation *operation, lp_buffer *out)
{
    char spelling[LP_FLAG_SIZE];
    for (const lp_parameter *parameter = operation->parameters; parameter->name; parameter++) {
        if (parameter->positional) {
            lp_buffer_text(out, "        words+='");
        } else {
            lp_buffer_format(out, "        flags[%s]='", lp_flag_spelling(parameter, spelling));
        }
        if (!parameter->positional && parameter->type != LP_PARAMETER_FLAG) {
            lp_buffer_text(out, takes_path(parameter) ? "/" : " ");
        }
        append_each(out, ' ', parameter->choices);
        lp_buffer_text(out, "'\n");
    }
}

void lp_generate_bash(lp_buffer *out)
{
    lp_buffer_text(out, "_lakepack() {\n"
                        "    local word words='' commands='' typed=${COMP_WORDS[COMP_CWORD]}\n"
                        "    local previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
                        "    # For each flag that takes a value: its choices, or / for a path.\n"
                        "    local -A flags=([--help]='')\n");
    bash_parameters(&lp_global_options, out);
    lp_buffer_text(out, "    commands='help");
    for (size_t i = 0; lp_command_at(i); i++) {
        lp_buffer_format(out, " %s", lp_command_at(i)->name);
    }
    lp_buffer_text(out, "'\n"
                        "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
                        "      case $word in\n");
    for (size_t i = 0; lp_command_at(i); i++) {
        lp_buffer_text(out, "      ");
        append_names(out, '|', lp_command_at(i));
        lp_buffer_text(out, ")\n");
        bash_parameters(lp_command_at(i), out);
        lp_buffer_text(out, "        ;;\n");
    }
    lp_buffer_text(out, "      *) continue ;;\n"
                        "      esac\n"
                        "      commands=''\n"
                        "      break\n"
                        "    done\n"
                        "    # In --flag=value, the sign is a word of its own.\n"
                        "    [[ $typed == = ]] && typed=''\n"
                        "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
                        "    if [[ $previous == --* && ${flags[$previous]-} ]]; then\n"
                        "        words=${flags[$previous]#/}\n"
                        "    elif [[ $typed == -* ]]; then\n"
                        "        words=${!flags[*]}\n"
                        "    else\n"
                        "        words+=$commands\n"
                        "    fi\n"
                        "    [[ $words ]] && compopt +o default\n"
                        "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$typed\")\n"
                        "}\n"
                        "complete -o default -F _lakepack lakepack\n");
}

static void zsh_parameters(const lp_operation *operation, lp_buffer *out)
{
    char spelling[LP_FLAG_SIZE];
    for (const lp_parameter *parameter = operation->parameters; parameter->name; parameter++) {
        const bool has_value = parameter->type != LP_PARAMETER_FLAG;
        lp_buffer_text(out, "        '");
        if (!parameter->positional) {
            lp_buffer_format(out, "%s%s[", lp_flag_spelling(parameter, spelling),
                             has_value ? "=" : "");
            append_quoted(out, parameter->help, "\\[]");
            lp_buffer_byte(out, ']');
        }
        if (parameter->choices) {
            lp_buffer_format(out, ":%s:(", parameter->name);
            append_each(out, ' ', parameter->choices);
            lp_buffer_byte(out, ')');
        } else if (has_value) {
            lp_buffer_format(out, ":%s:%s", parameter->name,
                             takes_path(parameter) ? "_files" : " ");
        }
        lp_buffer_text(out, "'\n");
    }
}

void lp_generate_zsh(lp_buffer *out)
{
    lp_buffer_text(out, "#compdef lakepack\n"
                        "_lakepack() {\n"
                        "    local context state state_descr line\n"
                        "    local -A opt_args\n"
                        "    local -a own common=(\n"
                        "        '--help[Show help]'\n");
    zsh_parameters(&lp_global_options, out);
    lp_buffer_text(out, "    ) subcommands=(\n");
    for (size_t i = 0; lp_command_at(i); i++) {
        lp_buffer_format(out, "        '%s:", lp_command_at(i)->name);
        append_quoted(out, lp_command_at(i)->summary, "\\");
        lp_buffer_text(out, "'\n");
    }
    lp_buffer_text(out, "    )\n"
                        "    _arguments $common ': :->command' '*:: :->rest' && return\n"
                        "    [[ $state == rest ]] || { _describe command subcommands; return }\n"
                        "    case $words[1] in\n");
    for (size_t i = 0; lp_command_at(i); i++) {
        lp_buffer_text(out, "    ");
        append_names(out, '|', lp_command_at(i));
        lp_buffer_text(out, ") own=(\n");
        zsh_parameters(lp_command_at(i), out);
        lp_buffer_text(out, "    ) ;;\n");
    }
    lp_buffer_text(out, "    esac\n"
                        "    _arguments $common $own\n"
                        "}\n"
                        "# The file may be loaded from $fpath, or sourced.\n"
                        "if [[ $funcstack[1] == _lakepack ]]; then\n"
                        "    _lakepack \"$@\"\n"
                        "else\n"
                        "    compdef _lakepack lakepack\n"
                        "fi\n");
}

static void fish_parameter(const lp_operation *operation, const lp_parameter *parameter,
                           lp_buffer *out)
{
    char spelling[LP_FLAG_SIZE];
    lp_buffer_text(out, "complete -c lakepack");
    if (operation != &lp_global_options) {
        lp_buffer_text(out, " -n '__fish_seen_subcommand_from ");
        append_names(out, ' ', operation);
        lp_buffer_byte(out, '\'');
    }
    if (!parameter->positional) {
        lp_buffer_format(out, " -l %s", lp_flag_spelling(parameter, spelling) + strlen("--"));
    }
    if (parameter->type != LP_PARAMETER_FLAG) {
        lp_buffer_text(out, takes_path(parameter) ? " -r -F" : " -x");
    }
    if (parameter->choices) {
        lp_buffer_text(out, " -a '");
        append_each(out, ' ', parameter->choices);
        lp_buffer_byte(out, '\'');
    }
    lp_buffer_text(out, " -d '");
    append_quoted(out, parameter->help, "\\");
    lp_buffer_text(out, "'\n");
}

static void fish_parameters(const lp_operation *operation, lp_buffer *out)
{
    for (const lp_parameter *parameter = operation->parameters; parameter->name; parameter++) {
        if (!parameter->positional || parameter->choices) {
            fish_parameter(operation, parameter, out);
        }
    }
}

void lp_generate_fish(lp_buffer *out)
{
    lp_buffer_text(out, "complete -c lakepack -l help -d 'Show help'\n");
    fish_parameters(&lp_global_options, out);
    for (size_t i = 0; lp_command_at(i); i++) {
        const lp_operation *command = lp_command_at(i);
        lp_buffer_format(out, "complete -c lakepack -n __fish_use_subcommand -f -a %s -d '",
                         command->name);
        append_quoted(out, command->summary, "\\");
        lp_buffer_text(out, "'\n");
        fish_parameters(command, out);
    }
}
