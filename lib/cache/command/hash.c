/* The commands on hashes. Those that list fields do so in byte order. */
#include "cache/command/counter.h"
#include "cache/command/cursor.h"
#include "cache/command/errors.h"
#include "cache/command/evaluators.h"
#include "cache/command/number.h"

#include <math.h>
#include <stdlib.h>

/* Sets a field of a hash or an absent key, and returns whether the field is new. */
static bool set_field(hbr_key *key, hbr_bytes name, hbr_bytes value)
{
    if (key->type != HBR_KEY_HASH)
        hbr_key_reset(key, HBR_KEY_HASH);
    hbr_field *field = hbr_key_find_or_add_field(key, name);
    if (!field)
        return false;
    const bool is_new = !field->is_present;
    field->value = value;
    field->is_present = true;
    field->is_dirty = true;
    key->field_count += is_new;
    key->change_count++;
    return is_new;
}

/* Removes a field, and the key with its last one. Returns whether the field was present. */
static bool remove_field(hbr_key *key, hbr_bytes name)
{
    hbr_field *field = hbr_key_find_field(key, name);
    if (!field || !field->is_present)
        return false;
    field->is_present = false;
    field->is_dirty = true;
    key->change_count++;
    if (key->field_count > 1)
        key->field_count--;
    else
        hbr_key_remove(key);
    return true;
}

/* Sets every pair and counts the new fields. Returns NULL on success, or the error reply. */
static hbr_reply *set_pairs(hbr_key *key, const hbr_command *command, int64_t *added_count)
{
    if (command->count % 2 == 0)
        return hbr_reply_new_arity_error(command);
    if (hbr_key_has_other_type(key, HBR_KEY_HASH))
        return hbr_reply_new_wrong_type_error();
    for (size_t i = 1; i < command->count; i += 2)
        *added_count += set_field(key, command->args[i], command->args[i + 1]);
    return NULL;
}

hbr_reply *hbr_eval_hset(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    int64_t added_count = 0;
    hbr_reply *error = set_pairs(key, command, &added_count);
    return error ? error : hbr_reply_new_integer(added_count);
}

hbr_reply *hbr_eval_hmset(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    int64_t added_count = 0;
    hbr_reply *error = set_pairs(key, command, &added_count);
    return error ? error : hbr_reply_new_ok();
}

hbr_reply *hbr_eval_hsetnx(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    if (hbr_key_get_field(key, command->args[1]))
        return hbr_reply_new_integer(0);
    return hbr_eval_hset(key, command, env);
}

static hbr_reply *new_field_reply(const hbr_key *key, hbr_bytes name)
{
    const hbr_bytes *value = hbr_key_get_field(key, name);
    return value ? hbr_reply_new_string(*value) : hbr_reply_new_nil();
}

hbr_reply *hbr_eval_hget(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    return new_field_reply(key, command->args[1]);
}

hbr_reply *hbr_eval_hmget(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    hbr_reply *array = hbr_reply_new_array(command->count - 1);
    for (size_t i = 1; array && i < command->count; i++)
        hbr_reply_set(array, i - 1, new_field_reply(key, command->args[i]));
    return hbr_reply_complete_array(array);
}

hbr_reply *hbr_eval_hlen(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)command, (void)env;
    return hbr_reply_new_integer((int64_t)key->field_count);
}

hbr_reply *hbr_eval_hstrlen(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    const hbr_bytes *value = hbr_key_get_field(key, command->args[1]);
    return hbr_reply_new_integer(value ? (int64_t)value->size : 0);
}

hbr_reply *hbr_eval_hexists(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    return hbr_reply_new_integer(hbr_key_get_field(key, command->args[1]) != NULL);
}

hbr_reply *hbr_eval_hdel(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    int64_t removed_count = 0;
    for (size_t i = 1; i < command->count; i++)
        removed_count += remove_field(key, command->args[i]);
    return hbr_reply_new_integer(removed_count);
}

hbr_reply *hbr_eval_hincrby(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    int64_t increment = 0;
    if (!hbr_number_parse(command->args[2], &increment))
        return hbr_reply_new_not_integer_error();
    if (hbr_key_has_other_type(key, HBR_KEY_HASH))
        return hbr_reply_new_wrong_type_error();
    hbr_counter counter = {.text = hbr_key_get_field(key, command->args[1]), .arena = &key->arena};
    hbr_reply *reply =
        hbr_counter_add_integer(&counter, increment, "ERR hash value is not an integer");
    if (counter.sum.size)
        set_field(key, command->args[1], counter.sum);
    return reply;
}

hbr_reply *hbr_eval_hincrbyfloat(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    long double increment = 0;
    if (!hbr_number_parse_float(command->args[2], &increment))
        return hbr_reply_new_error(HBR_NOT_FLOAT_ERROR);
    if (isinf(increment))
        return hbr_reply_new_error("ERR value is NaN or Infinity");
    if (hbr_key_has_other_type(key, HBR_KEY_HASH))
        return hbr_reply_new_wrong_type_error();
    hbr_counter counter = {.text = hbr_key_get_field(key, command->args[1]), .arena = &key->arena};
    hbr_reply *reply = hbr_counter_add_float(&counter, increment, "ERR hash value is not a float");
    if (counter.sum.size)
        set_field(key, command->args[1], counter.sum);
    return reply;
}

