#include "platform/threads.h"

#include "platform/process.h"

#include <linux/membarrier.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

/* This is longer than the slowest timer tick. An interrupt drains a core's pending stores. */
enum { DRAIN_NS = 20 * 1000 * 1000 };

bool fence_prepare(void)
{
    return syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

bool fence_all_threads(void)
{
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) == 0)
        return true;
    for (uint64_t until = process_time_ns() + DRAIN_NS; process_time_ns() < until;)
        atomic_thread_fence(memory_order_seq_cst);
    return false;
}
