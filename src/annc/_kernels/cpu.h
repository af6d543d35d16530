/* What the processor and its operating system can run. */
#include <stdint.h>

#if defined(__clang__)
#define COMPILER_NAME "Clang " __clang_version__
#else
#define COMPILER_NAME "GCC " __VERSION__
#endif

#if defined(__x86_64__)
/* Registers eax, ebx, ecx and edx are numbers 0 to 3. <cpuid.h> can clash with Windows' headers. */
static uint32_t read_subleaf(uint32_t leaf, uint32_t subleaf, int number) {
    uint32_t r[4];
    __asm__ volatile("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "a"(leaf), "c"(subleaf));
    return r[number];
}

static uint32_t read_xcr0(void) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#else
#define read_subleaf(leaf, subleaf, number) 0u
#define read_xcr0() 0u
#endif
