version: "2"
linters:
  enable:
    - errorlint
    - gocritic
    - gocyclo
    - misspell
    - nolintlint
    - unconvert
    - unparam
    - usetesting
  settings:
    gocyclo:
      min-complexity: 25
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gci
  settings:
    gci:
      sections: [standard, default, localmodule]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  build-tags: [browser]
