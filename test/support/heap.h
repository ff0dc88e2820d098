/* Measures the process's heap. Thread-safe. */
#ifndef TEST_SUPPORT_HEAP_H
#define TEST_SUPPORT_HEAP_H

#include <stddef.h>

/* Returns the number of allocated bytes, with or without AddressSanitizer. */
size_t test_get_heap_bytes(void);

#endif
