tree_sources = files(
  'tree.c',
  'tree_filter.c',
)
