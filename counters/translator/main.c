/* The translator's start. mmrec runs it as a launcher, which execs the command as a counted program
 * would. Every later start is such an exec; see system/exec.h. */
#include <fcntl.h>
#include <sys/mman.h>

#include "counters/translator/base/link.h"
#include "counters/translator/code/stubs.h"
#include "counters/translator/system/exec.h"
#include "counters/translator/system/loader.h"
#include "counters/translator/system/proc_self.h"
#include "counters/translator/system/signals.h"
#include "counters/translator/x86/processor.h"

enum {
    EXIT_CANNOT_RUN = 126
};

static struct process process = {.program = -1};
static struct thread boot_thread = {.process = &process};

_Noreturn void start(uint64_t *stack);

__asm__(".pushsection .text\n"
        ".globl _start\n"
        "_start: mov %rsp, %rdi\n"
        "call start\n"
        ".popsection");

static _Noreturn void launch(char **arguments, char **environment)
{
    static const char usage[] = EXACT_TOOL_NAME " is a part of mmrec; run mmrec --counter exact\n";
    if (!arguments[0] || !arguments[1] || !arguments[2] || !arguments[3] || !arguments[4]) {
        kernel_call(SYS_write, 2, usage, sizeof usage - 1);
    } else {
        const char *channel = arguments[1], *bits = arguments[2];
        process.channel = (int)text_take_number(&channel);
        settings = (unsigned)text_take_number(&bits);
        link_open_memory(-1);
        exec_run(&boot_thread,
                 &(struct system_call){
                     SYS_execve,
                     {(uint64_t)arguments[3], (uint64_t)(arguments + 4), (uint64_t)environment}},
                 false);
    }
    for (;;)
        kernel_call(SYS_exit_group, EXIT_CANNOT_RUN);
}

static void introduce(const struct invocation *invocation)
{
    char *const text = memory_take_sparse(EXACT_LONGEST_TEXT);
    char *end = processor_describe(text) + 1;
    if (proc_self_is_exe(AT_FDCWD, invocation->name))
        proc_self_read_link(process.program, end);
    else
        text_append(end, invocation->name);
    end += strlen(end) + 1;
    for (char **argument = invocation->arguments;
         *argument && strlen(*argument) < EXACT_LONGEST_TEXT - (size_t)(end - text); argument++)
        end = text_append(end, *argument) + 1;
    const struct exact_event event = {.value = (uint64_t)kernel_call(SYS_getpid)};
    link_put(EXACT_PROGRAM, &event, sizeof event, text, (size_t)(end - text));
}

void start(uint64_t *stack)
{
    struct invocation invocation = {(char **)stack + 1, (char **)stack + stack[0] + 2, NULL, NULL};
    char **end = invocation.environment;
    while (*end)
        end++;
    invocation.facts = (const Elf64_auxv_t *)(end + 1);
    translator_path = (const char *)invocation_find_fact(&invocation, AT_EXECFN);
    thread_make_current(&boot_thread);
    const char *rest = end > invocation.environment ? text_after(end[-1], EXEC_VARIABLE) : NULL;
    if (!rest)
        launch(invocation.arguments, invocation.environment);
    end[-1] = NULL;

    int memory;
    const uint64_t mask = signal_mask_set(UINT64_MAX);
    process.channel = (int)text_take_number(&rest);
    settings = (unsigned)text_take_number(&rest);
    process.program = (int)text_take_number(&rest);
    invocation.name = rest;
    lock_take();
    link_ask(EXACT_CALL_HELLO, &memory, 1);
    link_open_memory(memory);
    process.channel = link_hide_descriptor(process.channel);
    process.program = link_hide_descriptor(process.program);
    processor_init();
    introduce(&invocation);
    signals_init(&process);
    const struct thread *thread = loader_load(process.program, &invocation);
    lock_release();
    if (!thread->has_signal)
        signal_mask_set(mask);
    stub_resume();
}
