# Rules span hosts and files, so both hooks check the whole folder, whichever file has changed.
- id: nodepack-check
  name: nodepack check
  description: Checks the profiles with the nodepack on PATH.
  entry: nodepack check
  language: system
  files: ^profiles/
  pass_filenames: false

- id: nodepack-check-from-source
  name: nodepack check
  description: Checks the profiles with a nodepack that pre-commit builds.
  entry: nodepack check
  language: rust
  files: ^profiles/
  pass_filenames: false
