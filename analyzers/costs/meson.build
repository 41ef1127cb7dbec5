costs_sources = files(
  'command_line.c',
  'data_quality.c',
  'label_filter.c',
  'location_set.c',
  'stack_builder.c',
  'stacks.c',
  'walk.c',
)
