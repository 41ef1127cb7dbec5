# The object that mmrec preloads to take samples where the kernel refuses perf events.
has_timers = host_machine.cpu_family() in ['x86_64', 'aarch64'] and cc.has_function(
  'gnu_get_libc_version')
summary('timer sampler', has_timers, bool_yn: true)
if has_timers
  preloaded_objects += {'timers': {
    'sources': files('sample_buffer.c', 'thread_timers.c', 'wrappers.c'),
    # raw_calls.h says why the object must not call memset() or read the thread pointer. Tail calls
    # keep the wrappers out of the program's stacks.
    'c_args': ['-fno-builtin', '-fno-stack-protector', '-U_FORTIFY_SOURCE'],
    'options': ['optimization=2'],
    'dependencies': [threads, libdl],
    'link_args': ['-Wl,-z,initfirst', '-Wl,-z,defs'],
  }}
endif
