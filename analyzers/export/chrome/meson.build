export_chrome_sources = files(
  'chrome.c',
)
