/* Starts qemu's mps2-an386 board, runs main, and measures the stack of one prediction. */
#include <stdio.h>
#include <stdlib.h>
#include "pump.h"

extern char stack_top[];
void _start(void);

static void reset(void)
{
    *(volatile uint32_t *)0xE000ED88 |= 0xF << 20; /* turns the floating-point unit on */
    __asm__ volatile("dsb; isb");
    _start();
}

__attribute__((section(".vectors"), used)) static void *const vectors[] = {stack_top, reset};

static __attribute__((noipa)) void predict(const pump_input *x, pump_output *y)
{
    pump_predict(x, y);
}

__attribute__((destructor)) static void measure_stack(void)
{
    const pump_input x[PUMP_INPUTS] = {1e6f, 1, 0};
    pump_output y[PUMP_OUTPUTS];
    volatile uint32_t *top;
    int words = 4096;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (int i = 1; i <= words; i++) top[-i] = 0xDEADBEEF;
    predict(x, y);
    while (top[-words] == 0xDEADBEEF) words--;
    fprintf(stderr, "stack: %d bytes used, %d stated\n", 4 * words, PUMP_STACK_BYTES);
    if (4 * words > PUMP_STACK_BYTES) _Exit(1);
}
