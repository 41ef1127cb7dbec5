"""Makes x86-64 programs without libc that use every kind of branch, with flags and r10 and r11 live
across them. Each ends by writing its registers and the number of signals that it has had. With an
argument, a timer interrupts it all the time."""

import random

REGISTERS = ["rax", "rbx", "rdx", "rsi", "rdi", "r8", "r9"] + 3 * ["r10", "r11"]
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
FUNCTIONS = 8
INSTRUCTIONS_FOR_A_SIGNAL = 4

START = """
_start:
    mov (%rsp), %r15
    lea action(%rip), %rsi; lea tick(%rip), %rax; mov %rax, (%rsi)
    lea restore(%rip), %rax; mov %rax, 16(%rsi)
    mov $14, %edi; xor %edx, %edx; mov $8, %r10d; mov $13, %eax; syscall
    lea timer(%rip), %rsi; lea -1(%r15), %rax; imul $300, %rax
    mov %rax, 8(%rsi); mov %rax, 24(%rsi)
    xor %edi, %edi; mov $38, %eax; syscall
    xor %esi, %esi; xor %r11d, %r11d; mov ${rounds}, %r14d
1:  call f0
    dec %r14d; jnz 1b
    .irp register, rax, rbx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\\register
    .endr
    xor %edi, %edi; lea everything(%rip), %rsi; xor %edx, %edx; mov $8, %r10d
    mov $14, %eax; syscall
    push ticks(%rip)
    mov $1, %edi; mov %rsp, %rsi; mov $80, %edx; mov $1, %eax; syscall
    xor %edi, %edi; mov $231, %eax; syscall
tick: incq ticks(%rip); ret
restore: mov $15, %eax; syscall
.type keeper, @function; keeper: lea 3(%r10, %rbx), %r10; ret; .size keeper, . - keeper
judge: cmp %r11, %rdx; ret
reader: adc $1, %rdx; seto %bl; ret
late_reader:
    .rept 40
    lea 1(%r8), %r8
    .endr
    inc %r9; jz 1f; call keeper
1:  sbb $2, %r10; ret
.type relay, @function; relay: cmp %r8, %rsi; jmp keeper; .size relay, . - relay
popper: add 8(%rsp), %r11; ret $8
    .data
action: .quad 0, 0x04000000, 0, 0
timer: .quad 0, 0, 0, 0
everything: .quad -1
ticks: .quad 0
pointer: .quad 0
cells: .zero 512
"""


