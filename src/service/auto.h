/*
 * auto.h: the command that runs one pass of the schedule.
 */
#pragma once

#include "ops/operation.h"

extern const lp_operation lp_auto_operation;
