subdir('tasks')
subdir('perf')
subdir('timers')

sampler_sources = sampler_tasks_sources + sampler_perf_sources + sampler_timers_sources + files(
  'sample_writer.c',
  'sampler.c',
  'under_scopes.c',
)
