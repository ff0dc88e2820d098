/* A handle's statistics as `name:value` lines, each ending in CRLF, and as a public snapshot. */
#ifndef HBR_LOOP_REPORT_H
#define HBR_LOOP_REPORT_H

#include "loop/loop.h"

/* Appends the loop's lines, then those of each fork state with a `report`. Loop owner only. */
void hbr_report_write(hbr_loop *loop, hbr_buffer *lines);

/* Appends one line. */
void hbr_report_add_number(hbr_buffer *lines, const char *name, int64_t number);
void hbr_report_add_text(hbr_buffer *lines, const char *name, const char *text);

/* Returns the same lines as the public type, or NULL. Any thread but the loop's owner. */
struct hbr_statistics *hbr_report_get_snapshot(hbr_loop *loop);

#endif
