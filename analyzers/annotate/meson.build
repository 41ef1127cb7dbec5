annotate_sources = files(
  'annotation.c',
  'annotation_output.c',
  'line_costs.c',
  'module_file.c',
  'source_file.c',
)
