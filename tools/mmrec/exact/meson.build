exact_dep = declare_dependency(sources: files('absent.c'))
