/* Opening a table through its catalog, which says where it is and may *vend* credentials for that
 * place. The catalog's endpoint is believed only together with its credentials, so that the user's
 * own never go to a server that the user did not name. */
#include "base/os.h"
#include "lakesift/remote.h"
#include "store/resolve.h"
#include "store/resolve_uri.h"
#include "table/iceberg/iceberg.h"
#include "table/iceberg/rest.h"
#include "table/iceberg/state.h"

#include <stdlib.h>
#include <strings.h>

/* A property of the catalog's, and the storage option that it is. One that ends in a dot is
 * followed by an Azure account's name. */
typedef struct storage_property {
    const char *schemes, *name, *option;
    enum { SECRET, EXPIRY, SETTING, SETTING_WITH_SECRET } role;
} storage_property;

#define S3 " s3 s3a s3n "
#define AZURE " abfs abfss wasb wasbs az "
#define GOOGLE " gs gcs "

static const storage_property PROPERTIES[] = {
    {S3, "s3.access-key-id", "access_key_id", SECRET},
    {S3, "s3.secret-access-key", "secret_access_key", SECRET},
    {S3, "s3.session-token", "session_token", SECRET},
    {S3, "s3.session-token-expires-at-ms", NULL, EXPIRY},
    {S3, "client.region", "region", SETTING},
    {S3, "s3.region", "region", SETTING},
    {S3, "s3.endpoint", "endpoint", SETTING_WITH_SECRET},
    {AZURE, "adls.sas-token.", "sas_token", SECRET},
    {AZURE, "adls.token", "bearer_token", SECRET},
    {AZURE, "adls.sas-token-expires-at-ms.", NULL, EXPIRY},
    {AZURE, "adls.connection-string.", "endpoint", SETTING_WITH_SECRET},
    {GOOGLE, "gcs.oauth2.token", "bearer_token", SECRET},
    {GOOGLE, "gcs.oauth2.token-expires-at", NULL, EXPIRY},
    {GOOGLE, "gcs.service.host", "endpoint", SETTING_WITH_SECRET}};

enum { PROPERTY_COUNT = COUNT_OF(PROPERTIES) };

/* What one reply says of the table's storage. */
typedef struct storage_access {
    arena memory;
    const char *location;
    const char *values[PROPERTY_COUNT];
    bool has_secret;
} storage_access;

/* The argument of a store's credentials callback. */
typedef struct vendor {
    rest_catalog *catalog;
    storage_access held;
    bool is_fresh;
} vendor;

static bool has_scheme(const char *schemes, const char *scheme)
{
    const char *found = *scheme ? strstr(schemes, scheme) : NULL;
    return found && found[-1] == ' ' && found[strlen(scheme)] == ' ';
}

static lks_str find_property(const json *config, const char *name, const char *host)
{
    if (name[strlen(name) - 1] != '.')
        return json_get_string(config, name);
    lks_str account = {host, strcspn(host, ".")};
    for (const json *at = json_first(config); at; at = at->next) {
        size_t start = strlen(name), end = start + account.size;
        if (at->kind == JSON_STRING && str_starts_with(at->key, name) && at->key.size >= end &&
            str_equal((lks_str){at->key.data + start, account.size}, account) &&
            (at->key.size == end || at->key.data[end] == '.'))
            return at->text;
    }
    return (lks_str){0};
}

/* That of the longest prefix, or NULL. */
static const json *find_credentials(const json *reply, const char *location)
{
    const json *best = NULL;
    size_t size = strlen(location), longest = 0;
    for (const json *at = json_first(json_get(reply, "storage-credentials")); at; at = at->next) {
        lks_str prefix = json_get_string(at, "prefix");
        lks_str bare = {prefix.data,
                        prefix.size - (prefix.size > 0 && prefix.data[prefix.size - 1] == '/')};
        if (prefix.data && (!best || prefix.size > longest) && bare.size <= size &&
            str_equal(bare, (lks_str){location, bare.size}) &&
            (bare.size == prefix.size || bare.size == size || location[bare.size] == '/')) {
            best = json_get(at, "config");
            longest = prefix.size;
        }
    }
    return best;
}

/* Secrets, and their expiry, all come from the first source that has any. */
static lks_status take_properties(storage_access *self, const json *config, const uri_parts *place,
                                  lks_error *error)
{
    bool had_secret = self->has_secret;
    for (size_t i = 0; i < PROPERTY_COUNT; i++) {
        const storage_property *known = &PROPERTIES[i];
        lks_str text = find_property(config, known->name, place->host);
        if (text.size == 0 || self->values[i] || !has_scheme(known->schemes, place->scheme) ||
            (had_secret && known->role <= EXPIRY))
            continue;
        TRY_ALLOC(self->values[i] = arena_copy(&self->memory, text.data, text.size), error);
        self->has_secret |= known->role == SECRET;
    }
    return LKS_OK;
}

static lks_status read_access(const json *reply, storage_access *self, lks_error *error)
{
    lks_str location = json_get_string(json_get(reply, "metadata"), "location");
    TRY(error_prefix(error, location_keep_path(location, &self->memory, &self->location, error),
                     "the table's metadata"));
    if (!uri_is_absolute(self->location))
        return LKS_OK;
    uri_parts place;
    TRY(uri_split(self->location, &self->memory, &place, error));
    TRY(take_properties(self, find_credentials(reply, self->location), &place, error));
    return take_properties(self, json_get(reply, "config"), &place, error);
}

static lks_status renew(vendor *self, lks_error *error)
{
    loaded_table loaded = {0};
    arena_free(&self->held.memory);
    self->held = (storage_access){0};
    lks_status status = rest_catalog_load(self->catalog, NULL, &loaded, error);
    if (status == LKS_OK)
        status = read_access(loaded.reply, &self->held, error);
    loaded_table_free(&loaded);
    if (status == LKS_OK && !self->held.has_secret)
        return FAIL(error, LKS_ERROR_DENIED,
                    "the catalog no longer vends credentials for the table");
    return status;
}

