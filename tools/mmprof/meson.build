mmprof_sources = files(
  'aggregate.c',
  'allocation.c',
  'annotate.c',
  'callgraph.c',
  'check.c',
  'command.c',
  'diff.c',
  'dump.c',
  'edit.c',
  'export.c',
  'flamegraph.c',
  'info.c',
  'main.c',
  'meter.c',
  'options.c',
  'output.c',
  'report.c',
  'runs.c',
  'safeguards.c',
  'spelling.c',
  'summarize.c',
  'tree.c',
  'words.c',
)

subdir('measureme')

mmprof = executable('mmprof', mmprof_sources,
  c_args: strict_warnings,
  dependencies: reader_core_dep,
  install: true,
)
