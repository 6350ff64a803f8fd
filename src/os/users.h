/* The name service, which may be a server that does not answer. */
#pragma once

#include <sys/types.h>

/* 0 and a name for the caller to free; or NULL and -errno, -ENOENT if the user has none. */
int user_find_name(uid_t uid, char **name);
