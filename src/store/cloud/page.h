/* One page of a listing, from any of the services. */
#ifndef LKS_STORE_CLOUD_PAGE_H
#define LKS_STORE_CLOUD_PAGE_H

#include "store/cloud/session.h"

typedef struct page_entry {
    char *key; /* in full; a folder that stands for the keys below it ends with `/` */
    lks_object_info info;
    bool is_prefix; /* rather than an object, which may only mark a folder */
} page_entry;

/* Pages through the keys that a query matches. Zero it, then set `query`. */
typedef struct pager {
    list_query query;
    page_entry *entries; /* of the latest page */
    size_t entry_count;
    bool has_more;

    call work;
    arena memory;
    size_t empty_pages;
} pager;

/* Asks for the first page, or the next. */
void pager_start(pager *self, const session *remote, call_group *group);

/* Waits for that page, and replaces the entries with its own. */
lks_status pager_wait(pager *self, const session *remote, call_group *group, lks_error *error);

/* Its request must have ended. */
void pager_free(pager *self);

#endif
