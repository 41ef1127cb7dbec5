subdir('cli')
subdir('check')
subdir('measureme')
subdir('view')

mmprof_sources = cli_sources + check_sources + compat_command_sources + view_sources + files(
  'aggregate.c',
  'annotate.c',
  'callgraph.c',
  'check.c',
  'diff.c',
  'dump.c',
  'edit.c',
  'export.c',
  'flamegraph.c',
  'info.c',
  'main.c',
  'report.c',
  'summarize.c',
  'tree.c',
  'view.c',
)

mmprof = executable('mmprof', mmprof_sources,
  c_args: strict_warnings,
  dependencies: [analyzers_dep, libevent],
  install: true,
)
