/* Does what is hard for a translator, and prints what it sees, for comparison with a native run. */
#include <asm/prctl.h>
#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>

#include "scenario.h"
#include "spin.h"

#define ALL_ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

enum {
    PAGE = 4096
};

static void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    const struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags};
    REQUIRE(sigaction(number, &action, NULL) == 0);
}

/* Each fault is at its label, with known values in r10 and r11. The handler skips to the end. */
extern const char at_load[], at_division[], at_invalid[], after_trap[], after_faults[];
long make_fault(long which);
__asm__(".text\n"
        ".globl make_fault, at_load, at_division, at_invalid, after_trap, after_faults\n"
        "make_fault: mov $10, %r10d; mov $11, %r11d; xor %ecx, %ecx; cmp $1, %edi\n"
        "jb at_load; je at_division; cmp $3, %edi; jb at_invalid; je 1f; mov $64, %ecx; jmp *%rcx\n"
        "at_load: mov (%r10), %r11\n"
        "at_division: div %ecx\n"
        "at_invalid: ud2\n"
        "1: int3\n"
        "after_trap: nop\n"
        "after_faults: lea (%r10, %r11), %rax; ret\n");

static const char *volatile expected;

static void show_fault(int number, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    printf("%d %d %d %lld %lld %d\n", number, info->si_code, registers[REG_RIP] == (greg_t)expected,
           registers[REG_R10], registers[REG_R11],
           info->si_addr == expected ? -1 : (int)(intptr_t)info->si_addr);
    registers[REG_RIP] = (greg_t)after_faults;
    registers[REG_R11] = 32;
}

static void faults(char **arguments)
{
    (void)arguments;
    const char *const places[] = {at_load, at_division, at_invalid, after_trap, (const char *)64};
    for (int number = SIGILL; number <= SIGSEGV; number++)
        if (number != SIGKILL)
            handle(number, show_fault, 0);
    for (long i = 0; i < 10; i++) {
        expected = places[i % 5];
        printf("%ld\n", make_fault(i % 5));
    }
}

static sigjmp_buf landing;

static void land(int number, siginfo_t *info, void *context)
{
    (void)info;
    (void)context;
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("%d %d\n", number, stack.ss_flags);
    siglongjmp(landing, 1);
}

WHOLE long descend(long depth)
{
    volatile long room[40] = {depth};
    return depth < 0 ? 0 : descend(depth + 1) + room[0];
}

static void overflow(char **arguments)
{
    (void)arguments;
    static char stack[1 << 16];
    REQUIRE(setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20}) == 0);
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    handle(SIGSEGV, land, SA_ONSTACK);
    for (volatile int i = 0; i < 2; i++)
        if (!sigsetjmp(landing, 1))
            descend(0);
}

static int pipe_ends[2];

static void show_mask(int number, siginfo_t *info, void *context)
{
    (void)info;
    sigset_t now;
    sigprocmask(SIG_BLOCK, NULL, &now);
    printf("%d %d %d %d\n", number, sigismember(&now, number), sigismember(&now, SIGUSR2),
           sigismember(&((ucontext_t *)context)->uc_sigmask, SIGUSR2));
    REQUIRE(write(pipe_ends[1], "x", 1) == 1);
}

static void masks(char **arguments)
{
    (void)arguments;
    char byte;
    sigset_t none, both;
    struct sigaction old;
    sigemptyset(&none);
    sigemptyset(&both);
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGUSR2);
    REQUIRE(pipe(pipe_ends) == 0);
    handle(SIGALRM, show_mask, SA_RESTART | SA_NODEFER);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    printf("%zd\n", read(pipe_ends[0], &byte, 1));
    handle(SIGUSR1, show_mask, (int)SA_RESETHAND);
    sigprocmask(SIG_BLOCK, &both, NULL);
    raise(SIGUSR1);
    printf("%d\n", sigsuspend(&none));
    sigaction(SIGUSR1, NULL, &old);
    printf("%d\n", old.sa_handler == SIG_DFL);
}

static void write_function(unsigned char *code, int result)
{
    code[0] = 0xB8; /* mov $RESULT, %eax; ret */
    memcpy(code + 1, &result, sizeof result);
    code[5] = 0xC3;
}

static int run(const void *code)
{
    return ((int (*)(void))(uintptr_t)code)();
}

static int make_code_file(void)
{
    const int file = memfd_create("code", 0);
    REQUIRE(file >= 0 && ftruncate(file, PAGE) == 0);
    return file;
}

int patched(void);
__asm__(".text\n.globl patched\n.type patched, @function\npatched: mov $1, %eax; ret\n");

