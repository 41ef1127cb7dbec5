# The programs that the end-to-end tests record.
foreach name : ['counters', 'deaths', 'handles', 'hosts', 'macros', 'sandboxes', 'signals',
                'threads', 'trees']
  executable(name, name + '.c', dependencies: [mmrec_dep, threads])
endforeach

executable('long_runs', 'long_runs.c', dependencies: [mmrec_dep, libdl, threads])
executable('macros_static', 'macros.c', dependencies: mmrec_static_dep)
executable('macros_cxx', 'macros.cpp', 'other_file.cpp', dependencies: [mmrec_dep, threads])
executable('macros_cxx_static', 'macros.cpp', 'other_file.cpp', dependencies: mmrec_static_dep)
executable('has_io_uring', 'has_io_uring.c')
executable('prefixes', 'prefixes.c', dependencies: analyzers_dep)
executable('refuse', 'refuse.c')

shared_module('plugin', 'plugin.c', dependencies: mmrec_dep, name_prefix: '')
shared_module('plugin_static', 'plugin.c', dependencies: mmrec_static_dep, name_prefix: '')
executable('loader', 'loader.c', dependencies: [libdl, threads])

# A sanitizer has its own malloc, and its runtime cannot be interrupted at every instruction.
if get_option('b_sanitize') == 'none'
  executable('allocator', 'allocator.c', dependencies: [mmrec_dep, threads])
  if host_machine.cpu_family() == 'x86_64'
    executable('moments', 'moments.c', dependencies: [mmrec_dep, libdl, threads])
  endif
endif

executable('faults', 'faults.c',
  dependencies: [mmrec_static_dep, libdl],
  link_args: '-Wl,--wrap=mmap64,--wrap=posix_fallocate64,--wrap=pthread_create',
)
