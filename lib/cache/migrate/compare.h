/* Compares one key on the two sides of a migration, and repairs it if the run does repairs. */
#ifndef HBR_CACHE_MIGRATE_COMPARE_H
#define HBR_CACHE_MIGRATE_COMPARE_H

#include "cache/migrate/pass.h"

/* An item with `copy.is_kept` set counts as kept instead of equal. */
extern const hbr_pass_spec hbr_compare_pass;

#endif