/* In place, through another mapping, between changes of protection, and in the program's file. */
static void changing_code(char **arguments)
{
    (void)arguments;
    const int file = make_code_file();
    unsigned char *open = mmap(NULL, PAGE, ALL_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned char *flipped = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned char *writing = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, file, 0);
    const unsigned char *running = mmap(NULL, PAGE, PROT_EXEC, MAP_SHARED, file, 0);
    void *text = (void *)((uintptr_t)patched & -(uintptr_t)PAGE);
    long sums[4] = {0};
    for (int i = 0; i < 300; i++) {
        write_function(open + i % 2, i);
        write_function(writing, 2 * i);
        mprotect(flipped, PAGE, PROT_READ | PROT_WRITE);
        write_function(flipped, 3 * i);
        mprotect(flipped, PAGE, PROT_READ | PROT_EXEC);
        sums[0] += run(open + i % 2);
        sums[1] += run(running);
        sums[2] += run(flipped);
        sums[3] += patched();
        if (i % 50 == 0) {
            REQUIRE(mprotect(text, (size_t)2 * PAGE, ALL_ACCESS) == 0);
            write_function((unsigned char *)(uintptr_t)patched, i);
            REQUIRE(mprotect(text, (size_t)2 * PAGE, PROT_READ | PROT_EXEC) == 0);
        }
    }
    printf("%ld %ld %ld %ld\n", sums[0], sums[1], sums[2], sums[3]);
}

static void code_through_proc(char **arguments)
{
    (void)arguments;
    const int memory = open("/proc/self/mem", O_RDWR);
    const off_t constant = (off_t)(uintptr_t)patched + 1;
    for (int i = 2; i < 8; i++) {
        printf("%d", patched());
        if (i % 2 ? pwrite(memory, &i, 1, constant) != 1
                  : lseek(memory, constant, SEEK_SET) < 0 || write(memory, &i, 1) != 1)
            return;
    }
}

/* Each store changes the constant of the next instruction. The first argument points to the code,
 * through a mapping that can be written. */