typedef struct field_pair {
    hbr_bytes name, value;
} field_pair;

static int compare_names(const void *a, const void *b)
{
    return hbr_bytes_compare(((const field_pair *)a)->name, ((const field_pair *)b)->name);
}

static bool is_on_page(const hbr_key *key, const hbr_scan_args *page, hbr_bytes name)
{
    return hbr_bytes_compare(name, page->from) >= 0 &&
           (!key->has_next_page || hbr_bytes_compare(name, key->next_page) < 0) &&
           hbr_scan_args_match(page, name, key->type);
}

/* Collects the fields that are present and, unless `page` is NULL, on it. */
static void collect_fields(hbr_buffer *pairs, const hbr_key *key, const hbr_scan_args *page)
{
    HBR_LIST_EACH (link, &key->fields) {
        const hbr_field *field = HBR_CONTAINER_OF(link, hbr_field, link);
        const field_pair pair = {field->entry.key, field->value};
        if (field->is_present && (!page || is_on_page(key, page, pair.name)))
            hbr_buffer_add(pairs, hbr_mem(&pair, sizeof pair));
    }
}

static hbr_reply *list_fields(const hbr_key *key, const hbr_scan_args *page, bool names,
                              bool values)
{
    hbr_buffer buffer = {0};
    collect_fields(&buffer, key, page);
    field_pair *pairs = (field_pair *)(void *)buffer.data;
    const size_t count = buffer.size / sizeof *pairs;
    if (count)
        qsort(pairs, count, sizeof *pairs, compare_names);

    hbr_reply *array =
        buffer.failed ? NULL : hbr_reply_new_array(names && values ? 2 * count : count);
    for (size_t i = 0, index = 0; array && i < count; i++) {
        if (names)
            hbr_reply_set(array, index++, hbr_reply_new_string(pairs[i].name));
        if (values)
            hbr_reply_set(array, index++, hbr_reply_new_string(pairs[i].value));
    }
    hbr_buffer_release(&buffer);
    return hbr_reply_complete_array(array);
}

hbr_reply *hbr_eval_hgetall(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    return list_fields(key, NULL, hbr_command_has_flag(command, HBR_FLAG_NAMES),
                       hbr_command_has_flag(command, HBR_FLAG_VALUES));
}

hbr_reply *hbr_eval_hscan(hbr_key *key, const hbr_command *command, const hbr_eval_env *env)
{
    (void)env;
    if (!hbr_cursor_is_valid(command->args[1]))
        return hbr_reply_new_cursor_error();
    if (key->type == HBR_KEY_NONE)
        return hbr_reply_new_scan_page(NULL, hbr_reply_new_array(0));
    if (key->type != HBR_KEY_HASH)
        return hbr_reply_new_wrong_type_error();
    hbr_scan_args page;
    hbr_reply *error = hbr_scan_args_parse(&page, command, &key->arena);
    if (error)
        return error;
    return hbr_reply_new_scan_page(key->has_next_page ? &key->next_page : NULL,
                                   list_fields(key, &page, true, true));
}

void hbr_plan_fields(const hbr_command *command, const hbr_key *loaded, hbr_read_plan *plan)
{
    (void)loaded;
    for (size_t i = 0, count = hbr_command_count_fields(command); i < count; i++)
        hbr_read_plan_add_column(plan, hbr_command_get_field(command, i));
}

void hbr_plan_all_fields(const hbr_command *command, const hbr_key *loaded, hbr_read_plan *plan)
{
    (void)command, (void)loaded;
    hbr_read_plan_add_all(plan);
}

static bool has_count_option(const hbr_command *hscan)
{
    for (size_t i = 2; i < hscan->count; i += 2) {
        if (hbr_bytes_equal_ignore_case(hscan->args[i], "COUNT"))
            return true;
    }
    return false;
}

/* Whether a page is worth a second read depends on the field count, which is in the header. */
void hbr_plan_hscan(const hbr_command *command, const hbr_key *loaded, hbr_read_plan *plan)
{
    /* Without COUNT, a hash up to this size is one page, as a small hash is in Redis. */
    const size_t max_unpaged_fields = 128;
    if (plan->allows_page && (!loaded || loaded->type != HBR_KEY_HASH))
        return;
    hbr_scan_args page;
    hbr_reply *error = hbr_scan_args_parse(&page, command, &plan->arena);
    if (error || !loaded || page.count >= INT32_MAX ||
        loaded->field_count <= (has_count_option(command) ? page.count : max_unpaged_fields))
        hbr_read_plan_add_all(plan);
    else
        hbr_read_plan_add_page(plan, page.from, page.count);
    hbr_reply_free(error);
}
