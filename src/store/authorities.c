#include "store/authorities.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static const char *found;

static void find(void)
{
    static const char *const USUAL_FILES[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Red Hat, Fedora, Amazon Linux */
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* their older name */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem",
        NULL,
    };
    const char *chosen = getenv("SSL_CERT_FILE");
    found = chosen && chosen[0] ? chosen : NULL;
    for (const char *const *file = USUAL_FILES; *file && !found; file++) {
        found = access(*file, R_OK) == 0 ? *file : NULL;
    }
}

const char *lp_system_authorities(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find);
    return found;
}
