if has_collector
  probing_dep = declare_dependency(
    dependencies: collector_dep,
    sources: files(
      'diagnostics.c',
      'probing.c',
      'profiles.c',
    ),
  )
else
  probing_dep = declare_dependency(sources: files('absent.c'))
endif
