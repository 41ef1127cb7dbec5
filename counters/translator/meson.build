# The exact counter's translator: a static program with no libc, at an address of its own.
has_exact = get_option('exact').require(
  host_machine.system() == 'linux' and host_machine.cpu_family() == 'x86_64',
  error_message: 'the exact counter needs Linux on x86-64',
).allowed()
summary('exact', has_exact, bool_yn: true)
if not has_exact
  subdir_done()
endif

instruction_source = files('x86/effects.c', 'x86/instruction.c')

# ZONE_TRANSLATOR of base/layout.h.
load_option = cc.get_linker_id() == 'ld.lld' ? '-Wl,--image-base=' : '-Wl,-Ttext-segment='
exact_tool = executable('mmrec-exact',
  'base/guest.c',
  'base/kernel.c',
  'base/kernel_calls.S',
  'base/link.c',
  'base/lock.c',
  'base/memory.c',
  'base/signal_mask.c',
  'code/block_source.c',
  'code/blocks.c',
  'code/cache.c',
  'code/critical_sections.c',
  'code/emit.c',
  'code/exits.c',
  'code/flags.c',
  'code/mappings.c',
  'code/patterns.c',
  'code/regions.c',
  'code/stubs.S',
  'counting/contexts.c',
  'counting/frames.c',
  'counting/scopes.c',
  'counting/stacks.c',
  'counting/transfers.c',
  'dispatch.c',
  'main.c',
  'pins/clocks.c',
  'pins/joins.c',
  'pins/random.c',
  'system/descriptors.c',
  'system/elf_file.c',
  'system/exec.c',
  'system/loader.c',
  'system/memory_calls.c',
  'system/perf_events.c',
  'system/proc_self.c',
  'system/signal_frames.c',
  'system/signals.c',
  'system/stops.c',
  'system/system_calls.c',
  'system/threads.c',
  'system/vdso.S',
  'x86/processor.c',
  instruction_source,
  # The vector registers are the program's. The code is position-independent only because it lies
  # above 4 GiB.
  c_args: strict_warnings + [
    '-mgeneral-regs-only', '-fpie', '-fno-sanitize=all', '-fno-stack-protector',
    '-fno-strict-aliasing', '-fcf-protection=none', '-U_FORTIFY_SOURCE',
  ],
  implicit_include_directories: false,
  include_directories: root_include,
  install: true,
  install_dir: private_folder,
  link_args: [
    '-static', '-nostdlib', '-fno-sanitize=all', '-Wl,--no-relax',
    load_option + '0x7ef040000000',
  ] + (cc.get_id() == 'clang' ? ['-Wno-unused-command-line-argument'] : []),
  override_options: ['c_std=gnu11', 'b_coverage=false', 'b_lto=false', 'b_sanitize=none'],
  pie: false,
)
