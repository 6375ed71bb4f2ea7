/* shortages.h: see shortages.c. */
#pragma once

/* `setting` is the value of LAKEPACK_SHORTAGE. Call it before other threads start. */
void stage_shortage(const char *setting);
