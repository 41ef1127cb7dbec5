tree_sources = files(
  'tree.c',
)