static lks_status give_credentials(void *argument, lks_credentials *credentials, lks_error *error)
{
    vendor *self = argument;
    if (!self->is_fresh)
        TRY(renew(self, error));
    self->is_fresh = false;
    for (size_t i = 0; i < PROPERTY_COUNT; i++) {
        const char *text = self->held.values[i];
        if (text && PROPERTIES[i].role == SECRET)
            TRY(lks_credentials_set(credentials, PROPERTIES[i].option, text, error));
        /* A clock that is ahead must not have them renewed for every request. */
        if (text && PROPERTIES[i].role == EXPIRY)
            lks_credentials_expire_in(
                credentials,
                MAX((double)strtoll(text, NULL, 10) / 1e3 - (double)os_wall_micros() / 1e6, 2));
    }
    return LKS_OK;
}

static void free_vendor(void *argument)
{
    vendor *self = argument;
    rest_catalog_release(self->catalog);
    arena_free(&self->held.memory);
    free(self);
}

/* The user's storage options come last, and so win. */
static lks_status make_store_options(vendor *self, const lks_table_options *given, arena *memory,
                                     lks_store_options *result, lks_error *error)
{
    lks_key_value *pairs = NULL;
    size_t count = 0;
    for (size_t i = 0; i < PROPERTY_COUNT; i++) {
        bool applies = PROPERTIES[i].role == SETTING ||
                       (PROPERTIES[i].role == SETTING_WITH_SECRET && self->held.has_secret);
        const char *text = self->held.values[i];
        if (!applies || !text)
            continue;
        TRY_PUSH(memory, pairs, count, ((lks_key_value){PROPERTIES[i].option, text}), error);
        if (rest_catalog_is_safer_than(self->catalog, text))
            TRY_PUSH(memory, pairs, count, ((lks_key_value){"allow_http", "false"}), error);
    }
    for (size_t i = 0; i < given->storage_option_count; i++)
        TRY_PUSH(memory, pairs, count, given->storage_options[i], error);
    *result = (lks_store_options){pairs, count, self->held.has_secret ? give_credentials : NULL,
                                  self, .release_credentials = free_vendor};
    return LKS_OK;
}

static lks_status check_location(const rest_catalog *catalog, const char *location,
                                 lks_error *error)
{
    size_t length = uri_scheme_length(location);
    bool is_local = length == 0 || strncasecmp(location, "file:", length + 1) == 0;
    if (is_local ? rest_catalog_is_on_this_machine(catalog) : strncasecmp(location, "http", 4) != 0)
        return LKS_OK;
    return FAIL(
        error, LKS_ERROR_DENIED,
        "the catalog puts the table at %.*s, which is not in an object store; to read it from "
        "there, open its metadata file",
        (int)strcspn(location, "?"), location);
}

/* Gives `options` a store, which the caller closes. Free `*path` with lks_free. */
static lks_status open_store(rest_catalog *catalog, const json *reply, lks_table_options *options,
                             char **path, lks_error *error)
{
    vendor *source = calloc(1, sizeof *source);
    TRY_ALLOC(source, error);
    *source = (vendor){rest_catalog_retain(catalog), .is_fresh = true};
    arena memory = {0};
    lks_store_options chosen = {0};
    const char *location = NULL;
    lks_status status = read_access(reply, &source->held, error);
    if (status == LKS_OK)
        status = check_location(catalog, source->held.location, error);
    if (status == LKS_OK && !(location = arena_string(&memory, source->held.location)))
        status = FAIL_MEMORY(error);
    if (status == LKS_OK)
        status = make_store_options(source, options, &memory, &chosen, error);
    if (status == LKS_OK)
        status = lks_store_open_uri(&options->store, path, location, &chosen, error);
    else
        free_vendor(source);
    arena_free(&memory);
    return status;
}

typedef struct opening {
    rest_catalog *catalog;
    loaded_table loaded;
} opening;

static lks_status first_snapshot(lks_table *table, void *argument, monitor *watch,
                                 snapshot **result, lks_error *error)
{
    const opening *state = argument;
    return iceberg_snapshot_new(table, json_get(state->loaded.reply, "metadata")->text, NULL,
                                state->catalog, watch, result, error);
}

static lks_status open_loaded(opening *state, const char *name, lks_table_options options,
                              lks_table **table, lks_error *error)
{
    options.catalog = NULL;
    if (options.store)
        return table_open_with(table, name, &options, first_snapshot, state, error);
    char *path = NULL;
    TRY(open_store(state->catalog, state->loaded.reply, &options, &path, error));
    lks_status status = table_open_with(table, path, &options, first_snapshot, state, error);
    lks_store_close(options.store);
    lks_free(path);
    return status;
}

lks_status iceberg_open_in_catalog(lks_table **table, const char *name,
                                   const lks_table_options *options, lks_error *error)
{
    TRY(CHECK_RESERVED(lks_table_options, options, error));
    monitor watch;
    monitor_init(&watch);
    watch.on_progress = options->on_progress;
    watch.progress_argument = options->progress_argument;
    opening state = {0};
    lks_status status = rest_catalog_open(name, options, &watch, &state.catalog, error);
    if (status == LKS_OK)
        status = rest_catalog_load(state.catalog, &watch, &state.loaded, error);
    if (status == LKS_OK)
        status = open_loaded(&state, name, *options, table, error);
    loaded_table_free(&state.loaded);
    rest_catalog_release(state.catalog);
    monitor_destroy(&watch);
    return status;
}
