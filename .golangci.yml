version: "2"
linters:
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    modernize:
      disable: [stditerators] # Value.Fields allocates, in the model's hottest loops.
    misspell:
      ignore-rules: [cancelled]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Internal types mostly implement an interface that is documented once.
      - path: internal/
        linters: [revive]
        text: "^exported: exported method"
      # A scenario reads better when it names the thread or message that it means.
      - path: conformance/internal/scenario/
        linters: [unparam]
        text: always receives
formatters:
  enable: [gofmt, goimports]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
