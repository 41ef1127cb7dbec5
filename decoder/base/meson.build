base_sources = files(
  'edit_distance.c',
  'encoding.c',
  'error.c',
  'lines.c',
  'names.c',
  'pair_map.c',
  'range_map.c',
  'temporary.c',
  'workers.c',
)
