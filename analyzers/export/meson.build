export_sources = files(
  'exports.c',
  'folded.c',
  'origin.c',
  'pprof.c',
  'scope_tree.c',
  'stack_rows.c',
)
