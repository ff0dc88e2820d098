#include "heap.h"

#include <malloc.h>

/* AddressSanitizer has this, and replaces the allocator that mallinfo2 describes. */
size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

size_t test_get_heap_bytes(void)
{
    if (__sanitizer_get_current_allocated_bytes)
        return __sanitizer_get_current_allocated_bytes();
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}
