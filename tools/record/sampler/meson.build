# The names of this machine's system calls, for the kinds of waits.
system_call_list = custom_target('system_call_list',
  input: 'list_system_calls.py',
  output: 'system_call_list.h',
  command: [find_program('python3'), '@INPUT@', meson.get_compiler('c').cmd_array()],
  capture: true,
)

sampler_sources = [system_call_list] + files(
  'jit_code.c',
  'perf/perf_events.c',
  'perf/perf_source.c',
  'sample_writer.c',
  'sampler.c',
  'tasks/cpu_accounting.c',
  'tasks/journal.c',
  'tasks/mappings.c',
  'tasks/reporting.c',
  'tasks/task_table.c',
  'tasks/tasks.c',
  'tasks/waits.c',
  'timers/timer_gaps.c',
  'timers/timer_process.c',
  'timers/timer_reader.c',
  'timers/timer_source.c',
  'under_scopes.c',
)
