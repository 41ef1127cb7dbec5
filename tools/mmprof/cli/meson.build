# What the verbs share.
cli_sources = files(
  'allocation.c',
  'arguments.c',
  'invocation.c',
  'output_file.c',
  'progress_line.c',
  'run_operands.c',
)
