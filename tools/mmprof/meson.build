mmprof_sources = files(
  'callgraph.c',
  'command.c',
  'dump.c',
  'edit.c',
  'export.c',
  'flamegraph.c',
  'info.c',
  'main.c',
  'meter.c',
  'options.c',
  'output.c',
  'spelling.c',
  'summarize.c',
  'tree.c',
)

subdir('compare')
subdir('measureme')

mmprof = executable('mmprof', mmprof_sources,
  c_args: strict_warnings,
  dependencies: reader_core_dep,
  install: true,
)
