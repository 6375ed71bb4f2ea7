/*
 * cli.h: the command line, from arguments to exit code.
 */
#pragma once

#include "store/store.h"

/*
 * Runs one command, and returns the process's exit code. `wrap_store`, unless NULL, may put a store
 * of its own around the real one. The wrapper then owns that store, and is destroyed in its place.
 */
int lp_cli_main(int argc, char **argv, lp_store *(*wrap_store)(lp_store *));
