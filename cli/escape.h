/* HBase shell's escaping of bytes as \xNN. */
#ifndef CLI_ESCAPE_H
#define CLI_ESCAPE_H

#include <hbrest/common.h>

#include <stdio.h>

#define CLI_BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define CLI_INVALID_ESCAPE_ERROR "a backslash must start \\xNN; write a backslash itself as \\x5C"

/* Returns the byte NN if `text` starts with \xNN, otherwise -1. */
int cli_parse_hex_escape(const char *text, size_t size);

/* Replaces each \xNN in `text` and updates `*size`. Returns false for any other backslash. */
bool cli_unescape(char *text, size_t *size);

/* Writes bytes with \xNN for a backslash, a control byte and a byte outside valid UTF-8. */
void cli_print_escaped(FILE *out, hbr_bytes bytes);

bool cli_is_utf8(hbr_bytes bytes);

#endif
