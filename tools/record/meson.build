subdir('base')
subdir('ended')
subdir('exact')
subdir('hooks')
subdir('missing')
subdir('probes')
subdir('sampler')
subdir('service')

record_library = static_library('record',
  'command.c',
  'counter_check.c',
  'driver.c',
  'engine_choice.c',
  'record.c',
  'rotation.c',
  'saving.c',
  record_base_sources,
  record_ended_sources,
  record_hooks_sources,
  record_missing_sources,
  record_service_sources,
  sampler_sources,
  c_args: strict_warnings + [
    '-DINSTALLED_COMMANDS="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DINSTALLED_TOOLS="@0@"'.format(get_option('prefix') / private_folder),
  ],
  dependencies: [analyzers_dep, exact_dep, probing_dep],
)
record_dep = declare_dependency(link_with: record_library, dependencies: analyzers_dep)
