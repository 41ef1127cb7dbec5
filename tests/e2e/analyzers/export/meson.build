executable('phases', 'phases.c', dependencies: mmrec_static_dep)
