e2e_tests += {
  'shipping': [
    'completion',
    'docs',
    'installed',
    'interface',
    'layout',
    'man_pages',
    'releases',
    'subproject',
  ],
}
