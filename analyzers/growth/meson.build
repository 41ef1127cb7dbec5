growth_sources = files(
  'function_costs.c',
  'function_reader.c',
  'grown_stack.c',
  'growth.c',
  'growth_listing.c',
  'growth_text.c',
  'line_matching.c',
)
