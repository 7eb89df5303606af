version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - nilerr
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 15
  exclusions:
    rules:
      - path: _test\.go
        linters: [gocognit]
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
