/*
 * demo_lake.h: a sample lake, with tables in good health and in bad, and a server on it.
 */
#pragma once

#include "server/serve.h"

/*
 * Fills an empty local folder with a warehouse and a state folder, which becomes this process's.
 * Then prints a signed-in link, and serves until the session is cancelled.
 */
lp_status lp_demo_lake_serve(const lp_session *session, const char *folder,
                             const lp_http_settings *http, lp_error *err);
