/* certificates.h: where this system keeps the certificate authorities that it trusts. libcurl and
 * OpenSSL know only the places of the distribution that they were built for, and the wheel and the
 * tarball carry them to others. */
#pragma once

#include <curl/curl.h>

/* Has `handle` trust the system's authorities, or those that SSL_CERT_FILE and SSL_CERT_DIR name.
 */
void certificates_trust_system(CURL *handle);

/* The system's file of authorities, or NULL if OpenSSL needs no help to find them. */
const char *certificates_file_for_openssl(void);
