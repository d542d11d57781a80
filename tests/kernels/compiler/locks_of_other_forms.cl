/*!
# Each item adds 1 under a lock. None of these locks swaps a constant in a loop's condition.

[config]
name: locks_of_other_forms
dimensions: 1
global_size: 1024 0 0
local_size: 32 0 0

[test]
name: the free value comes from memory
kernel_name: free_value_from_memory
arg_in: 0 buffer int[2] 7 7
arg_in: 1 buffer int[1] 0
arg_out: 1 buffer int[1] 1024

[test]
name: fences order a plain variable
kernel_name: fenced
arg_in: 0 buffer int[1] 0
arg_in: 1 buffer int[1] 0
arg_out: 1 buffer int[1] 1024

[test]
name: a semaphore of one
kernel_name: semaphore
arg_in: 0 buffer int[1] 1
arg_in: 1 buffer int[1] 0
arg_out: 1 buffer int[1] 1024
!*/

kernel void free_value_from_memory(global int *lock, volatile global int *total) {
    int unlocked = lock[1];
    while (atomic_cmpxchg(lock, unlocked, 1) != unlocked) {}
    *total += 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(lock, unlocked);
}

kernel void fenced(volatile global int *lock, global int *total) {
    for (bool done = false; !done;)
        if (atomic_cmpxchg(lock, 0, 1) == 0) {
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            *total += 1;
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(lock, 0);
            done = true;
        }
}

kernel void semaphore(volatile global int *count, volatile global int *total) {
    int seen;
    do seen = *count;
    while (seen == 0 || atomic_cmpxchg(count, seen, seen - 1) != seen);
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    *total += 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(count);
}
