#include "store/option_text.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#define SPACES " \t\r\n"

char *trim_spaces(char *text)
{
    for (size_t end = strlen(text); end > 0 && strchr(SPACES, text[end - 1]); end--)
        text[end - 1] = '\0';
    return text + strspn(text, SPACES);
}

void option_name_normalize(const char *key, char name[OPTION_NAME_SIZE])
{
    (void)snprintf(name, OPTION_NAME_SIZE, "%s", key + strspn(key, SPACES));
    for (char *letter = trim_spaces(name); *letter; letter++)
        *letter = (char)(strchr("-. ", *letter) ? '_' : tolower((unsigned char)*letter));
}

bool option_parse_flag(const char *text, bool *result)
{
    static const char *const words[] = {"false", "true", "0", "1", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *result = i % 2 == 1;
            return true;
        }
    }
    return false;
}
