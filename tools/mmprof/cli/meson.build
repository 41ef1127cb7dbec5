# What the verbs share.
cli_sources = files(
  'allocation.c',
  'arguments.c',
  'invocation.c',
  'option_values.c',
  'output_file.c',
  'progress_line.c',
  'run_operands.c',
  'safeguards.c',
  'spelling.c',
)
