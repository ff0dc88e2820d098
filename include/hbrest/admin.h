/*
 * Tables, namespaces and the cluster. These are operations like those of client.h, with the same
 * rules on ownership, threads, statuses and bad arguments. Those that change a table or a namespace
 * use the `admin_timeout` option as their timeout.
 */
#ifndef HBREST_ADMIN_H
#define HBREST_ADMIN_H

#include <hbrest/client.h>

HBR_BEGIN_DECLS

/* A node of a description: a name, attributes, and child nodes, which are called parts. */
typedef struct hbr_info hbr_info;

/* One attribute, with its value as text unless it is a row key. A NUL byte follows the value. */
typedef struct hbr_attribute {
    const char *name;
    hbr_bytes value;
} hbr_attribute;

/*
 * Creates a table. Accepts hbr_op_family, hbr_op_family_attribute and hbr_op_attribute. A table
 * that exists is not changed: HBR_REFUSED with HBR_CAUSE_EXISTS.
 */
HBR_API hbr_op *hbr_op_table_create(const char *table);

/*
 * Changes the families and attributes that the same setters and hbr_op_drop_family name, and keeps
 * the others. The gateway disables the table during the change, unless there is nothing to change.
 */
HBR_API hbr_op *hbr_op_table_alter(const char *table);

/* Drops a table with its data. An unknown one is HBR_REFUSED with HBR_CAUSE_NO_TABLE. */
HBR_API hbr_op *hbr_op_table_drop(const char *table);

/* HBR_OK if the table exists, enabled or not, and HBR_MISSING if it does not. */
HBR_API hbr_op *hbr_op_table_exists(const char *table);

/* The table's attributes, with a part for each family. Attributes are sorted by name. */
HBR_API hbr_op *hbr_op_table_describe(const char *table);

/* A part for each region in key order, with "startKey", "endKey", "location" and "id". */
HBR_API hbr_op *hbr_op_table_regions(const char *table);

/*
 * A part for each table of `name_space`, or of all for NULL, with the name that operations accept.
 */
HBR_API hbr_op *hbr_op_table_list(const char *name_space);

/*
 * Checks a table that is meant for a Search index: HBR_OK, or HBR_CONDITION_FAILED with a part for
 * each violated rule, named after the family and with "attribute", "value" and "problem".
 */
HBR_API hbr_op *hbr_op_table_check_search(const char *table);

/*
 * Creates a namespace. Accepts hbr_op_attribute. If it exists: HBR_REFUSED with HBR_CAUSE_EXISTS.
 */
HBR_API hbr_op *hbr_op_namespace_create(const char *name);

/* Changes the attributes named by hbr_op_attribute, and keeps the others. */
HBR_API hbr_op *hbr_op_namespace_alter(const char *name);

/* Drops a namespace, or ends as HBR_REFUSED if it is unknown or has tables. */
HBR_API hbr_op *hbr_op_namespace_drop(const char *name);

/* The namespace's attributes. An unknown one is HBR_REFUSED with HBR_CAUSE_NO_TABLE. */
HBR_API hbr_op *hbr_op_namespace_describe(const char *name);

/* A part for each namespace. */
HBR_API hbr_op *hbr_op_namespace_list(void);

/* One gateway's "REST", "Server", "JVM" and "OS", and from 2.6 "Version". HBase may be down. */
HBR_API hbr_op *hbr_op_gateway_version(void);

/* HBase's "Version". */
HBR_API hbr_op *hbr_op_cluster_version(void);

/*
 * The cluster's "regions", "requests" and "averageLoad", with a part for each region server. Its
 * "state" is "live" or "dead", and a live one has its load as attributes and its regions as parts.
 */
HBR_API hbr_op *hbr_op_cluster_status(void);

/* Adds a family with HBase's defaults, unless the table has it. */
HBR_API void hbr_op_family(hbr_op *op, const char *family);

/*
 * The same, and sets one of its attributes, such as VERSIONS or TTL. A NULL or empty value restores
 * the default. HBase's own attributes are validated and case-insensitive; others are stored as
 * given. Directives of HBase shell, such as SPLITS and METHOD, are HBR_REFUSED.
 */
HBR_API void hbr_op_family_attribute(hbr_op *op, const char *family, const char *name,
                                     const char *value);

/* Sets an attribute of the table or namespace itself, in the same way. */
HBR_API void hbr_op_attribute(hbr_op *op, const char *name, const char *value);

/* Removes a family with its data. */
HBR_API void hbr_op_drop_family(hbr_op *op, const char *family);

/*
 * The description that `op` read, or NULL. It is valid until the operation is freed or run again.
 */
HBR_API const hbr_info *hbr_op_info(const hbr_op *op);

/*
 * The functions below treat NULL as an empty description. The operation owns what they return,
 * which is valid as long as the description.
 */

/* The name, which may be empty, followed by a NUL byte. */
HBR_API hbr_bytes hbr_info_name(const hbr_info *info);

/* The attributes. Their number is stored in `*count` unless `count` is NULL. */
HBR_API const hbr_attribute *hbr_info_attributes(const hbr_info *info, size_t *count);

/* An attribute's value, with NULL as its data if there is no such attribute. */
HBR_API hbr_bytes hbr_info_get(const hbr_info *info, const char *name);

/* The number of parts. */
HBR_API size_t hbr_info_count(const hbr_info *info);

/* The part at `index`, counting from 0; NULL past the last. */
HBR_API const hbr_info *hbr_info_part(const hbr_info *info, size_t index);

/* The first part called `name`, or NULL. */
HBR_API const hbr_info *hbr_info_find(const hbr_info *info, const char *name);

HBR_END_DECLS

#endif
