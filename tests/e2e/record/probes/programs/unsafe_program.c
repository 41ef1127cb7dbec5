/* Preloaded into mmrec, it makes the collector's programs read a register that was never set. */
#include <linux/bpf.h>

#include "../../../programs/system_calls.h"

static long intercept_call(long number, long words[static 6])
{
    enum {
        LONGEST_TRIAL = 20 /* instructions */
    };
    const union bpf_attr *attributes = (void *)words[1];
    if (number == SYS_bpf && (int)words[0] == BPF_PROG_LOAD && attributes->insn_cnt > LONGEST_TRIAL)
        *(struct bpf_insn *)attributes->insns =
            (struct bpf_insn){.code = BPF_ALU64 | BPF_MOV | BPF_X, .src_reg = BPF_REG_9};
    return pass_call_on(number, words);
}
