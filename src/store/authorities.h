/*
 * authorities.h: the certificate authorities that this machine trusts. libcurl knows only where the
 * distribution that built it keeps them, and a wheel takes libcurl to others.
 */
#pragma once

/* $SSL_CERT_FILE, else the distribution's PEM file. NULL if there is none. */
const char *lp_system_authorities(void);
