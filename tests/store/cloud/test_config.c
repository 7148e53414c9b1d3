/* Where requests would go, as whom, and how they would be signed. Nothing here is sent or run. */
#include "support/check.h"

#ifdef LKS_CLOUD

#include "store/cloud/attempt.h"
#include "store/cloud/signin/login.h"
#include "support/scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NO_OPTIONS ((const char *const[]){NULL})

enum { MAY_24_2013 = 1369353600 };

static remote_config config;
static lks_error error;

static void set_variable(const char *name, const char *text)
{
#ifdef _WIN32
    assert_int_equal(_putenv_s(name, text), 0);
#else
    assert_int_equal(*text ? setenv(name, text, 1) : unsetenv(name), 0);
#endif
}

static bool is_cloud_setting(const char *name)
{
    static const char *const prefixes[] = {
        "AWS_",      "AZURE_", "IDENTITY_",        "MSI_",    "GOOGLE_",
        "CLOUDSDK_", "GCE_",   "STORAGE_EMULATOR", "APPDATA", "LAKESIFT_INSTANCE"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return false;
}

static int set_up(void **state)
{
    for (char **variable = environ; *variable; variable++) {
        char name[256];
        (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(*variable, "="), *variable);
        if (is_cloud_setting(name)) {
            set_variable(name, "");
            return set_up(state);
        }
    }
    scratch_set_up(state);
    set_variable("HOME", scratch_path(*state, ""));
    set_variable("PATH", scratch_path(*state, ""));
    return libraries_load(NULL);
}

static int tear_down(void **state)
{
    remote_config_free(&config);
    return scratch_tear_down(state);
}

static lks_status load(const char *uri, const char *const *words)
{
    lks_key_value pairs[8];
    lks_store_options options = {.storage_options = pairs};
    for (; *words; words += 2)
        pairs[options.storage_option_count++] = (lks_key_value){words[0], words[1]};
    remote_config_free(&config);
    return remote_config_load(&config, uri, &options, &error);
}

static http_request signed_request(http_request request)
{
    CHECK_OK(config.place.service->sign(&config.place, &config.options, MAY_24_2013,
                                        &config.options.memory, &request, &error));
    return request;
}

static const char *url_of(const char *uri, const char *const *words)
{
    CHECK_OK(load(uri, words));
    return signed_request((http_request){.method = "GET", .key = config.uri.path}).url;
}

static void every_spelling_leads_to_its_object(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"s3://lake/a b/k=1+%2F#?é/", "https://lake.s3.us-east-1.amazonaws.com/"
                                      "a%20b/k%3D1%2B%252F%23%3F%C3%A9"},
        {"S3A://my.lake/x", "https://s3.us-east-1.amazonaws.com/my.lake/x"},
        {"s3://Old_Lake/x", "https://s3.us-east-1.amazonaws.com/Old_Lake/x"},
        {"https://lake.s3.eu-west-1.amazonaws.com/a%20b",
         "https://lake.s3.eu-west-1.amazonaws.com/a%20b"},
        {"https://s3-eu-west-1.amazonaws.com/lake/x", "https://lake.s3.eu-west-1.amazonaws.com/x"},
        {"https://a.s3.s3.amazonaws.com/x", "https://s3.us-east-1.amazonaws.com/a.s3/x"},
        {"https://lake.s3.cn-north-1.amazonaws.com.cn/x",
         "https://lake.s3.cn-north-1.amazonaws.com.cn/x"},
        {"https://lake.s3.amazonaws.com/k=1?X-Amz-Signature=a%2Fb",
         "https://lake.s3.amazonaws.com/k=1?X-Amz-Signature=a%2Fb"},
        {"https://lake.s3-fips.dualstack.us-east-2.amazonaws.com/x",
         "https://lake.s3-fips.dualstack.us-east-2.amazonaws.com/x"},
        {"https://s3.eusc-de-east-1.amazonaws.eu/lake/x",
         "https://lake.s3.eusc-de-east-1.amazonaws.eu/x"},
        {"gs://lake/a b/k=1", "https://storage.googleapis.com/lake/a%20b/k%3D1"},
        {"abfss://box@acct.dfs.core.windows.net/k=1",
         "https://acct.blob.core.windows.net/box/k%3D1"},
        {"wasbs://box@Acct.blob.core.chinacloudapi.cn/x",
         "https://acct.blob.core.chinacloudapi.cn/box/x"},
        {"az://acct.blob.core.windows.net/box/x", "https://acct.blob.core.windows.net/box/x"},
        {"abfs://box@acct/x?sv=1&sig=a%2B",
         "https://acct.blob.core.windows.net/box/x?sv=1&sig=a%2B"},
        {"https://acct.dfs.core.windows.net/box/a%20b?sig=s",
         "https://acct.blob.core.windows.net/box/a%20b?sig=s"},
        {"HTTP://Example.com:81/a b/%2F?q=é#part", "http://example.com:81/a%20b/%2F?q=%C3%A9"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(url_of(cases[i][0], NO_OPTIONS), cases[i][1]);
        assert_null(strchr(config.uri.label, '?'));
    }
}

