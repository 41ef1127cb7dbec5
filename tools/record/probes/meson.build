if has_collector
  probing_dep = declare_dependency(
    dependencies: collector_dep,
    sources: files(
      'call_writer.c',
      'diagnostics.c',
      'listing.c',
      'phases.c',
      'probing.c',
      'profiles.c',
      'sampled_calls.c',
      'scope_merge.c',
      'summed_thread.c',
    ),
  )
else
  probing_dep = declare_dependency(sources: files('absent.c'))
endif
