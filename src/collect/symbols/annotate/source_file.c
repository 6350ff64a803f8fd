#include "collect/symbols/annotate/source_file.h"

#include "base/text.h"

#include <errno.h>
#include <unistd.h>

#define LINE_LIMIT 512
#define TAB_WIDTH 8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

int source_file_read(struct source_file *file, int fd)
{
    struct stat status;

    *file = (struct source_file){0};
    if (fstat(fd, &status))
        return -errno;
    if (status.st_size > SOURCE_SIZE_LIMIT)
        return -EFBIG;
    /* The kernel's own files give their size as 0, and reading some would wait or take data. */
    if (!status.st_size)
        return -ENODATA;
    file->text = xcalloc((size_t)status.st_size + 1, 1);

    ssize_t length = pread(fd, file->text, (size_t)status.st_size, 0);

    if (length < 0)
        return -errno;
    for (char *line = file->text + (strncmp(file->text, BYTE_ORDER_MARK, 3) ? 0 : 3);
         line < file->text + length;) {
        char *end = memchr(line, '\n', (size_t)(file->text + length - line));

        end = end ? end : file->text + length;
        *end = '\0';
        if (end > line && end[-1] == '\r')
            end[-1] = '\0';
        vec_push(&file->line_starts, (uint32_t)(line - file->text));
        line = end + 1;
    }
    return 0;
}

void source_file_fini(struct source_file *file)
{
    free(file->text);
    vec_free(&file->line_starts);
}

char *source_file_line(const struct source_file *file, uint32_t number)
{
    char line[LINE_LIMIT + TAB_WIDTH + 1];
    size_t length = 0;

    if (!number || number > file->line_starts.count)
        return NULL;
    for (const char *at = file->text + file->line_starts.items[number - 1];
         *at && length < LINE_LIMIT; at++) {
        do
            line[length++] = (char)(*at == '\t' ? ' ' : *at);
        while (*at == '\t' && length % TAB_WIDTH);
    }
    line[length] = '\0';
    return text_clean(line);
}