static void options_are_taken_as_other_tools_name_them(void **state)
{
    (void)state;
    assert_string_equal(url_of("s3://lake/x", OPTIONS("AWS_ENDPOINT_URL", " minio:9000/ \n")),
                        "https://minio:9000/lake/x");
    assert_string_equal(
        url_of("s3://lake/x", OPTIONS("endpoint", "http://host", "Virtual-Hosted-Style", "True",
                                      "azure_endpoint", "elsewhere")),
        "http://lake.host/x");
    assert_string_equal(url_of("azure://box/x", OPTIONS("account_name", "acct", "sas", "?sig=1")),
                        "https://acct.blob.core.windows.net/box/x?sig=1");
    assert_string_equal(url_of("az://box/x", OPTIONS("connection_string",
                                                     "\"accountname=acct; EndpointSuffix="
                                                     "example.net;SharedAccessSignature=sig=1;\"")),
                        "https://acct.blob.example.net/box/x?sig=1");
    assert_string_equal(
        url_of("az://box/x", OPTIONS("connection_string", "UseDevelopmentStorage=true")),
        "http://127.0.0.1:10000/devstoreaccount1/box/x");
    CHECK_OK(load("s3://lake", OPTIONS("timeout", "1.5 s", "cache_size", "1kb", "retries", "0")));
    assert_true(config.timeout_ms == 1500 && config.cache_size == 1000 && config.retries == 0);
}

static void mistakes_are_named_without_their_secrets(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"s3://lake", "acess_key_id", "hush", "unknown storage option \"acess_key_id\""},
        {"s3://lake", "session_token", "hush\r\nX: y", "line breaks"},
        {"s3://lake", "region", "hush.example/", "region"},
        {"s3://lake", "endpoint", "https://me:hush@host", "endpoint"},
        {"s3://lake", "timeout", "soon", "30s"},
        {"s3://lake", "connections", "0", "from 1"},
        {"s3://lake", "part_size", "1MB", "part_size"},
        {"s3://lake", "profile", "absent", "no AWS profile \"absent\""},
        {"s3://id:hush@lake", NULL, NULL, "storage options"},
        {"s3://lake", "server_side_encryption", "hush", "AES256, aws:kms, aws:kms:dsse or sse-c"},
        {"s3://lake", "sse_customer_key_base64", "hush", "32 bytes"},
        {"s3://lake", "conditional_put", "disabled", "etag"},
        {"s3:///x", NULL, NULL, "bucket"},
        {"az://box/x", NULL, NULL, "which Azure account"},
        {"az://box/x", "connection_string", "AccountKey=hush", "AccountName"},
        {"az://box@one/x", "connection_string", "AccountName=two;AccountKey=hush", "\"two\""},
        {"abfss://box@acct.dfs.core.windows.net.example.com/?sig=hush", NULL, NULL, "endpoint"},
        {"http://host/x", "allow_http", "false", "HTTPS"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CHECK_FAILS(load(cases[i][0], OPTIONS(cases[i][1], cases[i][2])), LKS_ERROR_ARGUMENT,
                    cases[i][3]);
        assert_null(strstr(error.message, "hush"));
    }
}

