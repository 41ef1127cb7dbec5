# The names of this machine's system calls, for the kinds of waits.
system_call_list = custom_target('system_call_list',
  input: 'list_system_calls.py',
  output: 'system_call_list.h',
  command: [find_program('python3'), '@INPUT@', meson.get_compiler('c').cmd_array()],
  capture: true,
)

sampler_sources = [system_call_list] + files(
  'jit_code.c',
  'journal.c',
  'ledger.c',
  'mappings.c',
  'perf_events.c',
  'perf_ring.c',
  'perf_source.c',
  'procfs.c',
  'reporting.c',
  'roster.c',
  'sampler.c',
  'tasks.c',
  'timer_gaps.c',
  'timer_process.c',
  'timer_reader.c',
  'timer_source.c',
  'under_scopes.c',
  'waits.c',
  'writer.c',
)
