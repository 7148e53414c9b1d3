#include "store/cloud/transfer.h"

#include "base/os_folder.h"

enum { MAX_CONNECT_MS = 10000 };

#define SET(name, value) (is_set &= TRANSFER_SET(self, name, value))

/* A libcurl that was built for another distribution, as a wheel's is, looks in the wrong place. */
static const char *system_authorities(const char *expected)
{
    const char *places[] = {expected,
                            "/etc/ssl/certs/ca-certificates.crt",
                            "/etc/pki/tls/certs/ca-bundle.crt",
                            "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                            "/etc/ssl/ca-bundle.pem",
                            "/etc/ssl/cert.pem"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (os_measure_file(places[i], &(uint64_t){0}, &(int64_t){0}))
            return places[i];
    }
    return expected;
}

static bool set_trust(transfer *self, const remote_config *config)
{
    char *bundle = NULL;
    bool is_set = true;
    SET(CURLOPT_SSL_VERIFYPEER, config->verify_tls ? 1L : 0L);
    SET(CURLOPT_SSL_VERIFYHOST, config->verify_tls ? 2L : 0L);
    if (config->options.values[OPTION_CA_FILE])
        SET(CURLOPT_CAINFO, config->options.values[OPTION_CA_FILE]);
#if LIBCURL_VERSION_NUM >= 0x075400
    (void)LIB(curl_easy_getinfo)(self->handle, CURLINFO_CAINFO, &bundle);
#endif
    if (bundle && !config->options.values[OPTION_CA_FILE])
        SET(CURLOPT_CAINFO, system_authorities(bundle));
    /* With a folder of certificates as well, libcurl parses the bundle anew for each connection. */
    if (bundle || config->options.values[OPTION_CA_FILE])
        (void)LIB(curl_easy_setopt)(self->handle, CURLOPT_CAPATH, NULL);
    return is_set;
}

bool transfer_set_network(transfer *self, const remote_config *config, const char *proxy)
{
    bool is_set = set_trust(self, config);
    SET(CURLOPT_NOSIGNAL, 1L); /* the thread blocks them all, SIGPIPE too */
    SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1); /* a connection for each request */
    SET(CURLOPT_CONNECTTIMEOUT_MS, (long)MIN(config->timeout_ms, MAX_CONNECT_MS));
    SET(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    if (proxy)
        SET(CURLOPT_PROXY, proxy);
    if (proxy && *proxy)
        SET(CURLOPT_NOPROXY, "");
    return is_set;
}

static bool add_header(transfer *self, char *line)
{
    if (!line)
        return false;
    line[strcspn(line, "\r\n")] = '\0'; /* whatever a token holds, it stays one header */
    struct curl_slist *longer = LIB(curl_slist_append)(self->headers, line);
    self->headers = longer ? longer : self->headers;
    return longer != NULL;
}

static size_t read_body(char *into, size_t one, size_t size, void *file)
{
    return fread(into, one, size, file);
}

static int seek_body(void *file, curl_off_t offset, int origin)
{
    return fseek(file, (long)offset, origin) == 0 ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

static bool set_body(transfer *self, const http_request *request)
{
    bool is_set = true;
    SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_size);
    if (!request->body_file)
        return SET(CURLOPT_POSTFIELDS, request->body);
    SET(CURLOPT_POST, 1L);
    SET(CURLOPT_READFUNCTION, read_body);
    SET(CURLOPT_READDATA, request->body_file);
    SET(CURLOPT_SEEKFUNCTION, seek_body);
    SET(CURLOPT_SEEKDATA, request->body_file);
    return is_set && seek_body(request->body_file, 0, SEEK_SET) == CURL_SEEKFUNC_OK;
}

bool transfer_set_request(transfer *self, const http_request *request, arena *scratch)
{
    bool is_set = add_header(self, (char[]){"Expect:"}); /* which would cost a round trip */
    for (size_t i = 0; i < request->headers.count; i++) {
        const lks_key_value *header = &request->headers.items[i];
        is_set &= add_header(self, arena_format(scratch, "%s: %s", header->key, header->value));
    }
    SET(CURLOPT_HTTPHEADER, self->headers);
    SET(CURLOPT_USERAGENT, "lakesift/" LKS_VERSION);
    SET(CURLOPT_URL, request->url);
    SET(CURLOPT_CUSTOMREQUEST, request->method);
    if (strcmp(request->method, "HEAD") == 0)
        SET(CURLOPT_NOBODY, 1L);
    return is_set && (!request->body || set_body(self, request));
}

void transfer_free(transfer *self)
{
    LIB(curl_easy_cleanup)(self->handle);
    LIB(curl_slist_free_all)(self->headers);
}

/* libcurl's longer messages are left out, since they may quote the URL and its signature. */
lks_status transfer_explain(CURLcode result, const char *host, const char *source, lks_error *error)
{
    const char *cause = LIB(curl_easy_strerror)(result);
    switch (result) {
    case CURLE_OUT_OF_MEMORY:
    case CURLE_WRITE_ERROR:
        return FAIL_MEMORY(error);
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return FAIL(error, LKS_ERROR_IO,
                    "the certificate of %s cannot be verified (%s); name its authority in the "
                    "storage option ca_file",
                    host, cause);
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_TOO_MANY_REDIRECTS:
    case CURLE_NOT_BUILT_IN:
        return FAIL(error, LKS_ERROR_IO, "the URL or a redirect from %s cannot be followed (%s)",
                    host, cause);
    case CURLE_READ_ERROR:
        return FAIL(error, LKS_ERROR_IO, "the upload's temporary file cannot be read back");
    case CURLE_WEIRD_SERVER_REPLY:
        return FAIL(error, LKS_ERROR_IO, "the reply of %s is not valid HTTP", host);
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_CONNECT:
    case CURLE_SSL_CONNECT_ERROR:
        return FAIL(error, LKS_ERROR_UNAVAILABLE,
                    "cannot reach %s (%s); check the %s, the network and any proxy", host, cause,
                    source);
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_ABORTED_BY_CALLBACK:
        return FAIL(error, LKS_ERROR_UNAVAILABLE, "the request to %s timed out", host);
    default:
        return FAIL(error, LKS_ERROR_UNAVAILABLE, "the connection to %s broke (%s)", host, cause);
    }
}
