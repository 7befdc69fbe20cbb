#include "base/certificates.h"

#include "base/environment.h"
#include "base/file.h"

#include <openssl/x509.h>
#include <stdlib.h>

static const char *system_file(void)
{
    static const char *const places[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* Red Hat, Amazon Linux */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem",
    };
    for (size_t i = 0; i < COUNT(places); i++) {
        if (path_exists(places[i]))
            return places[i];
    }
    return NULL;
}

void certificates_trust_system(CURL *handle)
{
    const char *file = environment_value("SSL_CERT_FILE"),
               *folder = environment_value("SSL_CERT_DIR");
    file = file ? file : system_file();
    folder = folder ? folder : "/etc/ssl/certs";
    curl_easy_setopt(handle, CURLOPT_CAINFO, file);
    curl_easy_setopt(handle, CURLOPT_CAPATH, folder);
    curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO, file);
    curl_easy_setopt(handle, CURLOPT_PROXY_CAPATH, folder);
}

const char *certificates_file_for_openssl(void)
{
    bool finds_them = environment_value("SSL_CERT_FILE") || environment_value("SSL_CERT_DIR") ||
                      path_exists(X509_get_default_cert_dir());
    return finds_them ? NULL : system_file();
}
