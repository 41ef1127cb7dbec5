# The Valgrind tool behind the exact counter: a static program with no libc, under the GPL.
exact_option = get_option('exact').require(
  host_machine.system() == 'linux' and host_machine.cpu_family() == 'x86_64',
  error_message: 'the exact counter needs Linux on x86-64',
)
valgrind = dependency('valgrind', version: '>=3.18', include_type: 'system', required: exact_option)

# meson takes only the headers from this package. Some systems ship the libraries apart from it.
valgrind_parts = [valgrind]
has_exact = valgrind.found()
foreach name : has_exact ? ['coregrind', 'vex'] : []
  valgrind_parts += cc.find_library(name + '-amd64-linux',
    dirs: valgrind.get_variable('libdir') / 'valgrind',
    required: exact_option,
    static: true,
  )
  has_exact = has_exact and valgrind_parts[-1].found()
endforeach
summary('exact', has_exact, bool_yn: true)
if not has_exact
  subdir_done()
endif

load_option = cc.get_linker_id() == 'ld.lld' ? '-Wl,--image-base=' : '-Wl,-Ttext-segment='
exact_tool = executable('mmrec-exact',
  'clocks.c',
  'core.c',
  'exec.c',
  'instrument.c',
  'joins.c',
  'loaded_object.c',
  'macro_calls.c',
  'main.c',
  'options.c',
  'random.c',
  'record_ring.c',
  'rlimits.c',
  'startup.c',
  'threads.c',
  c_args: strict_warnings + [
    '-DVGA_amd64=1', '-DVGO_linux=1', '-DVGP_amd64_linux=1', '-DVGPV_amd64_linux_vanilla=1',
    '-fno-builtin', '-fno-pie', '-fno-sanitize=all', '-fno-stack-protector', '-fno-strict-aliasing',
  ],
  dependencies: valgrind_parts,
  implicit_include_directories: false,
  include_directories: root_include,
  install: true,
  install_dir: private_folder,
  link_args: [
    '-static', '-nodefaultlibs', '-nostartfiles', '-fno-sanitize=all', '-Wl,-u,_start',
    '-Wl,--build-id=none', '-lgcc',
    '-Wl,--wrap=vgModuleLocal_get_linux_syscall_entry',
    '-Wl,--wrap=vgPlain_am_extend_into_adjacent_reservation_client',
    '-Wl,--wrap=vgPlain_di_notify_mmap,--wrap=vgPlain_getenv,--wrap=vgPlain_kill_self',
    '-Wl,--wrap=vgPlain_mkstemp,--wrap=vgPlain_pre_exec_check',
    '-Wl,--wrap=vgPlain_split_up_argv,--wrap=vgPlain_unlink',
    load_option + valgrind.get_variable('valt_load_address'),
  ],
  override_options: ['c_std=gnu11', 'b_coverage=false', 'b_lto=false', 'b_sanitize=none'],
  pie: false,
)
