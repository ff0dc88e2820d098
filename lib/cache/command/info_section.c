#include "cache/command/info_section.h"

static bool is_section_requested(const hbr_command *command, const char *section)
{
    for (size_t i = 0; i < command->count; i++) {
        const hbr_bytes name = command->args[i];
        if (hbr_bytes_equal_ignore_case(name, section) ||
            hbr_bytes_equal_ignore_case(name, "default") ||
            hbr_bytes_equal_ignore_case(name, "all") ||
            hbr_bytes_equal_ignore_case(name, "everything"))
            return true;
    }
    return !command->count;
}

bool hbr_info_begin_section(hbr_buffer *lines, const hbr_command *command, const char *name)
{
    const bool is_requested = is_section_requested(command, name);
    if (is_requested)
        hbr_buffer_printf(lines, "%s# %s\r\n", lines->size ? "\r\n" : "", name);
    return is_requested;
}