static void changing_block(char **arguments)
{
    (void)arguments;
    extern const unsigned char rewriter[], rewriter_end[];
    __asm__(".pushsection .rodata\n"
            "rewriter: mov %esi, 1f + 1 - rewriter(%rdi); 1: mov $0, %eax\n"
            "lea 2f + 1 - rewriter(%rdi), %rdi; xchg %eax, %esi; stosb; 2: mov $0, %eax\n"
            "add %esi, %eax; ret\n"
            "rewriter_end: .popsection");
    const int file = make_code_file();
    void *writing = mmap(NULL, PAGE, PROT_WRITE, MAP_SHARED, file, 0);
    void *shared = mmap(NULL, PAGE, PROT_EXEC, MAP_SHARED, file, 0);
    void *own = mmap(NULL, PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(writing, rewriter, (size_t)(rewriter_end - rewriter));
    memcpy(own, rewriter, (size_t)(rewriter_end - rewriter));
    REQUIRE(mprotect(own, PAGE, PROT_EXEC) == 0);
    for (int i = 0; i < 4; i++) {
        printf("%d %d\n", ((int (*)(void *, int))(uintptr_t)shared)(writing, 10 + i),
               ((int (*)(void *, int))(uintptr_t)own)(i ? own : writing, 20 + i));
        REQUIRE(mprotect(own, PAGE, ALL_ACCESS) == 0);
    }
}

/* Code whose RIP-relative operands are out of the translation's reach. */
static void distant_code(char **arguments)
{
    (void)arguments;
    extern const unsigned char distant_start[], distant_end[];
    __asm__(".pushsection .rodata\n"
            "distant_start: push %rbp; mov $5, %ebp; mov $6, %esi; lea 2f(%rip), %r11\n"
            "mov %r11, 3f(%rip); add 1f(%rip), %rbp; imul $3, 1f(%rip), %esi; mov 1f(%rip), %ah\n"
            "movzbl %ah, %edi; vmovq 1f(%rip), %xmm9; vmovq %xmm9, %r10; call *3f(%rip)\n"
            "add %rbp, %rax; pop %rbp; ret\n"
            "2: lea (%rsi, %rdi), %rax; add %r10, %rax; ret\n"
            "1: .quad 100; 3: .quad 0\n"
            "distant_end: .popsection");
    unsigned char *code =
        mmap((void *)0x300000000000, PAGE, ALL_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, distant_start, (size_t)(distant_end - distant_start));
    printf("%d\n", run(code));
}

/* The carry passes through a call, and then through an indirect branch. */
extern const char pass_by_call[], pass_by_jump[], pass_by_return[];
__asm__(".text\n"
        ".type read_carry, @function; read_carry: setc %al; ret\n"
        ".size read_carry, . - read_carry\n"
        ".globl pass_by_call, pass_by_jump, pass_by_return\n"
        "1: call *%rcx; ret; 2: jmp *%rcx; 3: push %rcx; ret\n"
        "pass_by_call: lea read_carry(%rip), %rcx; stc; call 1b; ret\n"
        "pass_by_jump: lea read_carry(%rip), %rcx; stc; call 2b; ret\n"
        "pass_by_return: lea read_carry(%rip), %rcx; stc; call 3b; ret\n");

static void far_flags(char **arguments)
{
    run(**arguments == 'c' ? pass_by_call : **arguments == 'j' ? pass_by_jump : pass_by_return);
}

/* The carry passes along a second way into a block, which calls through a variable. */
static void near_flags(char **arguments)
{
    (void)arguments;
    extern const char pass_by_variable[];
    __asm__(".pushsection .data; 4: .quad 0; .section .text.variable, \"ax\"\n"
            "pass_by_variable: lea read_carry(%rip), %rcx; mov %rcx, 4b(%rip); mov $2, %edx\n"
            "test %edx, %edx; jmp 2f; 1: mov $0, %eax; stc; jmp 2f\n"
            "2: call *4b(%rip); dec %edx; jnz 1b; ret\n"
            ".popsection");
    printf("%d\n", run(pass_by_variable));
}

static void children(char **arguments)
{
    (void)arguments;
    static volatile int stored;
    int status;
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    if (vfork() == 0) {
        stored = 7;
        _exit(3);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    wait(&status);
    printf("%d %d\n", stored, status);
    struct clone_args request = {.exit_signal = SIGCHLD};
    const long child = syscall(SYS_clone3, &request, sizeof request);
    if (child == 0)
        _exit(4);
    printf("%d %d\n", child > 0 && wait(&status) == child, status);
}

static void arithmetic(char **arguments)
{
    (void)arguments;
    static volatile long double wide = 3;
    static volatile double narrow = 3;
    printf("%La\n", 1 / wide);
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    narrow = 1 / narrow;
    printf("%a %d\n", narrow, fetestexcept(FE_ALL_EXCEPT));
}

/* It does not ask cpuid, as code that was built for this machine would not. */
static void wide_vectors(char **arguments)
{
    (void)arguments;
    static const int numbers[16] = {1, [15] = 16};
    int doubled[16];
    __asm__("vmovdqu32 %1, %%zmm17; vpaddd %1, %%zmm17, %%zmm17; vmovdqu32 %%zmm17, %0"
            : "=m"(doubled)
            : "m"(numbers));
    printf("%d %d\n", doubled[0], doubled[15]);
}

static void identify(char **arguments)
{
    (void)arguments;
    unsigned a, b, c, d;
    __cpuid_count(7, 0, a, b, c, d);
    printf("%x %ld %ld\n", b, sysconf(_SC_LEVEL1_DCACHE_SIZE), sysconf(_SC_LEVEL3_CACHE_SIZE));
}

static int note_vdso(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    return strcmp(object->dlpi_name, "linux-vdso.so.1") == 0;
}

static void surroundings(char **arguments)
{
    (void)arguments;
    char path[PAGE] = "";
    pthread_attr_t attributes;
    void *stack;
    size_t size;
    REQUIRE(readlink("/proc/self/exe", path, sizeof path - 1) > 0);
    REQUIRE(pthread_getattr_np(pthread_self(), &attributes) == 0);
    pthread_attr_getstack(&attributes, &stack, &size);
    printf("%s %s %d %d %d\n", path, (const char *)getauxval(AT_EXECFN),
           dl_iterate_phdr(note_vdso, NULL), sched_getcpu() >= 0,
           (size_t)(path - (char *)stack) < size && size > 1 << 20);
    char *heap = sbrk(64 << 20);
    heap[(64 << 20) - 1] = 1;
    REQUIRE(setrlimit(RLIMIT_AS, &(struct rlimit){512 << 20, 512 << 20}) == 0);
    for (size = 1 << 30; size >= 1 << 27; size /= 8)
        printf("%d\n",
               mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

/* The filter allows only write and exit_group. */
static void sandbox(char **arguments)
{
    (void)arguments;
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    printf("%d\n", prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
    printf("%d\n", prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, rules}));
    printf("%d %ld\n",
           mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED,
           syscall(SYS_getppid));
}

static atomic_long turn;

static void *take_turns(void *first)
{
    for (long own = (long)first; own < 20; own += 2) {
        while (turn != own)
            continue;
        turn++;
    }
    return NULL;
}

/* Neither thread makes a system call while it waits for the other. */
static void spinning(char **arguments)
{
    (void)arguments;
    pthread_t other = start_thread(take_turns, (void *)0);
    take_turns((void *)1);
    pthread_join(other, NULL);
    printf("%ld\n", (long)turn);
}

static void segment(char **arguments)
{
    (void)arguments;
    static long value = 5;
    REQUIRE(syscall(SYS_arch_prctl, ARCH_SET_GS, &value) == 0);
    __asm__ volatile("mov %%gs:0, %0" : "=a"(value));
}

SCENARIOS(SCENARIO(far_flags), SCENARIO(near_flags), SCENARIO(code_through_proc),
          SCENARIO(changing_block), SCENARIO(faults), SCENARIO(overflow), SCENARIO(masks),
          SCENARIO(changing_code), SCENARIO(distant_code), SCENARIO(children), SCENARIO(arithmetic),
          SCENARIO(wide_vectors), SCENARIO(identify), SCENARIO(surroundings), SCENARIO(sandbox),
          SCENARIO(spinning), SCENARIO(segment))
