mmrec = executable('mmrec',
  'main.c',
  c_args: strict_warnings,
  dependencies: record_dep,
  install: true,
)