/* The examples of the S3 reference, "Signature Calculations for the Authorization Header". */
static void s3_signatures_match_the_published_examples(void **state)
{
    (void)state;
    CHECK_OK(
        load("s3://examplebucket", OPTIONS("key", "AKIAIOSFODNN7EXAMPLE", "secret",
                                           "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", "endpoint",
                                           "s3.amazonaws.com", "virtual_hosted_style", "true")));
    http_request get = {.method = "GET", .key = "test.txt"}, list = {.method = "GET"};
    fields_add(&get.headers, "range", "bytes=0-9");
    fields_add(&list.query, "prefix", "J");
    fields_add(&list.query, "max-keys", "2");
    get = signed_request(get);
    list = signed_request(list);
    CHECK_CONTAINS(fields_get(&get.headers, "authorization"),
                   "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
    CHECK_CONTAINS(fields_get(&list.headers, "authorization"),
                   "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
}

static void write_text(scratch *folder, const char *name, const char *text)
{
    scratch_write(folder, name, text, strlen(text));
}

static void aws_credentials_come_whole_from_one_source(void **state)
{
    write_text(*state, ".aws/credentials",
               "\xEF\xBB\xBF[default]\r\naws_access_key_id = usual\r\naws_secret_access_key=s\r\n"
               "[work] ; a comment\n# aws_access_key_id = old\nAWS_ACCESS_KEY_ID=work\n"
               "aws_secret_access_key=s\naws_session_token=a=b\n");
    write_text(*state, ".aws/config",
               "[profile work]\nregion = eu-west-2\n[profile login]\nsso_role_name = mine\n");
    const char *const *values = config.options.values;
    CHECK_OK(load("s3://lake", NO_OPTIONS));
    assert_string_equal(values[OPTION_KEY_ID], "usual");
    CHECK_FAILS(load("s3://lake", OPTIONS("profile", "login")), LKS_ERROR_DENIED,
                "`aws` is not installed");

    set_variable("AWS_PROFILE", "work");
    CHECK_OK(load("s3://lake", NO_OPTIONS));
    assert_string_equal(values[OPTION_KEY_ID], "work");
    assert_string_equal(values[OPTION_SESSION_TOKEN], "a=b");
    assert_string_equal(config.place.region, "eu-west-2");

    set_variable("AWS_ACCESS_KEY_ID", "exported");
    set_variable("AWS_SECRET_ACCESS_KEY", "s");
    CHECK_OK(load("s3://lake", NO_OPTIONS));
    assert_string_equal(values[OPTION_KEY_ID], "exported");
    assert_null(values[OPTION_SESSION_TOKEN]);

    set_variable("AWS_SESSION_TOKEN", "exported");
    CHECK_OK(load("s3://lake", OPTIONS("key", "given", "secret", "s")));
    assert_null(values[OPTION_SESSION_TOKEN]);
    CHECK_OK(load("s3://lake", OPTIONS("anonymous", "true")));
    assert_false(options_have_credentials(&config.options));
}

/* The hosts are those that botocore chooses, but for S3 without a region. */
static void each_aws_partition_and_variant_has_its_hosts(void **state)
{
    (void)state;
    static const char *const cases[][5] = {
        /* region, FIPS, dual stack, S3, STS */
        {"", "", "", "s3.us-east-1.amazonaws.com", "sts.amazonaws.com"},
        {"eu-west-1", "", "", "s3.eu-west-1.amazonaws.com", "sts.eu-west-1.amazonaws.com"},
        {"us-east-2", "true", "", "s3-fips.us-east-2.amazonaws.com",
         "sts-fips.us-east-2.amazonaws.com"},
        {"us-east-2", "", "true", "s3.dualstack.us-east-2.amazonaws.com", "sts.us-east-2.api.aws"},
        {"us-east-2", "true", "true", "s3-fips.dualstack.us-east-2.amazonaws.com",
         "sts-fips.us-east-2.api.aws"},
        {"fips-us-gov-west-1", "", "", "s3-fips.us-gov-west-1.amazonaws.com",
         "sts.us-gov-west-1.amazonaws.com"},
        {"cn-north-1", "", "", "s3.cn-north-1.amazonaws.com.cn", "sts.cn-north-1.amazonaws.com.cn"},
        {"eusc-de-east-1", "", "", "s3.eusc-de-east-1.amazonaws.eu",
         "sts.eusc-de-east-1.amazonaws.eu"},
        {"us-iso-east-1", "", "", "s3.us-iso-east-1.c2s.ic.gov", "sts.us-iso-east-1.c2s.ic.gov"},
        {"us-isob-east-1", "", "", "s3.us-isob-east-1.sc2s.sgov.gov",
         "sts.us-isob-east-1.sc2s.sgov.gov"},
        {"eu-isoe-west-1", "", "", "s3.eu-isoe-west-1.cloud.adc-e.uk",
         "sts.eu-isoe-west-1.cloud.adc-e.uk"},
        {"us-isof-south-1", "", "", "s3.us-isof-south-1.csp.hci.ic.gov",
         "sts.us-isof-south-1.csp.hci.ic.gov"},
    };
    set_variable("AWS_ENDPOINT_URL", "http://127.0.0.1:1");
    set_variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        set_variable("AWS_REGION", cases[i][0]);
        set_variable("AWS_USE_FIPS_ENDPOINT", cases[i][1]);
        set_variable("AWS_USE_DUALSTACK_ENDPOINT", cases[i][2]);
        const char *url =
            url_of("s3://lake/x", OPTIONS("role_arn", "r", "web_identity_token_file", "t"));
        arena *memory = &config.options.memory;
        assert_string_equal(url, arena_format(memory, "https://lake.%s/x", cases[i][3]));
        assert_string_equal(config.place.login->url,
                            arena_format(memory, "https://%s/", cases[i][4]));
    }
    CHECK_FAILS(load("s3://lake", OPTIONS("region", "cn-north-1", "use_fips_endpoint", "true")),
                LKS_ERROR_ARGUMENT, "no FIPS");
}

static const char *login_url(const char *uri, const char *const *words)
{
    CHECK_OK(load(uri, words));
    return config.place.login ? config.place.login->url : "nowhere";
}

static void a_metadata_service_is_chosen_only_on_request(void **state)
{
    static const char *const cases[][2] = {
        {"s3://lake", "http://169.254.169.254/latest"},
        {"az://box@acct", "http://169.254.169.254/metadata/identity/oauth2/"
                          "token?api-version=2018-02-01&resource=https%3A%2F%2Fstorage.azure.com"},
        {"gs://lake", "http://metadata.google.internal/computeMetadata/v1/instance/"
                      "service-accounts/default/token"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(login_url(cases[i][0], NO_OPTIONS), "nowhere");
        assert_string_equal(login_url(cases[i][0], OPTIONS("instance_credentials", "true")),
                            cases[i][1]);
        set_variable("LAKESIFT_INSTANCE_CREDENTIALS", "true");
        assert_string_equal(login_url(cases[i][0], NO_OPTIONS), cases[i][1]);
        assert_true(config.place.login->is_of_machine);
        assert_string_equal(login_url(cases[i][0], OPTIONS("anonymous", "true")), "nowhere");
        set_variable("LAKESIFT_INSTANCE_CREDENTIALS", "");
    }
    write_text(*state, ".aws/config", "[default]\nec2_metadata_service_endpoint_mode = IPv6\n");
    assert_string_equal(login_url("s3://lake", NO_OPTIONS), "http://[fd00:ec2::254]/latest");
}

static void secrets_go_to_their_own_authority_and_not_far_in_the_clear(void **state)
{
    (void)state;
    const char *const *principal =
        OPTIONS("tenant_id", "t", "client_id", "c", "client_secret", "s");
    assert_string_equal(login_url("az://box@acct", principal),
                        "https://login.microsoftonline.com/t/oauth2/v2.0/token");
    assert_string_equal(login_url("az://box@acct.blob.core.usgovcloudapi.net", principal),
                        "https://login.microsoftonline.us/t/oauth2/v2.0/token");
    assert_string_equal(
        login_url("gs://lake",
                  OPTIONS("service_account_key", "{\"client_email\":\"e\",\"private_key\":\"k\"}")),
        "https://oauth2.googleapis.com/token");
    set_variable("AZURE_AUTHORITY_HOST", "http://example.com");
    CHECK_FAILS(load("az://box@acct", OPTIONS("tenant_id", "t", "client_id", "c", "client_secret",
                                              "s", "allow_http", "false")),
                LKS_ERROR_ARGUMENT, "not HTTPS");

    static const char *const distant[] = {"http://example.com/",
                                          "http://127.0.0.1.example.com/",
                                          "http://169.254.170.23@example.com/",
                                          "http://169.254.170.200/",
                                          "file:///x",
                                          "x"};
    for (size_t i = 0; i < COUNT_OF(distant); i++) {
        set_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI", distant[i]);
        CHECK_FAILS(load("s3://lake", NO_OPTIONS), LKS_ERROR_ARGUMENT, "FULL_URI");
    }
    set_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://169.254.170.23/v1/credentials");
    assert_string_equal(login_url("s3://lake", NO_OPTIONS), "http://169.254.170.23/v1/credentials");
    set_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/id");
    assert_string_equal(login_url("s3://lake", NO_OPTIONS), "http://169.254.170.2/v2/id");
    set_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", ".example.com/");
    CHECK_FAILS(load("s3://lake", NO_OPTIONS), LKS_ERROR_ARGUMENT, "RELATIVE_URI");
}

static void uploads_suit_the_service(void **state)
{
    (void)state;
    const endpoint *place = &config.place;
    CHECK_OK(load("s3://lake", NO_OPTIONS));
    assert_true(place->checksum == CHECKSUM_CRC32 && !place->may_ignore_conditions);
    CHECK_OK(load("s3://lake", OPTIONS("endpoint", "id.eu.r2.cloudflarestorage.com")));
    assert_true(place->needs_equal_parts && !place->may_ignore_conditions);
    CHECK_OK(load("s3://lake", OPTIONS("endpoint", "storage.googleapis.com")));
    assert_true(place->checksum == CHECKSUM_MD5 && place->may_ignore_conditions);

    call listing = {0};
    CHECK_OK(load("abfss://box@onelake.dfs.fabric.microsoft.com", NO_OPTIONS));
    place->service->ask_listing(place, &(list_query){"log/", .start_after = "log/7"},
                                &listing.request);
    assert_string_equal(fields_get(&listing.request.query, "startFrom"), "");
}

/* The seconds for which a call is tried again while every reply has that code. */
static int64_t seconds_of_patience(long code, const char *const *words)
{
    CHECK_OK(load("s3://lake", words));
    call work = {.reply.code = code};
    int64_t now_ms = 0;
    for (int64_t delay; (delay = retry_delay_ms(&config, &work, now_ms * 1000000)) >= 0;)
        now_ms += delay;
    return now_ms / 1000;
}

static void throttling_is_borne_for_minutes(void **state)
{
    (void)state;
    assert_int_equal(seconds_of_patience(503, NO_OPTIONS), 180);
    assert_int_equal(seconds_of_patience(429, OPTIONS("retry_timeout", "10m")), 600);
    assert_in_range(seconds_of_patience(500, NO_OPTIONS), 3, 6);
    assert_int_equal(seconds_of_patience(503, OPTIONS("retries", "2")), 0);
}

static void credentials_stay_with_their_own_account_and_service(void **state)
{
    (void)state;
    set_variable("AWS_ACCESS_KEY_ID", "id");
    set_variable("AZURE_STORAGE_ACCOUNT_NAME", "mine");
    set_variable("AZURE_STORAGE_TOKEN", "hush");
    set_variable("AZURE_STORAGE_CONNECTION_STRING",
                 "BlobEndpoint=https://ours.blob.core.windows.net/;SharedAccessSignature=sig=1");
    assert_string_equal(url_of("az://box/x", NO_OPTIONS),
                        "https://ours.blob.core.windows.net/box/x?sig=1");
    assert_null(config.options.values[OPTION_BEARER_TOKEN]);
    CHECK_OK(load("az://box@mine/x", NO_OPTIONS));
    assert_string_equal(config.options.values[OPTION_BEARER_TOKEN], "hush");
    assert_null(config.options.values[OPTION_QUERY]);

    static const char *const others[] = {"https://theirs.blob.core.windows.net/box/x",
                                         "https://mine.blob.core.windows.net.example.com/box/x",
                                         "https://lake.s3.amazonaws.com.example.com/x"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        CHECK_OK(load(others[i], OPTIONS("aws_session_token", "hush")));
        assert_false(options_have_credentials(&config.options));
    }
    CHECK_OK(load("https://example.com/x", OPTIONS("token", "hush", "sas_token", "hush")));
    assert_false(options_have_credentials(&config.options));
    assert_true(storage_option_is_secret("AWS_SECRET_ACCESS_KEY") &&
                storage_option_is_secret("proxy"));
    assert_false(storage_option_is_secret("aws_region"));
}

static void a_store_holds_only_its_own_container(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"s3://lake/t", "s3a://lake/a%20b", "a b"},
        {"s3://lake/t", "s3://lake2/t", NULL},
        {"s3://lake/t", "file:///t", NULL},
        {"s3://lake/t", "/t", NULL},
        {"s3://lake/t", "https://example.com/lake/t", NULL},
        {"az://box@acct/t", "abfss://box@acct.dfs.core.windows.net/u", "u"},
        {"az://box@acct/t", "abfss://box@other.dfs.core.windows.net/u", NULL},
        {"https://example.com/a?id=1", "https://example.com/b?id=1", "b"},
        {"https://example.com/a?id=1", "https://example.com/a?id=2", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        lks_store *store;
        const char *path;
        CHECK_OK(lks_store_open_uri(&store, NULL, cases[i][0], NULL, &error));
        lks_status status =
            store_locate(store, cases[i][1], URI_ENCODED, &config.options.memory, &path, &error);
        assert_int_equal(status, cases[i][2] ? LKS_OK : LKS_ERROR_DENIED);
        if (cases[i][2])
            assert_string_equal(path, cases[i][2]);
        lks_store_close(store);
    }
}

static void a_public_uri_loses_only_its_secrets(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"https://acct.blob.core.windows.net/box/a%25b?sig=hush",
         "https://acct.blob.core.windows.net/box/a%25b"},
        {"https://me:hush@example.com/a%20b?hush", "https://example.com/a%20b"},
        {"s3://lake/a%20b", "s3://lake/a%20b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        store_location found;
        CHECK_OK(store_resolve(&found, cases[i][0], NULL, 0, NULL, &error));
        assert_string_equal(store_public_uri(found.store, found.path, &config.options.memory),
                            cases[i][1]);
        store_location_free(&found);
    }
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(every_spelling_leads_to_its_object),
        TEST(options_are_taken_as_other_tools_name_them),
        TEST(mistakes_are_named_without_their_secrets),
        TEST(s3_signatures_match_the_published_examples),
        TEST(aws_credentials_come_whole_from_one_source),
        TEST(each_aws_partition_and_variant_has_its_hosts),
        TEST(a_metadata_service_is_chosen_only_on_request),
        TEST(secrets_go_to_their_own_authority_and_not_far_in_the_clear),
        TEST(uploads_suit_the_service),
        TEST(throttling_is_borne_for_minutes),
        TEST(credentials_stay_with_their_own_account_and_service),
        TEST(a_store_holds_only_its_own_container),
        TEST(a_public_uri_loses_only_its_secrets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

#include "lakesift/remote.h"

static void a_build_without_object_stores_says_so(void **state)
{
    (void)state;
    lks_error error;
    lks_store *store;
    assert_false(lks_has_object_stores());
    CHECK_FAILS(lks_store_open_uri(&store, NULL, "s3://lake/x", NULL, &error),
                LKS_ERROR_UNSUPPORTED, "this build");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_build_without_object_stores_says_so)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
