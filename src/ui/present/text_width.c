#include "ui/present/text_width.h"

#include <limits.h>

int character_width(wchar_t character)
{
    int width = character >= ' ' && character < 0x7f ? 1 : wcwidth(character);

    return width < 0 ? 1 : width;
}

wchar_t text_next(const char **text)
{
    wchar_t character = (unsigned char)**text;
    size_t size = character < 0x80 ? 1 : mbrtowc(&character, *text, MB_LEN_MAX, &(mbstate_t){0});

    *text += size > MB_LEN_MAX ? 1 : size;
    if (size == 1)
        return character >= ' ' && character < 0x7f ? character : '?';
    return size > MB_LEN_MAX || wcwidth(character) < 0 ? '?' : character;
}

int text_width(const char *text)
{
    int width = 0;

    while (*text)
        width += character_width(text_next(&text));
    return width;
}

size_t text_fit(const char *text, int width)
{
    const char *end = text;

    for (const char *next = text; *next && (width -= character_width(text_next(&next))) >= 0;)
        end = next;
    return (size_t)(end - text);
}
