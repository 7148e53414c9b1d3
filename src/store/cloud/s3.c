/* S3 and compatible services. */
#include "store/cloud/libraries.h"
#include "store/cloud/signin/aws_profile.h"
#include "store/cloud/sigv4.h"

enum { CUSTOMER_KEY_SIZE = 32 };

/* By checksum_kind. S3 itself keeps those with a name, part by part. */
static const struct {
    const char *header, *name;
} checksums[] = {[CHECKSUM_MD5] = {"content-md5", NULL},
                 [CHECKSUM_CRC32] = {"x-amz-checksum-crc32", "CRC32"},
                 [CHECKSUM_SHA256] = {"x-amz-checksum-sha256", "SHA256"}};

/* A dot would not match AWS's certificate, and a host name has no capitals or underscores. */
static bool fits_in_host(const char *bucket)
{
    return bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-")] == '\0';
}

static lks_status find_region(const address *uri, const aws_settings *settings, endpoint *place,
                              lks_error *error)
{
    option_set *options = settings->options;
    TRY(option_offer(options, OPTION_REGION, uri->region, error));
    TRY(option_offer_variable(options, OPTION_REGION, "AWS_REGION", error));
    TRY(option_offer(options, OPTION_REGION, aws_setting(settings, "AWS_DEFAULT_REGION", "region"),
                     error));
    const char *region = options->values[OPTION_REGION];
    if (region && !is_region_name(region))
        return FAIL(error, LKS_ERROR_ARGUMENT, "the region must be a name such as eu-west-1");
    bool is_global = !region || strcmp(region, "aws-global") == 0;
    (void)snprintf(place->region, sizeof place->region, "%s", is_global ? "us-east-1" : region);

    /* The AWS tools still take the old spellings fips-us-gov-west-1 and us-east-1-fips. */
    char *mark =
        strncmp(place->region, "fips-", 5) == 0 ? place->region : strstr(place->region, "-fips");
    if (mark)
        memmove(mark, mark + 5, strlen(mark + 5) + 1);
    aws_variant *variant = &place->variant;
    variant->is_fips = uri->variant.is_fips || mark ||
                       aws_setting_is_true(settings, "AWS_USE_FIPS_ENDPOINT", "use_fips_endpoint");
    variant->is_dual_stack =
        uri->variant.is_dual_stack ||
        aws_setting_is_true(settings, "AWS_USE_DUALSTACK_ENDPOINT", "use_dualstack_endpoint");
    TRY(option_flag(options, OPTION_FIPS, &variant->is_fips, error));
    return option_flag(options, OPTION_DUAL_STACK, &variant->is_dual_stack, error);
}

static lks_status find_server(const address *uri, const aws_settings *settings, endpoint *place,
                              lks_error *error)
{
    option_set *options = settings->options;
    /* A URL that names AWS goes there, whatever the environment says. */
    if (!options->values[OPTION_ENDPOINT] && !uri->origin) {
        const char *configured;
        TRY(aws_configured_endpoint(settings, "s3", &configured, error));
        TRY(option_offer(options, OPTION_ENDPOINT, configured, error));
    }
    const char *url = options->values[OPTION_ENDPOINT];
    if (url)
        TRY(endpoint_set_url(place, url, &options->memory, error));
    else if (place->variant.is_fips && strncmp(place->region, "cn-", 3) == 0)
        return FAIL(error, LKS_ERROR_ARGUMENT, "the region %s has no FIPS endpoint", place->region);

    const char *style = ini_get(settings->profile.in_config, "s3", "addressing_style");
    bool is_virtual = style && strcmp(style, "auto") != 0 ? strcmp(style, "virtual") == 0 : !url;
    bool is_numeric =
        url && (*place->host == '[' || !place->host[strspn(place->host, "0123456789.:")]);
    place->bucket_in_host = is_virtual && !is_numeric && fits_in_host(place->container);
    TRY(option_flag(options, OPTION_VIRTUAL_HOST, &place->bucket_in_host, error));
    return option_flag(options, OPTION_REQUESTER_PAYS, &place->requester_pays, error);
}

