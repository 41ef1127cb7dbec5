callgraph_sources = files(
  'callgraph.c',
  'callgraph_blame.c',
  'callgraph_dot.c',
  'callgraph_json.c',
  'callgraph_reader.c',
  'callgraph_stacks.c',
  'callgraph_text.c',
)
