callgraph_sources = files(
  'callgraph.c',
  'callgraph_formats.c',
)
