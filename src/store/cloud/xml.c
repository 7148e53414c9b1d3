#include "store/cloud/xml.h"

#include "base/util.h"
#include "store/cloud/libraries.h"

#include <ctype.h>
#include <stdio.h>

enum { MAX_DEPTH = 8, MAX_NAME = 48 };

typedef struct walk {
    const char *root;
    xml_visitor visit;
    void *argument;
    lks_error *error;
    lks_status status;
    bool has_other_root, is_encoded;
    char names[MAX_DEPTH][MAX_NAME];
    size_t depth;
    text_builder text;
} walk;

static void on_start(void *argument, const char *name, const char **attributes)
{
    walk *state = argument;
    state->has_other_root |= state->depth == 0 && strcmp(name, state->root) != 0;
    if (state->depth < MAX_DEPTH)
        (void)snprintf(state->names[state->depth], MAX_NAME, "%s", name);
    state->depth++;
    state->text.size = 0;
    state->is_encoded = false;
    for (; *attributes; attributes += 2)
        state->is_encoded |=
            strcmp(attributes[0], "Encoded") == 0 && strcmp(attributes[1], "true") == 0;
}

static void on_text(void *argument, const char *text, int size)
{
    text_add(&((walk *)argument)->text, text, (size_t)size);
}

static void on_end(void *argument, const char *name)
{
    walk *state = argument;
    size_t depth = --state->depth;
    if (!state->visit || state->status != LKS_OK || state->has_other_root || depth == 0 ||
        depth > MAX_DEPTH)
        return;
    text_add(&state->text, "", 0);
    xml_element element = {state->names[depth - 1], name, state->text.data, state->is_encoded};
    state->status = state->text.failed ? FAIL_MEMORY(state->error)
                                       : state->visit(state->argument, &element, state->error);
}

lks_status xml_walk(const text_builder *document, const char *root, xml_visitor visit,
                    void *argument, lks_error *error)
{
    XML_Parser parser = LIB(XML_ParserCreate)(NULL);
    TRY_ALLOC(parser, error);
    walk state = {.root = root, .visit = visit, .argument = argument, .error = error};
    LIB(XML_SetUserData)(parser, &state);
    LIB(XML_SetElementHandler)(parser, on_start, on_end);
    LIB(XML_SetCharacterDataHandler)(parser, on_text);

    /* S3 sends white space first, to keep a slow reply's connection open. */
    size_t blank = strspn(text_view(document), " \t\r\n");
    bool is_xml = LIB(XML_Parse)(parser, text_view(document) + blank, (int)(document->size - blank),
                                 XML_TRUE) == XML_STATUS_OK;
    LIB(XML_ParserFree)(parser);
    text_free(&state.text);
    if (state.status != LKS_OK || (is_xml && !state.has_other_root))
        return state.status;
    if (state.has_other_root && strcmp(state.names[0], "Error") != 0)
        return FAIL(error, LKS_ERROR_IO,
                    "the server's reply is not the %s that was asked for; check the endpoint",
                    root);
    return FAIL(error, LKS_ERROR_UNAVAILABLE, "the server's reply is not a whole %s", root);
}

bool xml_ends_with(const text_builder *document, const char *root)
{
    const char *text = text_view(document);
    size_t end = document->size, size = strlen(root);
    while (end > 0 && isspace((unsigned char)text[end - 1]))
        end--;
    if (end < size + strlen("</>"))
        return false;
    const char *name = text + end - 1 - size;
    return memcmp(name - 2, "</", 2) == 0 && memcmp(name, root, size) == 0 && name[size] == '>';
}
