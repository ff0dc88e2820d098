/* A reference to a scanner on a gateway. Old gateways never evict one, so it must be closed. */
#ifndef HBR_CLIENT_SCAN_SCANNER_REF_H
#define HBR_CLIENT_SCAN_SCANNER_REF_H

#include "client/core/client.h"

/* All zeros is no scanner. */
typedef struct hbr_scanner_ref {
    hbr_gateway *gateway;
    char id[64];
} hbr_scanner_ref;

/* Sets `scanner` from the response to an open request. Returns false if it has no valid id. */
bool hbr_scanner_parse_location(hbr_scanner_ref *scanner, const hbr_http_request *request);

/* Appends the scanner's path. Only the id is taken from the gateway, never a host. */
void hbr_url_add_scanner(hbr_buffer *url, const char *table, const hbr_scanner_ref *scanner);

/* Closes `scanner`, if set, in the background and ignores the result. Loop owner only. */
void hbr_scanner_close(hbr_client *client, const char *table, hbr_scanner_ref *scanner);

/* If `*open_request` is in flight, takes ownership of it and closes the scanner that it opens. */
void hbr_scanner_close_opening(hbr_client *client, const char *table,
                               hbr_http_request **open_request);

#endif
