/* Writing JSON to stdout. */
#ifndef CLI_JSON_H
#define CLI_JSON_H

#include <hbrest/common.h>

/* Writes "name":"value", or "name_hex" and hexadecimal digits for bytes that are not UTF-8. */
void cli_print_json_member(const char *name, hbr_bytes value);

#endif
