/* Azure Blob Storage, which also serves Data Lake Storage accounts. */
#include "store/cloud/libraries.h"
#include "store/cloud/signin/login.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define API_VERSION "2023-11-03" /* `startFrom` needs 2023-05-03 */

/* The emulator's published account. */
#define DEVELOPMENT_STORAGE                                                                   \
    "AccountName=devstoreaccount1;BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;"      \
    "AccountKey=Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KB" \
    "HBeksoGMGw=="

/* The value of `key` in a connection string, or NULL. `pairs` has a NUL for each `;`. */
static const char *find_pair(char *pairs, size_t size, const char *key)
{
    size_t length = strlen(key);
    for (char *pair = pairs; pair < pairs + size; pair += strlen(pair) + 1) {
        const char *name = pair + strspn(pair, " \"'");
        if (strncasecmp(name, key, length) == 0 && name[length + strspn(name + length, " ")] == '=')
            return trim_spaces(strchr(name, '=') + 1);
    }
    return NULL;
}

static lks_status read_connection_string(const char *text, option_set *options, lks_error *error)
{
    if (strncasecmp(text, "UseDevelopmentStorage=true", strlen("UseDevelopmentStorage=true")) == 0)
        text = DEVELOPMENT_STORAGE;
    size_t size = strlen(text);
    char *pairs = arena_string(&options->memory, text);
    TRY_ALLOC(pairs, error);
    for (char *end = pairs; (end = strpbrk(end, ";\"'")); end++)
        *end = '\0';

    const char *account = find_pair(pairs, size, "AccountName");
    const char *url = find_pair(pairs, size, "BlobEndpoint");
    const char *protocol = find_pair(pairs, size, "DefaultEndpointsProtocol");
    const char *cloud = find_pair(pairs, size, "EndpointSuffix");
    if (!account && !url)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "the connection string has neither an AccountName nor a BlobEndpoint");
    if (!url) {
        url = arena_format(&options->memory, "%s://%s.blob.%s", protocol ? protocol : "https",
                           account, cloud ? cloud : "core.windows.net");
        TRY_ALLOC(url, error);
    }
    const char *blob = strstr(url, ".blob."), *host = strstr(url, "://");
    if (!account && blob && host && host < blob) { /* as the portal writes one for a SAS */
        account = arena_copy(&options->memory, host + 3, (size_t)(blob - host - 3));
        TRY_ALLOC(account, error);
    }
    TRY(option_offer(options, OPTION_ACCOUNT, account, error));
    TRY(option_offer(options, OPTION_ENDPOINT, url, error));
    TRY(option_offer(options, OPTION_ACCOUNT_KEY, find_pair(pairs, size, "AccountKey"), error));
    return option_offer(options, OPTION_QUERY, find_pair(pairs, size, "SharedAccessSignature"),
                        error);
}

static lks_status read_environment(option_set *found, lks_error *error)
{
    static const struct {
        option_id which;
        const char *name;
    } variables[] = {{OPTION_ACCOUNT, "AZURE_STORAGE_ACCOUNT_NAME"},
                     {OPTION_ACCOUNT, "AZURE_STORAGE_ACCOUNT"},
                     {OPTION_ENDPOINT, "AZURE_STORAGE_ENDPOINT"},
                     {OPTION_ACCOUNT_KEY, "AZURE_STORAGE_ACCOUNT_KEY"},
                     {OPTION_ACCOUNT_KEY, "AZURE_STORAGE_KEY"},
                     {OPTION_QUERY, "AZURE_STORAGE_SAS_TOKEN"},
                     {OPTION_BEARER_TOKEN, "AZURE_STORAGE_TOKEN"}};
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        TRY(option_offer_variable(found, variables[i].which, variables[i].name, error));
    return LKS_OK;
}

static bool names_other_account(const option_set *options, const char *account)
{
    const char *own = options->values[OPTION_ACCOUNT];
    return own && account && strcasecmp(own, account) != 0;
}

/* Takes what is missing from `found`, unless that is about another account or server. */
static lks_status adopt(option_set *options, const option_set *found, bool needs_credentials,
                        lks_error *error)
{
    const char *own_url = options->values[OPTION_ENDPOINT], *url = found->values[OPTION_ENDPOINT];
    bool same_account = options->values[OPTION_ACCOUNT] && found->values[OPTION_ACCOUNT];
    if (names_other_account(options, found->values[OPTION_ACCOUNT]) ||
        (!same_account && own_url && url && strcmp(own_url, url) != 0))
        return LKS_OK;
    if (needs_credentials && !options_have_credentials(options)) {
        for (size_t which = 0; which < CREDENTIAL_COUNT; which++)
            TRY(option_offer(options, (option_id)which, found->values[which], error));
    }
    TRY(option_offer(options, OPTION_ACCOUNT, found->values[OPTION_ACCOUNT], error));
    return option_offer(options, OPTION_ENDPOINT, url, error);
}