static lks_status use_customer_key(option_set *options, endpoint *place, lks_error *error)
{
    const char *encoded = options->values[OPTION_CUSTOMER_KEY];
    uint8_t key[CUSTOMER_KEY_SIZE + 1];
    TRY(libraries_load(error));
    int length = 4 * (int)divide_up(CUSTOMER_KEY_SIZE, 3);
    if (!encoded || strlen(encoded) != (size_t)length ||
        strcspn(encoded, "=") != (size_t)length - 1 ||
        LIB(EVP_DecodeBlock)(key, (const uint8_t *)encoded, length) < 0)
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "the storage option \"sse_customer_key_base64\" must be 32 bytes in Base64");
    char *digest = ARENA_NEW(&options->memory, char, CHECKSUM_TEXT_SIZE);
    TRY_ALLOC(digest, error);
    checksum sum = {.kind = CHECKSUM_MD5};
    checksum_add(&sum, key, CUSTOMER_KEY_SIZE);
    TRY(checksum_finish(&sum, digest, error));
    fields_add(&place->on_content, "x-amz-server-side-encryption-customer-algorithm", "AES256");
    fields_add(&place->on_content, "x-amz-server-side-encryption-customer-key", encoded);
    fields_add(&place->on_content, "x-amz-server-side-encryption-customer-key-md5", digest);
    return LKS_OK;
}

/* A key alone says which kind is meant. */
static lks_status choose_encryption(option_set *options, endpoint *place, lks_error *error)
{
    enum { BY_S3, BY_KMS, BY_KMS_TWICE, BY_CUSTOMER, BY_DEFAULT };
    static const char *const kinds[] = {"AES256", "aws:kms", "aws:kms:dsse", "sse-c", NULL};
    const char *kms_key = options->values[OPTION_KMS_KEY],
               *own_key = options->values[OPTION_CUSTOMER_KEY];
    size_t kind = kms_key ? BY_KMS : (own_key ? BY_CUSTOMER : BY_DEFAULT);
    bool has_bucket_key = false;
    TRY(option_choice(options, OPTION_ENCRYPTION, kinds, &kind, error));
    TRY(option_flag(options, OPTION_BUCKET_KEY, &has_bucket_key, error));
    if ((kms_key && kind != BY_KMS && kind != BY_KMS_TWICE) || (own_key && kind != BY_CUSTOMER))
        return FAIL(error, LKS_ERROR_ARGUMENT,
                    "the encryption key is not of the kind that server_side_encryption names");
    if (kind == BY_CUSTOMER)
        return use_customer_key(options, place, error);
    fields_add(&place->on_create, "x-amz-server-side-encryption", kinds[kind]);
    fields_add(&place->on_create, "x-amz-server-side-encryption-aws-kms-key-id", kms_key);
    if (options->values[OPTION_BUCKET_KEY])
        fields_add(&place->on_create, "x-amz-server-side-encryption-bucket-key-enabled",
                   has_bucket_key ? "true" : "false");
    return LKS_OK;
}

/* Object Lock refuses an upload without a checksum. CRC32 is the cheapest, but only MD5 is known to
 * every compatible service. */
static lks_status suit_uploads_to_server(const option_set *options, endpoint *place,
                                         lks_error *error)
{
    static const char *const sums[] = {"none", "md5", "crc32", "sha256", NULL};
    static const char *const conditions[] = {"etag", NULL};
    bool is_aws = !place->host || aws_find_domain(place->host);
    size_t sum = is_aws ? CHECKSUM_CRC32 : CHECKSUM_MD5, only_one;
    TRY(option_choice(options, OPTION_CHECKSUM, sums, &sum, error));
    TRY(option_choice(options, OPTION_CONDITIONAL_PUT, conditions, &only_one, error));
    place->checksum = (checksum_kind)sum;
    place->needs_equal_parts = !is_aws && strstr(place->host, ".r2.cloudflarestorage.com");
    place->may_ignore_conditions =
        !is_aws && !place->needs_equal_parts && !options->values[OPTION_CONDITIONAL_PUT];
    return LKS_OK;
}

static lks_status configure(const address *uri, bool needs_credentials, option_set *options,
                            endpoint *place, lks_error *error)
{
    aws_settings settings;
    TRY(aws_settings_load(&settings, options,
                          needs_credentials && !options_have_credentials(options), error));
    TRY(find_region(uri, &settings, place, error));
    TRY(find_server(uri, &settings, place, error));
    TRY(option_offer(options, OPTION_CA_FILE, aws_setting(&settings, "AWS_CA_BUNDLE", "ca_bundle"),
                     error));
    TRY(choose_encryption(options, place, error));
    TRY(suit_uploads_to_server(options, place, error));
    return needs_credentials ? aws_login_choose(&settings, place, &place->login, error) : LKS_OK;
}

