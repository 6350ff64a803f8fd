#include "model/annotation.h"

void annotation_free(struct annotation *annotation)
{
    if (!annotation)
        return;
    vec_each (line, &annotation->lines) {
        free(line->path);
        free(line->text);
        free(line->inlined);
    }
    vec_each (instruction, &annotation->instructions)
        free(instruction->text);
    vec_free(&annotation->lines);
    vec_free(&annotation->instructions);
    free(annotation->problem);
    free(annotation);
}
