subdir('exact')
subdir('probes')
subdir('sampler')

record_dependencies = [reader_core_dep, recorder_core_dep]
record_library = static_library('record',
  'choice.c',
  'command.c',
  'counters.c',
  'driver.c',
  'folder.c',
  'hooks/code_files.c',
  'hooks/hooking.c',
  'hooks/names.c',
  'hooks/server.c',
  'hooks/survey.c',
  'identity.c',
  'listener.c',
  'location.c',
  'message.c',
  'missing/note.c',
  'outcome.c',
  'own_profiles.c',
  'ownership.c',
  'preload.c',
  'program.c',
  'record.c',
  'rotation.c',
  'service/board.c',
  'service/flushing.c',
  'service/service.c',
  'spill.c',
  renaming_source,
  sampler_sources,
  c_args: strict_warnings + [
    '-DINSTALLED_COMMANDS="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DINSTALLED_TOOLS="@0@"'.format(get_option('prefix') / private_folder),
  ],
  dependencies: record_dependencies + [exact_dep, probing_dep],
)
record_dep = declare_dependency(link_with: record_library, dependencies: record_dependencies)
