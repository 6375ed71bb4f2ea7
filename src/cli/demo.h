/*
 * demo.h: `lakepack demo`, which stands above the operations since it may run the server.
 */
#pragma once

#include "ops/operation.h"

extern const lp_operation lp_demo_operation;
