/*
 * list_tables.h: the names of the configured catalogs' tables, a page at a time.
 */
#pragma once

#include "ops/operation.h"

extern const lp_operation lp_list_tables_operation;
