costs_sources = files(
  'command_line.c',
  'corrections.c',
  'data_quality.c',
  'label_filter.c',
  'location_set.c',
  'stack_builder.c',
  'stacks.c',
  'sums_walk.c',
  'walk.c',
)
