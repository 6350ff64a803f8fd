/* What `pmutop doctor` looks at. Each check tries the real thing, and changes nothing. */
#pragma once

#include "base/vec.h"
#include "collect/host/advice.h"

enum verdict {
    VERDICT_WORKS,
    VERDICT_LIMITED, /* pmutop runs, without this */
    VERDICT_FAILS,   /* no events can be used */
    VERDICT_UNTRIED, /* an earlier check failed */
};

struct finding {
    const char *subject;
    enum verdict verdict;
    struct advice advice; /* `cause` says what was found; `fix` may be "" */
};

struct findings {
    VEC(struct finding) list;
};

/* The caller frees findings->list. */
void checks_run(struct findings *findings);
