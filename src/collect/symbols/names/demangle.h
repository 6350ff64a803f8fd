/* C++ and Rust names as their authors wrote them, without parameters. */
#pragma once

#define DEMANGLED_LIMIT 1024

/* For the caller to free. A longer name ends in "..."; one that is not mangled is copied. */
char *demangle(const char *name);
