#include "os/users.h"

#include "os/helper.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>

static int look_up(const struct message_body *request, struct message_body *reply)
{
    struct passwd account;
    struct passwd *found = NULL;
    char strings[4096];

    getpwuid_r(*(const uid_t *)request->bytes.items, &account, strings, sizeof strings, &found);
    if (!found)
        return -ENOENT;
    message_body_add(reply, found->pw_name, strlen(found->pw_name) + 1);
    return 0;
}

int user_find_name(uid_t uid, char **name)
{
    struct helper_call call = {look_up, &uid, sizeof uid, .key = uid, .takes_late_reply = true};
    struct message_body reply;
    int result = helper_call(&call, &reply);

    *name = result ? NULL : xstrdup((const char *)reply.bytes.items);
    message_body_fini(&reply);
    return result;
}
