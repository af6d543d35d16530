/* Atomic integers and the two ways to wait for another thread. */
#define load_shared(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define store_shared(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
#define replace_shared(p, expected, value) __sync_bool_compare_and_swap(p, expected, value)

#ifdef __x86_64__
#define spin_once() __builtin_ia32_pause()
#else
#define spin_once() __asm__ volatile("yield")
#endif

#ifdef _WIN32
__declspec(dllimport) int __stdcall SwitchToThread(void);
#define yield_processor() SwitchToThread()
#else
#include <sched.h>
#define yield_processor() sched_yield()
#endif
