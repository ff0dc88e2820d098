/*
 * An optimistic update: WATCH a key, read it, and write it only if no other client has meanwhile.
 *
 *     cc optimistic_update.c $(pkg-config --cflags --libs hbrest) -o optimistic_update
 *     ./optimistic_update http://localhost:8080 TABLE
 */
#include <hbrest/hbrest.h>

#include <stdio.h>
#include <stdlib.h>

/* Returns EXEC's reply, or the error of GET. If WATCH fails, EXEC does too. */
static hbr_reply *try_withdrawal(hbr_session *session, const char *table, long amount,
                                 hbr_session *concurrent_client)
{
    hbr_reply_free(hbr_session_command(session, table, "WATCH balance"));
    hbr_reply *reply = hbr_session_command(session, table, "GET balance");
    if (hbr_reply_status(reply) != HBR_OK) {
        hbr_reply_free(hbr_session_command(session, table, "UNWATCH"));
        return reply;
    }
    const long balance = strtol(hbr_reply_text(reply), NULL, 10);
    hbr_reply_free(reply);
    printf("read a balance of %ld\n", balance);

    if (concurrent_client)
        hbr_reply_free(hbr_session_command(concurrent_client, table, "INCRBY balance 100"));

    /* An atomic batch stands for MULTI, its commands and EXEC. */
    hbr_batch *batch = hbr_batch_new(table, HBR_BATCH_ATOMIC);
    hbr_batch_add(batch, "SET balance %ld", balance - amount);
    reply = hbr_session_run(session, batch);
    hbr_batch_free(batch);
    return reply;
}

int main(int argc, char **argv)
{
    hbr_cache *cache;
    hbr_error error = {.message = "usage: optimistic_update URL TABLE"};
    if (argc != 3 || hbr_cache_open(&cache, argv[1], NULL, &error) != HBR_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }

    /* A second session changes the key during the first attempt, so that EXEC replies nil. */
    hbr_session *session = hbr_session_new(cache), *concurrent_client = hbr_session_new(cache);
    hbr_reply *reply = try_withdrawal(session, argv[2], 30, concurrent_client);
    while (hbr_reply_type(reply) == HBR_REPLY_NIL) {
        puts("the balance changed; retrying");
        hbr_reply_free(reply);
        reply = try_withdrawal(session, argv[2], 30, NULL);
    }
    const bool succeeded = hbr_reply_status(reply) == HBR_OK;
    if (succeeded)
        puts("withdrew 30");
    else
        fprintf(stderr, "%s\n", hbr_reply_text(reply));
    hbr_reply_free(reply);
    hbr_session_free(concurrent_client);
    hbr_session_free(session);
    hbr_cache_close(cache);
    return !succeeded;
}
