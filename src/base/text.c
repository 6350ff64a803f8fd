#include "base/text.h"

#include "base/alloc.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

static locale_t utf8;

static void load_utf8(void)
{
    utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool is_harmless(wchar_t c)
{
    bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
    bool layout = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    bool no_character = c == 0xfffe || c == 0xffff || c > 0x10ffff;

    return !control && !layout && !no_character;
}

char *text_clean(const char *text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!text)
        return NULL;
    pthread_once(&once, load_utf8);

    size_t left = strlen(text);
    char *clean = xmalloc(left + 1);
    char *out = clean;
    locale_t previous = uselocale(utf8);

    while (left) {
        wchar_t c = (unsigned char)*text;
        size_t size = c < 0x80 ? 1 : mbrtowc(&c, text, left, &(mbstate_t){0});
        bool valid = size <= left;

        size = valid ? size : 1;
        out = valid && is_harmless(c) ? mempcpy(out, text, size) : mempcpy(out, "?", 1);
        text += size;
        left -= size;
    }
    *out = '\0';
    uselocale(previous);
    return clean;
}
