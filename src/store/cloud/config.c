#include "store/cloud/config.h"

#include "base/os_folder.h"
#include "store/cloud/signin/login.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    DEFAULT_TIMEOUT_MS = 30000,
    DEFAULT_RETRIES = 6,
    DEFAULT_RETRY_TIMEOUT_MS = 180000,
    MAX_RETRIES = 100,
    DEFAULT_CONNECTIONS = 128,
    MAX_CONNECTIONS = 1024,
    CACHE_SHARE_OF_BUDGET = 16
};
#define DEFAULT_CACHE_SIZE (32 * MIB)
#define DEFAULT_CACHE_FOLDER_SIZE GIB
#define DEFAULT_PART_SIZE (8 * MIB)
#define LEAST_S3_PART_SIZE (5 * MIB)
#define RESUMABLE_PART_UNIT (256 * KIB)

static lks_status read_options(option_set *options, const lks_store_options *given,
                               lks_error *error)
{
    for (size_t i = 0; i < given->storage_option_count; i++) {
        const lks_key_value *pair = &given->storage_options[i];
        if (!pair->key)
            return FAIL(error, LKS_ERROR_ARGUMENT, "a storage option has no key");
        option_id which;
        TRY(option_find(options->kind, pair->key, &which, error));
        if (which == OPTION_COUNT)
            continue;
        options->values[which] = NULL; /* the last one counts */
        TRY(option_offer(options, which, pair->value, error));
    }
    return LKS_OK;
}

/* For credentials that were simply given, and that no login has named yet. */
static lks_status name_credentials(remote_config *config, bool were_in_options, lks_error *error)
{
    option_set *options = &config->options;
    const char *const *values = options->values;
    const char *what = values[OPTION_QUERY]
                           ? "signature"
                           : (values[OPTION_BEARER_TOKEN] ? "token" : "account key");
    const char *origin =
        config->uri.query ? "URI" : (were_in_options ? "storage options" : "environment");
    login *given;
    TRY(login_new(options, NULL, arena_format(&options->memory, "the %s from the %s", what, origin),
                  "", &given, error));
    config->place.login = given;
    return LKS_OK;
}

static lks_status find_endpoint(remote_config *config, lks_error *error)
{
    option_set *options = &config->options;
    bool is_anonymous = false, allow_http = true;
    TRY(option_flag(options, OPTION_ANONYMOUS, &is_anonymous, error));
    TRY(option_flag(options, OPTION_ALLOW_HTTP, &allow_http, error));

    static const service *const services[] = {[SERVICE_WEB] = &web_service,
                                              [SERVICE_S3] = &s3_service,
                                              [SERVICE_AZURE] = &azure_service,
                                              [SERVICE_GOOGLE] = &google_service};
    const service *kind = services[options->kind];
    bool were_in_options =
        options_have_credentials(options) || options->values[OPTION_CONNECTION_STRING];
    config->place = (endpoint){kind, "https", .base = "", .container = config->uri.container};
    bool needs_credentials = !is_anonymous && !config->get_credentials;
    TRY(kind->configure(&config->uri, needs_credentials, options, &config->place, error));
    if (is_anonymous) {
        memset((void *)options->values, 0, CREDENTIAL_COUNT * sizeof(const char *));
        options->values[OPTION_QUERY] = config->uri.query;
        config->get_credentials = NULL;
    }
    if (!allow_http && strcmp(config->place.scheme, "https") != 0)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the server is not HTTPS, and allow_http is false");
    if (options->lacks_memory)
        return FAIL_MEMORY(error);
    bool needs_name =
        !config->place.login && !config->get_credentials && options_have_credentials(options);
    return needs_name ? name_credentials(config, were_in_options, error) : LKS_OK;
}

const char *remote_config_proxy(const remote_config *config, const char *host)
{
    const char *named = config->options.values[OPTION_PROXY];
    return !named && host && host_is_loopback(host) ? "" : named; /* a proxy has another loopback */
}

