subdir('tasks')
subdir('perf')
subdir('timers')

sampler_sources = sampler_tasks_sources + sampler_perf_sources + sampler_timers_sources + files(
  'jit_code.c',
  'sample_folding.c',
  'sample_ring.c',
  'sample_writer.c',
  'sampled_outputs.c',
  'sampler.c',
  'under_scopes.c',
)
