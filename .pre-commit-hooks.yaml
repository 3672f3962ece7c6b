- id: derive-check
  name: Check formulas with Derive
  description: Fails if a display formula of the notes is refuted.
  entry: derive check
  language: python
  files: \.(md|tex|rst|ipynb)$
  require_serial: true