static lks_status read_network_options(remote_config *config, lks_error *error)
{
    const option_set *options = &config->options;
    TRY(option_offer_variable(&config->options, OPTION_CA_FILE, "SSL_CERT_FILE", error));

    TRY(option_flag(options, OPTION_VERIFY_TLS, &config->verify_tls, error));
    TRY(option_duration(options, OPTION_TIMEOUT, &config->timeout_ms, error));
    TRY(option_count(options, OPTION_RETRIES, 0, MAX_RETRIES, &config->retries, error));
    config->retry_timeout_ms = options->values[OPTION_RETRIES] ? 0 : DEFAULT_RETRY_TIMEOUT_MS;
    TRY(option_duration(options, OPTION_RETRY_TIMEOUT, &config->retry_timeout_ms, error));
    return option_count(options, OPTION_CONNECTIONS, 1, MAX_CONNECTIONS, &config->connections,
                        error);
}

static lks_status read_upload_options(remote_config *config, lks_error *error)
{
    const option_set *options = &config->options;
    TRY(option_flag(options, OPTION_SINGLE_WRITER, &config->has_single_writer, error));
    config->has_single_writer &= options->kind == SERVICE_S3; /* the others always exclude */
    TRY(option_size(options, OPTION_PART_SIZE, &config->part_size, error));
    size_t least = options->kind == SERVICE_S3 ? LEAST_S3_PART_SIZE : KIB;
    if (config->part_size < least || config->part_size > GIB)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "the storage option \"part_size\" must be from %zu bytes to 1GiB", least);
    if (options->kind == SERVICE_GOOGLE)
        config->part_size = round_up(config->part_size, RESUMABLE_PART_UNIT);
    return LKS_OK;
}

static lks_status read_cache_options(remote_config *config, lks_error *error)
{
    option_set *options = &config->options;
    TRY(option_offer_variable(options, OPTION_CACHE_FOLDER, "LAKESIFT_CACHE_FOLDER", error));
    TRY(option_size(options, OPTION_CACHE_SIZE, &config->cache_size, error));
    TRY(option_size(options, OPTION_CACHE_FOLDER_SIZE, &config->cache_folder_size, error));
    const char *parent = options->values[OPTION_CACHE_FOLDER];
    /* What only a key can read must not lie on the disk without it. */
    if (!parent || config->cache_folder_size == 0 || options->values[OPTION_CUSTOMER_KEY])
        return LKS_OK;
    return error_prefix(error,
                        os_private_folder(parent, &options->memory, &config->cache_folder, error),
                        "the cache folder");
}

static uint64_t hash_text(const char *text)
{
    return text ? XXH3_64bits(text, strlen(text)) : 0;
}

/* A web server may choose what it serves by the query or the user. */
static lks_status name_identity(remote_config *config, lks_error *error)
{
    const endpoint *place = &config->place;
    uint64_t choice = 0;
    if (config->uri.kind == SERVICE_WEB)
        choice = hash_text(config->options.values[OPTION_QUERY]) ^ hash_text(config->uri.user);
    config->identity = arena_format(&config->options.memory, "%s://%s%s/%s %" PRIx64, place->scheme,
                                    place->host ? place->host : aws_domain(place->region),
                                    place->base, place->container ? place->container : "", choice);
    TRY_ALLOC(config->identity, error);
    return LKS_OK;
}

lks_status remote_config_load(remote_config *config, const char *uri,
                              const lks_store_options *options, lks_error *error)
{
    lks_context *context = options->context;
    *config = (remote_config){
        .get_credentials = options->get_credentials,
        .credentials_argument = options->credentials_argument,
        .context = context ? context_retain(context) : NULL,
        .verify_tls = true,
        .timeout_ms = DEFAULT_TIMEOUT_MS,
        .retries = DEFAULT_RETRIES,
        .connections = DEFAULT_CONNECTIONS,
        .part_size = DEFAULT_PART_SIZE,
        .cache_size = DEFAULT_CACHE_SIZE,
        .cache_folder_size = DEFAULT_CACHE_FOLDER_SIZE,
    };
    if (context)
        config->cache_size =
            MIN(DEFAULT_CACHE_SIZE, memory_budget(context->memory) / CACHE_SHARE_OF_BUDGET);

    TRY(address_parse(uri, URI_AS_TYPED, &config->options.memory, &config->uri, error));
    config->options.kind = config->uri.kind;
    TRY(read_options(&config->options, options, error));
    TRY(find_endpoint(config, error));
    TRY(read_network_options(config, error));
    TRY(read_upload_options(config, error));
    TRY(read_cache_options(config, error));
    return name_identity(config, error);
}

void remote_config_free(remote_config *config)
{
    arena_free(&config->options.memory);
    lks_context_close(config->context);
    config->context = NULL;
}
