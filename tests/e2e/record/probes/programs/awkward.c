/* Functions that cannot be probed, beside one that can. */
#include "probed.h"

__asm__(".text\n"
        ".globl p_locked, p_mixed, p_vector\n"
        ".type p_locked, @function\n"
        "p_locked: lock incl (%rdi); ret\n"
        ".size p_locked, .-p_locked\n"
        ".type p_vector, @function\n"
        "p_vector: vpor %xmm1, %xmm0, %xmm0; ret\n"
        ".size p_vector, .-p_vector\n"
        /* The byte that is jumped over makes a sweep see a return inside the constant. */
        ".type p_mixed, @function\n"
        "p_mixed: jmp 1f; .byte 0xb0; 1: movl $0xc3c3c3c3, %eax; ret\n"
        ".size p_mixed, .-p_mixed\n");
void p_locked(int *number);
unsigned p_mixed(void);

PROBED void p_plain(void)
{
    sink++;
}
static void (*pick(void))(void)
{
    return p_plain;
}
void p_picked(void) __attribute__((ifunc("pick")));

int main(void)
{
    int number = 0;
    p_locked(&number);
    p_picked();
    printf("%d %x\n", number, p_mixed());
}
