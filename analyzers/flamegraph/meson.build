flamegraph_sources = files(
  'flamegraph.c',
  'stack_changes.c',
)
