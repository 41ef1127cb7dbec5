flamegraph_sources = files(
  'flamegraph.c',
  'flamegraph_layout.c',
  'frame_changes.c',
  'stack_changes.c',
)
