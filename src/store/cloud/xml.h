#ifndef LKS_STORE_CLOUD_XML_H
#define LKS_STORE_CLOUD_XML_H

#include "base/text.h"

typedef struct xml_element {
    const char *parent, *name;
    const char *text; /* of an element that has no others in it */
    bool is_encoded;  /* it has Encoded="true" */
} xml_element;

typedef lks_status (*xml_visitor)(void *argument, const xml_element *element, lks_error *error);

/* Visits each element inside the outermost as it ends. Fails unless that one is `root`: with
 * LKS_ERROR_UNAVAILABLE if the document is blank, cut short or an error. `visit` is optional. */
lks_status xml_walk(const text_builder *document, const char *root, xml_visitor visit,
                    void *argument, lks_error *error);

/* Whether the last tag closes `root`, without parsing the rest. */
bool xml_ends_with(const text_builder *document, const char *root);

#endif
