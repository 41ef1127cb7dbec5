# mmprof as a function, for programs that run it thousands of times.
verb_sources = []
foreach source : mmprof_sources
  if fs.name(source) not in ['allocation.c', 'main.c']
    verb_sources += source
  endif
endforeach
in_process_dep = declare_dependency(
  dependencies: [analyzers_dep, libevent],
  link_with: static_library('in_process', 'in_process.c', '../../tools/mmprof/main.c',
    c_args: '-Dmain=mmprof_main',
    dependencies: analyzers_dep,
    objects: mmprof.extract_objects(verb_sources),
  ),
)

foreach name : ['cuts', 'series']
  executable(name, name + '.c', dependencies: in_process_dep)
endforeach

# Packed tight and without debug information, since most of a seed's bytes should matter.
custom_target(
  input: 'specimen.c',
  output: 'specimen.so',
  command: [cc.cmd_array(), '-O2', '-shared', '-fPIC', '-nostdlib', '@INPUT@', '-o', '@OUTPUT@',
            '-Wl,--build-id,--eh-frame-hdr,-z,noseparate-code,-z,norelro'],
  build_by_default: true,
)

foreach version : ['4', '5']
  custom_target(
    input: 'lines_specimen.c',
    output: 'lines-@0@.so'.format(version),
    command: [cc.cmd_array(), '-O2', '-gdwarf-' + version, '-shared', '-fPIC', '-nostdlib',
              '@INPUT@', '-o', '@OUTPUT@', '-Wl,-z,noseparate-code,-z,norelro'],
    build_by_default: true,
  )
endforeach

# libFuzzer comes with clang, and links with either compiler. So any build with ASan has a fuzzer,
# and `./dev fuzz` adds the coverage that guides a long run.
any_clang = find_program('clang', required: false)
if any_clang.found() and get_option('b_sanitize').contains('address')
  archive = 'libclang_rt.fuzzer-@0@.a'.format(host_machine.cpu_family())
  libfuzzer = run_command(any_clang, '-print-file-name=' + archive, check: false).stdout().strip()
  if fs.is_absolute(libfuzzer)
    executable('fuzzer',
      'binaries.c', 'commands.c', 'fuzzer.c', 'perf_parts.c', 'profiles.c', 'settings.c',
      'stored_stacks.c',
      c_args: '-DHAVE_COLLECTOR=@0@'.format(has_collector.to_int()),
      dependencies: [in_process_dep, has_collector ? collector_dep : []],
      link_args: libfuzzer,
      link_language: 'cpp',
    )
  endif
endif

if get_option('b_sanitize').contains('address')
  test('fuzz', python,
    args: ['-B', files('../e2e/run.py'), 'campaign'],
    env: {'MMPROF_BUILD': meson.project_build_root(), 'PYTHONPATH': meson.current_source_dir()},
    suite: 'fuzz',
    priority: 1, # as the slowest of e2e/
    protocol: 'tap',
    timeout: 300,
  )
endif
