#pragma once

/* "0.1.0" */
const char *lp_version(void);

/* "lakepack version 0.1.0 (build HASH)", the form that parquet-java can parse. */
const char *lp_version_long(void);
