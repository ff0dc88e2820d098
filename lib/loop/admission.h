/*
 * Overload control for writes that take a request each. A call is accepted only if the writes
 * ahead of it can finish well within its timeout, at the rate that earlier calls have measured. And
 * a write is not sent if its reply would come after its deadline, which would leave it unknown.
 */
#ifndef HBR_LOOP_ADMISSION_H
#define HBR_LOOP_ADMISSION_H

#include "loop/call.h"

/* These two require the loop's `lock`. */

/* Counts an asynchronous call's writes as pending, or returns false if they would take too long. */
bool hbr_admission_acquire(hbr_loop *loop, const hbr_call *call);

/* Releases the writes of an asynchronous `call` that has ended, and updates the rate. */
void hbr_admission_release(hbr_loop *loop, const hbr_call *call);

/* These two are for the loop's owner. */

/* Records the response to a write request, which took `latency` microseconds. */
void hbr_admission_record_write(hbr_loop *loop, int64_t latency, bool applied);

/* Whether too little of the task's timeout remains to send a write. */
bool hbr_admission_is_too_late(const hbr_task *task);

/* The error of a write that was not sent for that reason. */
extern const hbr_error hbr_error_too_late;

#endif
