/* The sections of INFO. */
#ifndef HBR_CACHE_COMMAND_INFO_SECTION_H
#define HBR_CACHE_COMMAND_INFO_SECTION_H

#include "cache/command/command.h"

/* If `command` requests the section `name`, adds its heading to `lines` and returns true. */
bool hbr_info_begin_section(hbr_buffer *lines, const hbr_command *command, const char *name);

#endif
