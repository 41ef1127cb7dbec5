subdir('exact')
subdir('probes')

mmrec = executable('mmrec',
  'command.c',
  'counters.c',
  'folder.c',
  'identity.c',
  'main.c',
  'message.c',
  'outcome.c',
  'request.c',
  c_args: strict_warnings,
  dependencies: [reader_core_dep, recorder_core_dep, exact_dep, probing_dep],
  install: true,
)