static const char *host_of(const endpoint *place, arena *memory)
{
    const char *host =
        place->host ? place->host : aws_s3_host(place->region, place->variant, memory);
    size_t length = strlen(place->container);
    bool is_named =
        place->host && strncmp(host, place->container, length) == 0 && host[length] == '.';
    if (!host || !place->bucket_in_host || is_named)
        return host;
    return arena_format(memory, "%s.%s", place->container, host);
}

static lks_status sign(const endpoint *place, const option_set *credentials, int64_t now,
                       arena *memory, http_request *request, lks_error *error)
{
    /* TLS or a signed checksum already guards a body, and hashing one would hold up the other
     * requests. */
    bool is_guarded = strcmp(place->scheme, "https") == 0 || request->body_file;
    sigv4_target target = {"s3", place->region, host_of(place, memory),
                           endpoint_path(place, request->key, memory),
                           .hashes_body = request->body_size == 0 || !is_guarded};
    TRY(request_set_url(request, place->scheme, target.host, target.path, NULL, memory, error));
    if (!options_have_credentials(credentials))
        return LKS_OK;
    fields_add(&request->headers, "x-amz-request-payer",
               place->requester_pays ? "requester" : NULL);
    return sigv4_sign(&target, credentials, now, memory, request, error);
}

static void ask_listing(const endpoint *place, const list_query *query, http_request *request)
{
    (void)place;
    fields_add(&request->query, "list-type", "2");
    fields_add(&request->query, "encoding-type", "url"); /* XML cannot hold every name */
    fields_add(&request->query, "prefix", query->prefix);
    fields_add(&request->query, "delimiter", query->by_folder ? "/" : NULL);
    fields_add(&request->query, "max-keys", query->limit);
    if (query->marker)
        fields_add(&request->query, "continuation-token", query->marker);
    else
        fields_add(&request->query, "start-after", query->start_after);
}

static void ask_put(const upload_plan *plan, const char *sum, http_request *request)
{
    fields_add(&request->headers, checksums[plan->checksum].header, sum);
}

static void ask_begin(const upload_plan *plan, http_request *request)
{
    fields_add(&request->headers, "x-amz-checksum-algorithm", checksums[plan->checksum].name);
    request->method = "POST";
    request->reply_root = "InitiateMultipartUploadResult";
    fields_add(&request->query, "uploads", "");
}

static void ask_abort(const upload_plan *plan, http_request *request)
{
    request->method = "DELETE";
    fields_add(&request->query, "uploadId", plan->id);
}

static lks_status ask_part(const upload_plan *plan, const char *sum, arena *memory,
                           http_request *request, lks_error *error)
{
    const char *digits = arena_format(memory, "%zu", plan->part_count);
    TRY_ALLOC(digits, error);
    request->reply_has_etag = true;
    ask_put(plan, sum, request);
    fields_add(&request->query, "partNumber", digits);
    fields_add(&request->query, "uploadId", plan->id);
    return LKS_OK;
}

static void ask_commit(const upload_plan *plan, text_builder *body, http_request *request)
{
    request->method = "POST";
    request->reply_root = "CompleteMultipartUploadResult";
    request->completes_parts = true;
    fields_add(&request->query, "uploadId", plan->id);
    text_add_string(body, "<CompleteMultipartUpload>");
    const char *name = checksums[plan->checksum].name;
    for (size_t i = 0; i < plan->part_count; i++) {
        text_format(body, "<Part><PartNumber>%zu</PartNumber><ETag>\"%s\"</ETag>", i + 1,
                    plan->parts[i].etag);
        if (name)
            text_format(body, "<Checksum%s>%s</Checksum%s>", name, plan->parts[i].checksum, name);
        text_add_string(body, "</Part>");
    }
    text_add_string(body, "</CompleteMultipartUpload>");
}

const service s3_service = {
    .kind = SERVICE_S3,
    .configure = configure,
    .sign = sign,
    .has_suffix_ranges = true,
    .denied_advice = "check the keys and that their policy allows this; S3 also denies a missing "
                     "object to those without s3:ListBucket",
    .anonymous_advice =
        "no credentials were sent: set AWS_PROFILE, AWS_ACCESS_KEY_ID and "
        "AWS_SECRET_ACCESS_KEY, or on EC2 the storage option instance_credentials=true",
    .listing_root = "ListBucketResult",
    .tag_header = "x-amz-meta-lakesift",
    .if_absent = {"if-none-match", "*"},
    .ask_listing = ask_listing,
    .ask_put = ask_put,
    .ask_begin = ask_begin,
    .ask_abort = ask_abort,
    .ask_part = ask_part,
    .ask_commit = ask_commit,
};