static lks_status adopt_environment(option_set *options, bool needs_credentials, lks_error *error)
{
    const char *text = getenv("AZURE_STORAGE_CONNECTION_STRING");
    option_set connection = {.kind = SERVICE_AZURE}, variables = {.kind = SERVICE_AZURE};
    lks_status status = read_environment(&variables, error);
    if (status == LKS_OK && text && *text)
        status = error_prefix(error, read_connection_string(text, &connection, error),
                              "AZURE_STORAGE_CONNECTION_STRING");
    if (status == LKS_OK)
        status = adopt(options, &connection, needs_credentials, error);
    if (status == LKS_OK)
        status = adopt(options, &variables, needs_credentials, error);
    arena_free(&connection.memory);
    arena_free(&variables.memory);
    return status;
}

static lks_status configure(const address *uri, bool needs_credentials, option_set *options,
                            endpoint *place, lks_error *error)
{
    const char *connection = options->values[OPTION_CONNECTION_STRING];
    if (connection)
        TRY(read_connection_string(connection, options, error));
    if (names_other_account(options, uri->account))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "the URI is in the account \"%s\", but the storage options are for \"%s\"",
                    uri->account, options->values[OPTION_ACCOUNT]);
    if (uri->query) {
        options->values[OPTION_QUERY] = uri->query;
        options->values[OPTION_ACCOUNT_KEY] = options->values[OPTION_BEARER_TOKEN] = NULL;
    }
    TRY(option_offer(options, OPTION_ACCOUNT, uri->account, error));
    if (!connection)
        TRY(adopt_environment(options, needs_credentials && !azure_login_is_named(options), error));
    TRY(option_offer(options, OPTION_ENDPOINT, uri->origin, error));

    const char *url = options->values[OPTION_ENDPOINT];
    place->account = options->values[OPTION_ACCOUNT];
    if (place->account ? !is_plain_name(place->account) || strchr(place->account, '.') : !url)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "which Azure account? Set AZURE_STORAGE_ACCOUNT_NAME, "
                    "AZURE_STORAGE_CONNECTION_STRING or the storage option account_name, or write "
                    "abfss://container@account.dfs.core.windows.net/path");
    if (!url)
        url = arena_format(&options->memory, "%s.blob.core.windows.net", place->account);
    TRY_ALLOC(url, error);
    TRY(endpoint_set_url(place, url, &options->memory, error));
    fields_add(&place->on_create, "x-ms-encryption-scope",
               options->values[OPTION_ENCRYPTION_SCOPE]);
    if (needs_credentials && !options_have_credentials(options))
        return azure_login_choose(options, place->host, &place->login, error);
    return LKS_OK;
}

static const char *http_date(int64_t now, arena *memory)
{
    static const char days[] = "SunMonTueWedThuFriSat";
    static const char months[] = "JanFebMarAprMayJunJulAugSepOctNovDec";
    struct tm utc = {0};
    LIB(OPENSSL_gmtime)(&(time_t){now}, &utc);
    return arena_format(memory, "%.3s, %02d %.3s %d %02d:%02d:%02d GMT",
                        days + 3 * (size_t)utc.tm_wday, utc.tm_mday,
                        months + 3 * (size_t)utc.tm_mon, utc.tm_year + 1900, utc.tm_hour,
                        utc.tm_min, utc.tm_sec);
}

/* The empty lines stand for headers that we never send. */
static const char *string_to_sign(const endpoint *place, const http_request *request,
                                  const char *path, arena *memory)
{
    const http_fields *headers = &request->headers;
    text_builder text = {0};
    text_format(&text, "%s\n\n\n", request->method);
    if (request->body_size > 0)
        text_format(&text, "%zu", request->body_size);
    text_format(&text, "\n\n%s\n\n\n%s\n%s\n\n%s\n", fields_get(headers, "content-type"),
                fields_get(headers, "if-match"), fields_get(headers, "if-none-match"),
                fields_get(headers, "range"));
    for (size_t i = 0; i < headers->count; i++) {
        if (strncmp(headers->items[i].key, "x-ms-", strlen("x-ms-")) == 0)
            text_format(&text, "%s:%s\n", headers->items[i].key, headers->items[i].value);
    }
    text_format(&text, "/%s%s", place->account, path);
    for (size_t i = 0; i < request->query.count; i++) {
        text_add_string(&text, "\n");
        for (const char *letter = request->query.items[i].key; *letter; letter++)
            text_add(&text, &(char){(char)tolower((unsigned char)*letter)}, 1);
        text_format(&text, ":%s", request->query.items[i].value);
    }
    return text_into_arena(&text, memory);
}

