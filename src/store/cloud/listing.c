/* Each page of a listing needs the marker of the one before, so a large tree is listed faster in
 * parts. When a first page shows many keys under few folders, we list the folders instead, sort
 * them into groups of about a page, and list each group by its common prefix, all at once. */
#include "store/cloud/page.h"
#include "text/utf8.h"

#include <stdlib.h>

enum { LEAST_KEYS_PER_FOLDER = 4, MAX_RUNNING_PARTS = 64 };

/* The keys of a page that was delivered before its part was split, sorted. */
typedef struct delivered_page {
    const struct delivered_page *earlier;
    const char **keys;
    size_t count;
} delivered_page;

typedef struct listing_part {
    struct listing_part *next;
    pager pages;
    bool is_first_page;
    bool skips_direct_keys; /* those with no `/` after the prefix have been delivered */
    const delivered_page *delivered;

    /* While its folders are being collected, to be listed in groups. */
    size_t folders_per_group;
    const char **folders;
    size_t folder_count;
} listing_part;

typedef struct part_queue {
    listing_part *first, *last;
    size_t count;
} part_queue;

typedef struct remote_listing {
    session *remote;
    const lks_list_request *request;
    size_t folder_length; /* with its `/` */
    const char *start_after;
    call_group group;
    part_queue waiting, running;
    arena memory;
} remote_listing;

static void enqueue(part_queue *queue, listing_part *item)
{
    item->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = item;
    queue->last = item;
    queue->count++;
}

static listing_part *dequeue(part_queue *queue)
{
    listing_part *item = queue->first;
    queue->first = item->next;
    queue->count--;
    return item;
}

static void free_part(listing_part *item)
{
    pager_free(&item->pages);
    free(item);
}

static lks_status add_part(remote_listing *self, const char *prefix, size_t length,
                           const delivered_page *delivered, lks_error *error)
{
    const char *copy = arena_copy(&self->memory, prefix, length);
    listing_part *item = copy ? calloc(1, sizeof *item) : NULL;
    TRY_ALLOC(item, error);
    item->pages.query =
        (list_query){copy, self->start_after, .by_folder = !self->request->recursive};
    item->is_first_page = true;
    item->delivered = delivered;
    item->skips_direct_keys = length > 0 && prefix[length - 1] != '/';
    enqueue(&self->waiting, item);
    return LKS_OK;
}

/* Adds parts that cover some of the parent's folders, which are sorted and distinct. Each has a
 * longer prefix than the parent, so the splitting ends. */
static lks_status add_groups(remote_listing *self, const listing_part *parent,
                             const char *const *folders, size_t count, lks_error *error)
{
    if (count == 1)
        return add_part(self, folders[0], strlen(folders[0]), parent->delivered, error);
    size_t common = 0;
    while (folders[0][common] == folders[count - 1][common])
        common++;
    if (count <= parent->folders_per_group && common > strlen(parent->pages.query.prefix) &&
        !utf8_continues(folders[0][common]))
        return add_part(self, folders[0], common, parent->delivered, error);

    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && folders[end][common] == folders[first][common])
            end++;
        TRY(add_groups(self, parent, folders + first, end - first, error));
    }
    return LKS_OK;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static lks_status list_collected_folders(remote_listing *self, listing_part *item, lks_error *error)
{
    if (item->folder_count == 0)
        return LKS_OK;
    qsort((void *)item->folders, item->folder_count, sizeof(const char *), compare_names);
    size_t distinct = 1; /* Azure may give a folder on two pages */
    for (size_t i = 1; i < item->folder_count; i++) {
        if (strcmp(item->folders[i], item->folders[distinct - 1]) != 0)
            item->folders[distinct++] = item->folders[i];
    }
    return add_groups(self, item, item->folders, distinct, error);
}

/* How many folders directly below the prefix the page's keys are in, or 0 if listing by folder
 * would not be worth its requests. */
static size_t count_dense_folders(const pager *pages)
{
    size_t skipped = strlen(pages->query.prefix), children = 0, previous_length = 0;
    const char *previous = "";
    for (size_t i = 0; i < pages->entry_count; i++) {
        const char *name = pages->entries[i].key + skipped;
        size_t length = strcspn(name, "/");
        children += i == 0 || length != previous_length || memcmp(name, previous, length) != 0;
        previous = name;
        previous_length = length;
    }
    return children * LEAST_KEYS_PER_FOLDER <= pages->entry_count ? children : 0;
}

static bool was_delivered(const listing_part *item, const char *key)
{
    for (const delivered_page *page = item->delivered; page; page = page->earlier) {
        if (bsearch((const void *)&key, (const void *)page->keys, page->count, sizeof key,
                    compare_names))
            return true;
    }
    return item->skips_direct_keys && !strchr(key + strlen(item->pages.query.prefix), '/');
}

