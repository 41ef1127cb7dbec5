subdir('exact')
subdir('probes')

mmrec = executable('mmrec',
  'command.c',
  'counters.c',
  'folder.c',
  'hooks/code_files.c',
  'hooks/hooking.c',
  'hooks/names.c',
  'hooks/preload.c',
  'hooks/server.c',
  'hooks/survey.c',
  'identity.c',
  'location.c',
  'main.c',
  'message.c',
  'outcome.c',
  'request.c',
  renaming_source,
  c_args: strict_warnings + [
    '-DINSTALLED_COMMANDS="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DINSTALLED_TOOLS="@0@"'.format(get_option('prefix') / private_folder),
  ],
  dependencies: [reader_core_dep, recorder_core_dep, exact_dep, probing_dep],
  install: true,
)
