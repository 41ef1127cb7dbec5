export_sources = files(
  'exports.c',
  'folded.c',
  'pprof.c',
  'scope_tree.c',
)