static lks_status add_shared_key(const endpoint *place, const char *encoded_key, const char *path,
                                 arena *memory, http_request *request, lks_error *error)
{
    if (!place->account)
        return FAIL(error, LKS_ERROR_ARGUMENT, "an account key needs the account's name");
    size_t length = strlen(encoded_key);
    uint8_t *key = ARENA_NEW(memory, uint8_t, length);
    const char *message = string_to_sign(place, request, path, memory);
    if (!key || !message)
        return FAIL_MEMORY(error);
    int key_size = LIB(EVP_DecodeBlock)(key, (const uint8_t *)encoded_key, (int)length);
    key_size -= (int)(length - strcspn(encoded_key, "="));
    if (key_size <= 0)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the account key is not Base64; copy it again");

    uint8_t digest[SHA256_DIGEST_LENGTH], signature[2 * SHA256_DIGEST_LENGTH];
    TRY_ALLOC(LIB(HMAC)(LIB(EVP_sha256)(), key, key_size, (const uint8_t *)message, strlen(message),
                        digest, NULL),
              error);
    LIB(EVP_EncodeBlock)(signature, digest, sizeof digest);
    const char *proof = arena_format(memory, "SharedKey %s:%s", place->account, signature);
    TRY_ALLOC(proof, error);
    fields_add(&request->headers, "authorization", proof);
    return LKS_OK;
}

static lks_status sign(const endpoint *place, const option_set *credentials, int64_t now,
                       arena *memory, http_request *request, lks_error *error)
{
    const char *path = endpoint_path(place, request->key, memory), *date = http_date(now, memory);
    TRY_ALLOC(date, error);
    if (*fields_get(&request->query, "blockid")) /* a block is encrypted as it arrives */
        fields_add_all(&request->headers, &place->on_create);
    fields_add(&request->headers, "x-ms-date", date);
    fields_add(&request->headers, "x-ms-version", API_VERSION);

    const char *sas = credentials->values[OPTION_QUERY];
    TRY(request_set_url(request, place->scheme, place->host, path, sas, memory, error));

    const char *key = credentials->values[OPTION_ACCOUNT_KEY];
    if (key && !sas && !credentials->values[OPTION_BEARER_TOKEN])
        return add_shared_key(place, key, path, memory, request, error);
    return LKS_OK;
}

/* `startFrom` is inclusive, which the hint allows. Data Lake Storage takes it only one level below
 * the prefix, and OneLake is not documented to take it at all. */
static const char *first_name(const endpoint *place, const list_query *query)
{
    size_t size = strlen(query->prefix);
    const char *name = query->start_after;
    bool is_direct = name && strncmp(name, query->prefix, size) == 0 && !strchr(name + size, '/');
    return is_direct && !query->marker && !strstr(place->host, ".fabric.") ? name : NULL;
}

static void ask_listing(const endpoint *place, const list_query *query, http_request *request)
{
    fields_add(&request->query, "startFrom", first_name(place, query));
    fields_add(&request->query, "restype", "container");
    fields_add(&request->query, "comp", "list");
    fields_add(&request->query, "include", "metadata"); /* which marks Data Lake's folders */
    fields_add(&request->query, "prefix", *query->prefix ? query->prefix : NULL);
    fields_add(&request->query, "delimiter", query->by_folder ? "/" : NULL);
    fields_add(&request->query, "maxresults", query->limit);
    fields_add(&request->query, "marker", query->marker);
}

static void ask_put(const upload_plan *plan, const char *sum, http_request *request)
{
    (void)plan, (void)sum;
    fields_add(&request->headers, "x-ms-blob-type", "BlockBlob");
}

/* A block's id must be Base64 and as long as the blob's others, which 32 hex digits are. The tag
 * keeps rival uploads of one blob from committing each other's blocks. */
#define BLOCK_ID "%s%08zx"

static lks_status ask_part(const upload_plan *plan, const char *sum, arena *memory,
                           http_request *request, lks_error *error)
{
    (void)sum;
    const char *id = arena_format(memory, BLOCK_ID, plan->tag, plan->part_count);
    TRY_ALLOC(id, error);
    fields_add(&request->query, "comp", "block");
    fields_add(&request->query, "blockid", id);
    return LKS_OK;
}

static void ask_commit(const upload_plan *plan, text_builder *body, http_request *request)
{
    request->reply_has_etag = true;
    fields_add(&request->query, "comp", "blocklist");
    text_add_string(body, "<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
    for (size_t i = 0; i < plan->part_count; i++)
        text_format(body, "<Latest>" BLOCK_ID "</Latest>", plan->tag, i + 1);
    text_add_string(body, "</BlockList>");
}

const service azure_service = {
    .kind = SERVICE_AZURE,
    .configure = configure,
    .sign = sign,
    .denied_advice = "check the account key, the SAS's permissions and expiry, or the token's "
                     "Storage Blob Data role, and the account's firewall",
    .anonymous_advice =
        "no credentials were sent: run `az login`, set AZURE_STORAGE_CONNECTION_STRING "
        "or AZURE_STORAGE_SAS_TOKEN, or in Azure the storage option managed_identity=true",
    .listing_root = "EnumerationResults",
    .tag_header = "x-ms-meta-lakesift",
    .if_absent = {"if-none-match", "*"},
    .ask_listing = ask_listing,
    .ask_put = ask_put,
    .ask_part = ask_part,
    .ask_commit = ask_commit,
};
