/* Limits what an unconfirmed repair deletes, so that a wrong database or prefix loses no data. */
#ifndef HBR_CACHE_MIGRATE_DELETION_LIMIT_H
#define HBR_CACHE_MIGRATE_DELETION_LIMIT_H

#include "cache/migrate/migration.h"

/* Counts the target's keys, and fails if too many of them are absent from the source. Blocks. */
hbr_status hbr_deletion_limit_check(hbr_migration_run *run, hbr_error *error);

/*
 * Counts one deletion of the repair itself, since the source may lose keys after that check. Fails
 * if it exceeds the limit. Loop owner only.
 */
hbr_status hbr_deletion_limit_add(hbr_migration_run *run, hbr_error *error);

#endif
