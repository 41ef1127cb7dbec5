subdir('exact')

mmrec = executable('mmrec',
  'command.c',
  'counters.c',
  'folder.c',
  'main.c',
  'message.c',
  'outcome.c',
  c_args: strict_warnings,
  dependencies: [reader_core_dep, recorder_core_dep, exact_dep],
  install: true,
)
