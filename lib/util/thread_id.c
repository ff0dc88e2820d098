#include "util/thread_id.h"

uint64_t hbr_get_thread_id(void)
{
    static _Atomic uint64_t last_id;
    static _Thread_local uint64_t id;
    if (!id)
        id = ++last_id;
    return id;
}
