# The names of this machine's system calls, for the kinds of waits.
system_call_list = custom_target('system_call_list',
  input: 'list_system_calls.py',
  output: 'system_call_list.h',
  command: [find_program('python3'), '@INPUT@', meson.get_compiler('c').cmd_array()],
  capture: true,
)

sampler_tasks_sources = [system_call_list] + files(
  'cpu_accounting.c',
  'journal.c',
  'reporting.c',
  'task_table.c',
  'tasks.c',
  'waits.c',
)
