/* The options of SET. */
#ifndef HBR_CACHE_COMMAND_SET_OPTIONS_H
#define HBR_CACHE_COMMAND_SET_OPTIONS_H

#include "cache/command/command.h"

typedef enum hbr_set_condition {
    HBR_SET_ALWAYS,
    HBR_SET_IF_ABSENT,  /* NX */
    HBR_SET_IF_PRESENT, /* XX */
    HBR_SET_IF_EQUAL    /* IFEQ */
} hbr_set_condition;

/* The pointers refer to the command's arguments. */
typedef struct hbr_set_options {
    hbr_set_condition condition;
    const hbr_bytes *expected; /* The argument of IFEQ, or NULL. */
    const hbr_bytes *time;     /* The argument of EX, PX, EXAT or PXAT, not yet checked; or NULL. */
    unsigned time_flags;       /* HBR_FLAG_MILLISECONDS and HBR_FLAG_UNIX_TIME */
    bool get;
    bool keep_ttl;
} hbr_set_options;

/* Parses the arguments after a SET's value. Returns false for a syntax error. */
bool hbr_set_options_parse(hbr_set_options *options, const hbr_command *command);

#endif
