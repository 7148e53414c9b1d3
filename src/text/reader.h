/* Taking ASCII words and numbers off the front of a text, whatever the locale. */
#ifndef LKS_TEXT_READER_H
#define LKS_TEXT_READER_H

#include "base/util.h"
#include "lakesift/value.h"

typedef struct text_reader {
    const char *at, *end;
} text_reader;

static inline bool ascii_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline char ascii_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

static inline bool ascii_is_letter(char c)
{
    return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

static inline bool ascii_is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Whether `text` is `word` in any case. */
static inline bool ascii_equals(lks_str text, const char *word)
{
    size_t i = 0;
    while (i < text.size && word[i] && ascii_lower(text.data[i]) == ascii_lower(word[i]))
        i++;
    return i == text.size && !word[i];
}

/* A reader of `text` without the spaces around it. */
static inline text_reader text_reader_of(lks_str text)
{
    const char *data = text.size ? text.data : "";
    text_reader input = {data, data + text.size};
    while (input.at < input.end && ascii_is_space(*input.at))
        input.at++;
    while (input.at < input.end && ascii_is_space(input.end[-1]))
        input.end--;
    return input;
}

static inline lks_str text_rest(text_reader input)
{
    return (lks_str){input.at, (size_t)(input.end - input.at)};
}

/* The next character, or NUL at the end. */
static inline char text_peek(const text_reader *input)
{
    return (char)(input->at < input->end ? *input->at : '\0');
}

/* Takes the next character if it is one of `choices`, and returns it. Otherwise returns NUL. */
static inline char text_take(text_reader *input, const char *choices)
{
    return (char)(text_peek(input) && strchr(choices, *input->at) ? *input->at++ : '\0');
}

static inline void text_skip_spaces(text_reader *input)
{
    while (ascii_is_space(text_peek(input)))
        input->at++;
}

static inline lks_str text_take_letters(text_reader *input)
{
    const char *first = input->at;
    while (ascii_is_letter(text_peek(input)))
        input->at++;
    return (lks_str){first, (size_t)(input->at - first)};
}

/* Takes up to `most` digits, which is at most 18, and returns how many there were. */
static inline int text_take_digits(text_reader *input, int most, int64_t *number)
{
    int count = 0;
    for (*number = 0; count < most && ascii_is_digit(text_peek(input)); count++)
        *number = *number * 10 + (*input->at++ - '0');
    return count;
}

#endif
