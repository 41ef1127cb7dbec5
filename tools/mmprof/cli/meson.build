# What the verbs share.
cli_sources = files(
  'allocation.c',
  'invocation.c',
  'options.c',
  'output_file.c',
  'progress_line.c',
  'run_operands.c',
)
