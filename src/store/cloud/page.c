#include "store/cloud/page.h"

#include "store/cloud/libraries.h"
#include "store/cloud/xml.h"
#include "store/resolve_uri.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

enum { MAX_EMPTY_PAGES = 10000 };

typedef struct page {
    service_kind kind;
    arena memory;
    page_entry *entries, current;
    size_t entry_count;
    const char *marker;
    bool has_size, is_truncated, keys_are_encoded;
} page;

static bool is(const char *text, const char *word)
{
    return strcmp(text, word) == 0;
}

/* S3 writes `2024-03-09T14:05:09.250Z`, and Azure an HTTP date. */
static int64_t parse_time(const char *text)
{
    char compact[32];
    int64_t millis = 0;
    if (strlen(text) >= strlen("2024-03-09T14:05:09") && text[10] == 'T') {
        (void)snprintf(compact, sizeof compact, "%.3s", text[19] == '.' ? text + 20 : "");
        millis = strspn(compact, "0123456789") == 3 ? strtol(compact, NULL, 10) : 0;
        (void)snprintf(compact, sizeof compact, "%.4s%.2s%.2s %.8s", text, text + 5, text + 8,
                       text + 11);
        text = compact;
    }
    int64_t seconds = LIB(curl_getdate)(text, NULL);
    return seconds < 0 ? 0 : (seconds * 1000 + millis) * 1000;
}

static lks_status fail_malformed(const char *flaw, lks_error *error)
{
    return FAIL(error, LKS_ERROR_IO, "the server's listing %s", flaw);
}

static lks_status read_key(page *self, const xml_element *element, lks_error *error)
{
    self->current.key = arena_string(&self->memory, element->text);
    TRY_ALLOC(self->current.key, error);
    if (element->is_encoded && !uri_decode(self->current.key))
        return fail_malformed("has a name with a NUL in it", error);
    return LKS_OK;
}

static void read_property(page *self, const char *name, const char *text)
{
    lks_object_info *info = &self->current.info;
    char *end;
    if (is(name, "Size") || is(name, "Content-Length")) {
        info->size = strtoull(text, &end, 10);
        self->has_size = *text && !*end && info->size <= INT64_MAX;
    } else if (strcasecmp(name, "ETag") == 0 && *text) {
        version_from_etag(text, self->kind, info->version);
    } else if (is(name, "LastModified") || is(name, "Last-Modified")) {
        info->modified_micros = parse_time(text);
    } else if (is(name, "ResourceType")) {
        info->is_folder |= is(text, "directory");
    }
}

static lks_status end_entry(page *self, bool is_prefix, lks_error *error)
{
    page_entry entry = self->current;
    entry.is_prefix = is_prefix;
    entry.info.is_folder |= is_prefix;
    if (!entry.key || (!entry.info.is_folder && !self->has_size))
        return fail_malformed("has an entry with no name or no size", error);
    TRY_PUSH(&self->memory, self->entries, self->entry_count, entry, error);
    self->current = (page_entry){0};
    self->has_size = false;
    return LKS_OK;
}

static lks_status read_element(void *argument, const xml_element *element, lks_error *error)
{
    page *self = argument;
    const char *parent = element->parent, *name = element->name, *text = element->text;
    if (is(parent, "Metadata")) { /* whose names are the user's, and may be any of ours */
        self->current.info.is_folder |=
            strcasecmp(name, "hdi_isfolder") == 0 && strcasecmp(text, "true") == 0;
    } else if (is(parent, "Contents") || is(parent, "CommonPrefixes") || is(parent, "Blob") ||
               is(parent, "BlobPrefix") || is(parent, "Properties")) {
        if (is(name, "Key") || is(name, "Prefix") || is(name, "Name"))
            return read_key(self, element, error);
        read_property(self, name, text);
    } else if (is(name, "Contents") || is(name, "Blob")) {
        return end_entry(self, false, error);
    } else if (is(name, "CommonPrefixes") || is(name, "BlobPrefix")) {
        return end_entry(self, true, error);
    } else if (is(name, self->kind == SERVICE_AZURE ? "NextMarker" : "NextContinuationToken")) {
        self->marker = arena_string(&self->memory, text);
        TRY_ALLOC(self->marker, error);
    } else {
        self->is_truncated |= is(name, "IsTruncated") && is(text, "true");
        self->keys_are_encoded |= is(name, "EncodingType") && is(text, "url");
    }
    return LKS_OK;
}

/* S3 says that it has encoded the keys, as a form's values, only after it has given them. */
static lks_status finish_keys(page *self, const char *prefix, lks_error *error)
{
    for (size_t i = 0; i < self->entry_count; i++) {
        page_entry *entry = &self->entries[i];
        if (self->keys_are_encoded) {
            for (char *plus = entry->key; (plus = strchr(plus, '+'));)
                *plus = ' ';
            if (!uri_decode(entry->key))
                return fail_malformed("has a name with a NUL in it", error);
        }
        if (strncmp(entry->key, prefix, strlen(prefix)) != 0)
            return fail_malformed("has names that were not asked for", error);
        entry->info.is_folder |= *entry->key && entry->key[strlen(entry->key) - 1] == '/';
    }
    return LKS_OK;
}

/* A page may be empty and yet not be the last. */
static lks_status check_progress(pager *self, const page *latest, lks_error *error)
{
    self->has_more = latest->marker && *latest->marker;
    self->empty_pages = latest->entry_count == 0 ? self->empty_pages + 1 : 0;
    if (latest->is_truncated && !self->has_more)
        return fail_malformed("is cut short, with no way to go on", error);
    bool repeats = self->has_more && self->query.marker && is(self->query.marker, latest->marker);
    if (self->empty_pages > MAX_EMPTY_PAGES || (repeats && latest->entry_count > 0))
        return fail_malformed("does not advance", error);
    return LKS_OK;
}

void pager_start(pager *self, const session *remote, call_group *group)
{
    self->work = (call){.request.method = "GET", .watch = store_caller_watch()};
    const service *kind = remote->config->place.service;
    self->work.request.reply_root = kind->listing_root;
    kind->ask_listing(&remote->config->place, &self->query, &self->work.request);
    group_start(group, &self->work);
}

lks_status pager_wait(pager *self, const session *remote, call_group *group, lks_error *error)
{
    TRY(group_wait(group, &self->work, error));
    const service *kind = remote->config->place.service;
    page latest = {.kind = kind->kind};
    lks_status status =
        xml_walk(&self->work.reply.text, kind->listing_root, read_element, &latest, error);
    if (status == LKS_OK && latest.entry_count > 0)
        status = finish_keys(&latest, self->query.prefix, error);
    if (status == LKS_OK)
        status = check_progress(self, &latest, error);

    pager_free(self);
    self->memory = latest.memory;
    self->entries = latest.entries;
    self->entry_count = latest.entry_count;
    self->query.marker = latest.marker;
    return status;
}

void pager_free(pager *self)
{
    text_free(&self->work.reply.text);
    arena_free(&self->memory);
}
