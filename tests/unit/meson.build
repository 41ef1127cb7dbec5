# Each entry is a test program: its name, its suite, and what it links.
unit_tests = [
  ['clock_arithmetic', 'recorder', recorder_core_dep],
  ['event_names', 'recorder', [recorder_core_dep, declare_dependency(
    compile_args: '-DHAVE_LIBPFM=@0@'.format(libpfm.found().to_int()))]],
  ['extent', 'recorder', recorder_core_dep],
  ['options', 'recorder', recorder_core_dep],

  ['expression', 'decoder', decoder_dep],
  ['function_names', 'decoder', [decoder_dep, declare_dependency(
    compile_args: '-DHAS_LLVM_DEMANGLER=@0@'.format(has_llvm_demangler.to_int()))]],
  ['line_locations', 'decoder', decoder_dep],

  ['sample_writer', 'record', record_dep],

  ['mmprof_api', 'reader', [mmprof_dep, recorder_core_dep, glib]],
  ['stack_table', 'reader', analyzers_dep],
  ['text', 'reader', analyzers_dep],
]

if host_machine.cpu_family() == 'x86_64'
  wraps = declare_dependency(link_args: '-Wl,--wrap=syscall,--wrap=pthread_sigmask')
  unit_tests += [['rdpmc', 'recorder', [recorder_core_dep, wraps]]]
  unit_tests += [['unwind', 'decoder', decoder_dep]]
endif

if has_collector
  unit_tests += [['call_writer', 'record', [record_dep]], ['pairing', 'record', [collector_dep]]]
endif

if has_exact and zydis.found()
  unit_tests += [['instruction', 'record', [zydis, declare_dependency(
    include_directories: root_include, sources: instruction_source)]]]
endif

# Debian 12's cmocka reports a skipped test as "not ok", which meson takes for a failure.
bash = find_program('bash', native: true)
mend_skips = ['-o', 'pipefail', '-c', '"$0" | sed "/# SKIP/s/^not //"']

foreach entry : unit_tests
  name = entry[0]
  program = executable('test_' + name, 'test_' + name + '.c', dependencies: [cmocka, entry[2]])
  test('unit.' + name, meson.is_cross_build() ? program : bash,
    args: meson.is_cross_build() ? [] : [mend_skips, program],
    suite: [entry[1], 'quick'],
    protocol: 'tap',
    env: {'CMOCKA_MESSAGE_OUTPUT': 'TAP'},
    timeout: 120,
  )
endforeach
