/* Google Cloud Storage, through its XML API, which lists and reads as S3 does. Its uploads in parts
 * ignore preconditions, so a large object goes up as a resumable upload: one part after another,
 * under the condition that the object is still of the generation that it was at the start. */
#include "store/cloud/signin/login.h"
#include "store/resolve_uri.h"

#include <inttypes.h>

static lks_status configure(const address *uri, bool needs_credentials, option_set *options,
                            endpoint *place, lks_error *error)
{
    (void)uri;
    const char *url = options->values[OPTION_ENDPOINT];
    const char *emulator = url ? NULL : login_variable(options, "STORAGE_EMULATOR_HOST");
    if (emulator) {
        url = arena_format(&options->memory, "%s%s", uri_is_absolute(emulator) ? "" : "http://",
                           emulator);
        TRY_ALLOC(url, error);
    }
    TRY(endpoint_set_url(place, url ? url : "storage.googleapis.com", &options->memory, error));
    fields_add(&place->on_create, "x-goog-encryption-kms-key-name",
               options->values[OPTION_KMS_KEY]);
    fields_add(&place->on_all, "x-goog-user-project", options->values[OPTION_USER_PROJECT]);
    if (needs_credentials && !options_have_credentials(options))
        return google_login_choose(options, emulator != NULL, &place->login, error);
    return LKS_OK;
}

static lks_status sign(const endpoint *place, const option_set *credentials, int64_t now,
                       arena *memory, http_request *request, lks_error *error)
{
    (void)credentials, (void)now;
    const char *path = endpoint_path(place, request->key, memory);
    return request_set_url(request, place->scheme, place->host, path, NULL, memory, error);
}

static void ask_listing(const endpoint *place, const list_query *query, http_request *request)
{
    s3_service.ask_listing(place, query, request);
}

static void ask_begin(const upload_plan *plan, http_request *request)
{
    request->method = "POST";
    request->wants_absent = true;
    fields_add(&request->headers, "x-goog-resumable", "start");
    fields_add(&request->headers, "x-goog-if-generation-match", plan->generation);
}

static void ask_abort(const upload_plan *plan, http_request *request)
{
    request->method = "DELETE";
    request->body = "";
    fields_add(&request->query, "upload_id", plan->id);
}

/* The last part says how large the object is, and so commits it. */
static lks_status ask_part(const upload_plan *plan, const char *sum, arena *memory,
                           http_request *request, lks_error *error)
{
    (void)sum;
    uint64_t end = plan->size + request->body_size;
    char total[24] = "*";
    if (plan->is_at_last_part)
        (void)snprintf(total, sizeof total, "%" PRIu64, end);
    const char *range =
        arena_format(memory, "bytes %" PRIu64 "-%" PRIu64 "/%s", plan->size, end - 1, total);
    TRY_ALLOC(range, error);
    request->wants_absent = true;
    request->reply_has_etag = plan->is_at_last_part;
    request->must_persist = plan->is_at_last_part ? UINT64_MAX : end;
    fields_add(&request->headers, "content-range", range);
    fields_add(&request->query, "upload_id", plan->id);
    return LKS_OK;
}

const service google_service = {
    .kind = SERVICE_GOOGLE,
    .configure = configure,
    .sign = sign,
    .has_suffix_ranges = true,
    .denied_advice =
        "check that it has a Storage Object role on the bucket, and that a token given "
        "as an option has not expired",
    .anonymous_advice =
        "no credentials were sent: run `gcloud auth application-default login`, set "
        "GOOGLE_APPLICATION_CREDENTIALS, or in Google Cloud set the storage option "
        "instance_credentials=true",
    .listing_root = "ListBucketResult",
    .tag_header = "x-goog-meta-lakesift",
    .if_absent = {"x-goog-if-generation-match", "0"},
    .ask_listing = ask_listing,
    .ask_begin = ask_begin,
    .ask_abort = ask_abort,
    .ask_part = ask_part,
};
