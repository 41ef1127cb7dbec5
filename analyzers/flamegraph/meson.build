flamegraph_sources = files(
  'flame_layout.c',
  'flamegraph.c',
  'stack_changes.c',
)