/* Starts the part again, by folder. */
static lks_status split(remote_listing *self, listing_part *item, size_t folders_per_page,
                        lks_error *error)
{
    pager *pages = &item->pages;
    delivered_page *page = ARENA_NEW(&self->memory, delivered_page, 1);
    const char **keys = ARENA_NEW(&self->memory, const char *, pages->entry_count);
    if (!page || !keys)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < pages->entry_count; i++) {
        keys[i] = arena_string(&self->memory, pages->entries[i].key);
        TRY_ALLOC(keys[i], error);
    }
    qsort((void *)keys, pages->entry_count, sizeof(const char *), compare_names);
    *page = (delivered_page){item->delivered, keys, pages->entry_count};
    item->delivered = page;
    item->folders_per_group = folders_per_page;
    pages->query = (list_query){pages->query.prefix, .by_folder = true};
    return LKS_OK;
}

static lks_status deliver(remote_listing *self, listing_part *item, page_entry *entry,
                          lks_error *error)
{
    const lks_list_request *request = self->request;
    char *name = entry->key + self->folder_length;
    const char *slash = strchr(entry->key + strlen(item->pages.query.prefix), '/');
    if (entry->is_prefix && (!slash || slash[1] != '\0'))
        return FAIL(error, LKS_ERROR_IO, "the server's listing has a malformed folder");

    if (entry->is_prefix && item->folders_per_group > 0) {
        const char *folder = arena_string(&self->memory, entry->key);
        TRY_ALLOC(folder, error);
        TRY_PUSH(&self->memory, item->folders, item->folder_count, folder, error);
        return LKS_OK;
    }
    if (entry->is_prefix)
        name[strlen(name) - 1] = '\0';
    else if (entry->info.is_folder || was_delivered(item, entry->key))
        return LKS_OK;
    return *name ? request->on_entry(request->argument, name, &entry->info, error) : LKS_OK;
}

/* Takes in a part's page. Sets `*goes_on` if the part needs another. */
static lks_status advance(remote_listing *self, listing_part *item, bool *goes_on, lks_error *error)
{
    pager *pages = &item->pages;
    TRY(pager_wait(pages, self->remote, &self->group, error));
    *goes_on = pages->has_more;
    bool may_split = item->is_first_page && pages->has_more && !pages->query.by_folder;
    item->is_first_page &= pages->entry_count == 0;

    for (size_t i = 0; i < pages->entry_count; i++)
        TRY(deliver(self, item, &pages->entries[i], error));
    size_t folders = may_split ? count_dense_folders(pages) : 0;
    if (folders > 0)
        return split(self, item, folders, error);
    return pages->has_more ? LKS_OK : list_collected_folders(self, item, error);
}

static lks_status run_parts(remote_listing *self, lks_error *error)
{
    while (self->waiting.first || self->running.first) {
        while (self->waiting.first && self->running.count < MAX_RUNNING_PARTS) {
            listing_part *item = dequeue(&self->waiting);
            pager_start(&item->pages, self->remote, &self->group);
            enqueue(&self->running, item);
        }
        bool goes_on;
        TRY(advance(self, self->running.first, &goes_on, error));
        listing_part *item = dequeue(&self->running);
        if (goes_on)
            enqueue(&self->waiting, item);
        else
            free_part(item);
    }
    return LKS_OK;
}

static lks_status list_all(remote_listing *self, lks_error *error)
{
    const char *folder = self->request->folder, *after = self->request->start_after;
    size_t length = strlen(folder);
    const char *separator = length == 0 || folder[length - 1] == '/' ? "" : "/";
    const char *prefix = arena_format(&self->memory, "%s%s", folder, separator);
    TRY_ALLOC(prefix, error);
    self->folder_length = strlen(prefix);
    if (after && *after) {
        self->start_after = arena_format(&self->memory, "%s%s", prefix, after);
        TRY_ALLOC(self->start_after, error);
    }
    TRY(add_part(self, prefix, self->folder_length, NULL, error));
    return run_parts(self, error);
}

lks_status remote_list(session *self, const lks_list_request *request, lks_error *error)
{
    if (!self->config->place.service->ask_listing)
        return FAIL(error, LKS_ERROR_UNSUPPORTED,
                    "a web server's folders cannot be listed; give a file's URL");
    TRY(check_object_path(request->folder, error));

    remote_listing state = {.remote = self, .request = request};
    group_init(&state.group, self->runner);
    lks_status status = list_all(&state, error);
    group_close(&state.group);
    while (state.running.first)
        free_part(dequeue(&state.running));
    while (state.waiting.first)
        free_part(dequeue(&state.waiting));
    arena_free(&state.memory);
    return status;
}
