/* An intrusive doubly linked list. All zeros is an empty list, or an unlinked link. */
#ifndef HBR_UTIL_LIST_H
#define HBR_UTIL_LIST_H

#include <stddef.h>

typedef struct hbr_link {
    struct hbr_link *next, *prev;
    struct hbr_list *list;
} hbr_link;

typedef struct hbr_list {
    hbr_link *first, *last;
    size_t count;
} hbr_list;

/* The struct of `type` whose `member` is at `pointer`. */
#define HBR_CONTAINER_OF(pointer, type, member) \
    ((type *)hbr_subtract_offset(pointer, offsetof(type, member)))

#define HBR_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Iterates over `list`. The body may remove the current link, and no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `link` is a declarator. */
#define HBR_LIST_EACH(link, list)                                                                 \
    for (hbr_link *link = (list)->first, *link##_next; (link) && (link##_next = (link)->next, 1); \
         (link) = link##_next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void *hbr_subtract_offset(void *pointer, size_t offset)
{
    return (char *)pointer - offset;
}

/* Removes `link` from its list, if it is in one. */
static inline void hbr_list_remove(hbr_link *link)
{
    hbr_list *list = link->list;
    if (!list)
        return;
    *(link->prev ? &link->prev->next : &list->first) = link->next;
    *(link->next ? &link->next->prev : &list->last) = link->prev;
    list->count--;
    *link = (hbr_link){0};
}

/* These move `link`, from any list that it is in, to the end or the front of `list`. */
static inline void hbr_list_append(hbr_list *list, hbr_link *link)
{
    hbr_list_remove(link);
    *link = (hbr_link){.prev = list->last, .list = list};
    *(list->last ? &list->last->next : &list->first) = link;
    list->last = link;
    list->count++;
}

static inline void hbr_list_prepend(hbr_list *list, hbr_link *link)
{
    hbr_list_remove(link);
    *link = (hbr_link){.next = list->first, .list = list};
    *(list->first ? &list->first->prev : &list->last) = link;
    list->first = link;
    list->count++;
}

/* Removes and returns the first link; NULL if there is none. */
static inline hbr_link *hbr_list_pop(hbr_list *list)
{
    hbr_link *link = list->first;
    if (!link)
        return NULL;
    list->first = link->next;
    *(link->next ? &link->next->prev : &list->last) = NULL;
    list->count--;
    *link = (hbr_link){0};
    return link;
}

/* Moves every link of `from` to the end of `list`. */
static inline void hbr_list_splice(hbr_list *list, hbr_list *from)
{
    while (from->first)
        hbr_list_append(list, from->first);
}

#endif
