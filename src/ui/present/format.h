/* Figures as short text. A NAN, which is a figure that was not measured, gives "-". */
#pragma once

#include <stdint.h>

/* Returned by value, so that format_count(n).text can stand in a call. */
struct short_text {
    char text[32];
};

struct short_text format_integer(double value);
struct short_text format_percent(double value); /* "98.7", "1234" */
struct short_text format_ratio(double value);   /* "0.41", "21.3", "312" */
struct short_text format_count(double value);   /* "0.4", "312", "4.1k", "2.9G" */
struct short_text format_bytes(double value);   /* "512B", "4.0K", "14M": powers of 1024 */
struct short_text format_time(double ns);       /* "40 us", "112 ms", "5 s", "2.5 min" */
struct short_text format_signed(double value);  /* "+12.3", "-0.4" */
struct short_text format_letter(double value);

/* " (812)", to follow a name. Empty for a row that stands for several tasks, and has no id. */
struct short_text format_id(int32_t id);

/* The local time of day. */
struct short_text format_clock(uint64_t wall_ns);