class Maker:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.cold, self.labels = [], [], 0

    def label(self):
        self.labels += 1
        return f".L{self.labels}"

    def register(self):
        return "%" + self.random.choice(REGISTERS)

    def condition(self):
        return self.random.choice(CONDITIONS)

    def plain(self):
        a, b, cell = self.register(), self.register(), f"cells+{8 * self.random.randrange(8)}(%rip)"
        self.lines.append(self.random.choice([
            f"add {a}, {b}", f"adc {a}, {b}", f"sbb $77, {b}", f"inc {a}", f"cmp {a}, {b}",
            f"lea 12345({a}, {b}, 4), {b}", f"cmov{self.condition()} {a}, {b}", f"bswap {a}",
            f"mov {a}, {cell}", f"adc {cell}, {a}", f"addq $0x1234567, {cell}", f"xchg {a}, {b}",
            f"mov {a}, -64(%rsp); not {a}; sub -64(%rsp), {b}",
            f"movq {a}, %xmm10; movq %xmm10, {b}",
            f"set{self.condition()} %ah", f"imul $2654435, {a}; add $1, {a}"]))

    def choice(self, function, depth):
        other, end = self.label(), self.label()
        self.lines.append(f"j{self.condition()} {other}")
        self.body(function, depth + 1)
        self.lines.append(f"jmp {end}; {other}:")
        self.body(function, depth + 1)
        self.lines.append(f"{end}:")

    def loop(self, function, depth):
        top = self.label()
        self.lines.append(f"push ${self.random.randint(1, 4)}; {top}:")
        self.body(function, depth + 1)
        self.lines.append(f"decq (%rsp); jnz {top}; lea 8(%rsp), %rsp")

    def counted_loop(self, *_):
        top, end = self.label(), self.label()
        self.lines.append(f"movzbl %dl, %ecx; lea (%rcx, %rcx), %ecx; movzbl %ch, %ecx; "
                          f"lea (%rcx, %rcx, 2), %ecx; jrcxz {end}; {top}:")
        self.plain()
        self.lines.append(f"loop {top}; {end}:")

    def switch(self, function, depth):
        table, end, cases = self.label(), self.label(), [self.label() for _ in range(4)]
        self.lines.append(f"mov {self.register()}, %rcx; and $3, %ecx; "
                          f"cmp {self.register()}, %rbx; "
                          f"lea {table}(%rip), %rbp; movslq (%rbp, %rcx, 4), %rcx; "
                          "lea (%rcx, %rbp), %rcx; jmp *%rcx")
        self.lines.append(f"{table}: .long " + ", ".join(f"{case} - {table}" for case in cases))
        for case in cases:
            self.lines.append(f"{case}:")
            self.body(function, depth + 2)
            self.lines.append(self.random.choice(["", f"jmp {end}"]))
        self.lines.append(f"{end}:")

    def repeat(self, *_):
        operation = self.random.choice(["rep movsb", "rep stosq", "repe cmpsb", "repne scasb"])
        self.lines.append("push %rsi; push %rdi; movzbl %bl, %ecx; and $7, %ecx; "
                          f"lea cells(%rip), %rsi; lea 256(%rsi), %rdi; {operation}; "
                          "pop %rdi; pop %rsi; adc %rcx, %r8")

    def excursion(self, *_):
        cold, back = self.label(), self.label()
        self.lines.append(f"j{self.condition()} {cold}; {back}:")
        self.cold.append(f"{cold}: adc $5, {self.register()}; jmp {back}")

    def callee(self, function):
        return f"f{self.random.randrange(function + 1, FUNCTIONS + 1)}"

    def reader(self):
        """A function that reads the flags that it is called with."""
        return self.random.choice(["reader", "late_reader"])

    def call(self, function, _):
        self.lines.append(self.random.choice([
            f"call {self.callee(function)}; cmp %rax, %r9",
            f"lea {self.callee(function)}(%rip), %rcx; lea {self.callee(function)}(%rip), %rbp; "
            f"cmov{self.condition()} %rbp, %rcx; call *%rcx; cmp %r10, %r8",
            f"push %r11; lea {self.callee(function)}(%rip), %r11; push %r11; mov %rsp, %r11; "
            "lea 0(%r11), %rcx; mov 8(%rsp), %r11; call *(%rcx); add $16, %rsp; cmp %rsi, %r11",
            "call keeper; adc $0, %rdx", "call judge; sbb $1, %rdi",
            f"call {self.reader()}", "call relay; adc $0, %rdx",
            "call judge; .rept 30; bswap %r9; .endr; dec %rax; jz 1f; 1: adc $0, %rdx",
            f"cmp %rax, %r11; lea {self.reader()}(%rip), %rcx; lea {self.reader()}(%rip), %rbp; "
            f"j{self.condition()} 1f; mov %rbp, %rcx; 1: call *%rcx",
            f"lea {self.reader()}(%rip), %rcx; mov %rcx, pointer(%rip); add %rsi, %rbx; "
            "call *pointer(%rip)",
            "lea keeper(%rip), %rcx; cmp %rdi, %r10; call *%rcx; sbb $0, %rdx",
            "lea 1f(%rip), %rcx; add %rdi, %rsi; jmp *%rcx; 1: adc $0, %rax",
            "push %rax; call popper; cmp %r11, %rbx", "call 1f; 1: pop %rcx"]))

    def body(self, function, depth):
        kinds = [self.choice, self.choice, self.loop, self.counted_loop, self.switch, self.repeat,
                 self.excursion, self.call, self.call]
        for _ in range(self.random.randint(1, 6 - min(depth, 3))):
            if depth > 2 or self.random.random() < 0.5:
                self.plain()
            else:
                self.random.choice(kinds)(function, depth)

    def function(self, number):
        self.lines.append(f".type f{number}, @function; f{number}: add $7654321, {self.register()}")
        if number < FUNCTIONS:
            self.body(number, 0)
        self.lines.append("ret" if number == FUNCTIONS else self.random.choice([
            "ret", f"jmp {self.callee(number)}", f"j{self.condition()} {self.callee(number)}; ret",
            f"lea {self.callee(number)}(%rip), %rcx; jmp *%rcx"]))
        self.lines.append(f".size f{number}, . - f{number}")


def make_program(seed, rounds):
    maker = Maker(seed)
    for number in range(FUNCTIONS + 1):
        maker.function(number)
    return "\n".join([".globl _start", *maker.lines, *maker.cold,
                      START.replace("{rounds}", str(rounds)),
                      '.section .note.GNU-stack, "", @progbits\n'])
