/* The state of an adoption, and its passes over the table's rows. */
#ifndef HBR_CACHE_HBASE_SETUP_ADOPT_H
#define HBR_CACHE_HBASE_SETUP_ADOPT_H

#include "cache/hbase/setup/setup.h"

typedef struct hbr_adoption {
    hbr_setup *setup;
    bool is_dry_run;
    hbr_adopt_fn *progress;
    void *arg;

    hbr_settings settings; /* As requested, and then as probed. */
    hbr_adopt_counts counts;
    int64_t max_timestamp;   /* Of the fields that were checked. */
    int64_t clock_offset_us; /* The cluster's time minus hbr_now(); 0 until it has been read. */
} hbr_adoption;

typedef enum hbr_adopt_pass {
    HBR_ADOPT_CHECK,      /* Refuses what a cache cannot hold. It writes nothing. */
    HBR_ADOPT_BULK_WRITE, /* Writes headers in merged puts. It needs client timestamps. */
    HBR_ADOPT_REPAIR      /* Checks again, and repairs each header that is missing or outdated. */
} hbr_adopt_pass;

hbr_status hbr_adoption_run_pass(hbr_adoption *adoption, hbr_adopt_pass pass);

/* Returns the cluster's Unix time once that has been read, and until then this machine's. */
int64_t hbr_adoption_get_time_ms(const hbr_adoption *adoption);

#endif
