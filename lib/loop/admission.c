#include "loop/admission.h"

enum {
    /* Writes per second, until a call has measured the rate. */
    INITIAL_WRITE_RATE = 1000,
    /* The pending writes may take this fraction of a call's timeout. */
    QUEUE_TIME_DIVISOR = 3,
    /* One call raises the limit to at most this multiple of the writes that it saw finish. */
    MAX_GROWTH = 4,
    /* Accepted regardless of the rate, since writes to one key may share a request. */
    MIN_WRITE_LIMIT = 128
};

const hbr_error hbr_error_too_late = {
    HBR_NOT_APPLIED, HBR_CAUSE_TIMEOUT,
    "timed out: too little time remained to send the write and receive its reply"};

static double get_write_rate(const hbr_loop *loop)
{
    return loop->shared.write_rate > 0 ? loop->shared.write_rate : (double)INITIAL_WRITE_RATE;
}

static double get_max_queue_seconds(const hbr_call *call)
{
    return (double)call->timeout.duration_us / (double)HBR_SECOND / (double)QUEUE_TIME_DIVISOR;
}

bool hbr_admission_acquire(hbr_loop *loop, const hbr_call *call)
{
    const size_t pending = loop->shared.pending_writes;
    if (call->write_count && pending >= MIN_WRITE_LIMIT &&
        (double)(pending + call->write_count) > get_write_rate(loop) * get_max_queue_seconds(call))
        return false;
    loop->shared.pending_writes += call->write_count;
    return true;
}

void hbr_admission_release(hbr_loop *loop, const hbr_call *call)
{
    if (!call->write_count)
        return;
    loop->shared.pending_writes -= call->write_count;
    const double seconds = (double)(hbr_now() - call->started_at) / (double)HBR_SECOND;
    const double max_seconds = get_max_queue_seconds(call);
    const double min_seconds = max_seconds / (double)MAX_GROWTH;
    const double rate = (double)(loop->run.applied_writes - call->applied_writes_before + 1) /
                        (seconds > min_seconds ? seconds : min_seconds);
    /* A short call may have found the gateway idle, so only a long one can lower the rate. */
    if (seconds > max_seconds ? rate < get_write_rate(loop) : rate > get_write_rate(loop))
        loop->shared.write_rate = rate;
}

void hbr_admission_record_write(hbr_loop *loop, int64_t latency, bool applied)
{
    loop->run.applied_writes += applied;
    const int64_t average = loop->run.write_latency ? loop->run.write_latency : latency;
    loop->run.write_latency = average + (latency - average) / 8;
}

bool hbr_admission_is_too_late(const hbr_task *task)
{
    const hbr_timeout *timeout = hbr_task_get_timeout(task);
    if (!timeout)
        return false;
    const int64_t duration = timeout->duration_us;
    const int64_t margin = hbr_max(duration / 10, task->loop->run.write_latency * 3 / 2);
    return timeout->deadline - hbr_now() < hbr_min(margin, duration / 2);
}
